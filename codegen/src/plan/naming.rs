//! Names types: by the spec's name if there is one, else by position. Never by a counter.

use std::collections::{BTreeMap, HashSet};

use super::Item;
use super::members::{self, kind_word};
use crate::bundle::Bundle;
use crate::ir::{Api, Body, DefId, Origin, Ty};
use crate::names::{self, Scope, Wish};
use crate::pointer;
use crate::report::Report;

/// A name that a position gives.
struct Offer {
    id: DefId,
    name: String,
    /// The type or the operation whose position it is.
    family: String,
    position: String,
    /// Whether the type is written there, as opposed to referred to or inherited.
    is_home: bool,
    schema: Option<String>,
}

struct Namer<'p, 'a> {
    api: &'p Api<'a>,
    rename: &'p BTreeMap<String, String>,
    used_renames: HashSet<String>,
    /// Each new name that another member of its type has, after the type's name.
    clashes: Vec<String>,
    scope: Scope,
    items: Vec<Option<Item>>,
}

pub(super) fn name(
    bundle: &Bundle,
    api: &Api<'_>,
    rename: &BTreeMap<String, String>,
    report: &mut Report,
) -> Vec<Option<Item>> {
    let items = api.defs.iter().map(|_| None).collect();
    let mut namer = Namer {
        api,
        rename,
        used_renames: HashSet::new(),
        clashes: Vec::new(),
        scope: Scope::default(),
        items,
    };
    let mut fresh = namer.name_named(bundle);
    let mut offers = Vec::new();
    for site in &api.sites {
        let schema = site.ty.def().map(|_| site.pointer.clone());
        let position = format!("The schema at `#{}`", bundle.place(&site.pointer).pointer);
        offers.extend(
            namer
                .offer(&site.ty, (&site.name, &site.name, &site.pointer), position)
                .map(|offer| Offer { schema, ..offer }),
        );
    }
    // Level by level, so that a name's length follows its depth; homes before other uses.
    loop {
        fresh.iter().for_each(|&id| namer.name_members(id, &mut offers));
        offers.retain(|offer| namer.items[offer.id].is_none());
        let has_homes = offers.iter().any(|offer| offer.is_home);
        fresh = namer.accept(offers.extract_if(.., |offer| offer.is_home || !has_homes).collect());
        if fresh.is_empty() {
            break;
        }
    }
    for old in rename.keys().filter(|old| !namer.used_renames.contains(*old)) {
        report
            .error("bad-option", format!("there is no `{old}` to rename"))
            .help("give a schema's name, a generated type's name, or `Type.member` with the member as it is on the wire");
    }
    for name in &namer.clashes {
        report
            .error("bad-option", format!("a rename gives two members the name `{name}`"))
            .help("choose another name, or rename the other member too");
    }
    namer.items
}

impl Namer<'_, '_> {
    fn renamed(&mut self, olds: [&str; 2]) -> Option<String> {
        let (old, new) = olds.into_iter().find_map(|old| self.rename.get_key_value(old))?;
        self.used_renames.insert(old.clone());
        Some(new.clone())
    }

    fn name_named(&mut self, bundle: &Bundle) -> Vec<DefId> {
        let api = self.api;
        let named = api.defs.iter().enumerate().filter_map(|(id, def)| match &def.origin {
            Origin::Listed(text) => Some((id, text, 1)),
            Origin::Referenced(text) => Some((id, text, 3)),
            Origin::Inline => None,
        });
        let named: Vec<_> = named.collect();
        let wishes = named.iter().map(|&(id, text, rank)| {
            let (name, identity) = (names::type_name(text), &api.defs[id].pointer);
            match self.renamed([text, &name]) {
                Some(name) => Wish { name, rank: 0, identity },
                None => Wish { rank: rank + u8::from(name != *text), name, identity },
            }
        });
        let wishes: Vec<_> = wishes.collect();
        let granted = self.scope.grant(&wishes, |index| {
            let (id, text, _) = named[index];
            let around = bundle.surroundings(&api.defs[id].pointer);
            let placed = around.iter().map(|word| format!("{word} {text}"));
            let others = [format!("{text} {}", kind_word(&api.defs[id].body))]
                .into_iter()
                .chain(names::respellings(text));
            placed.chain(others).map(|text| names::type_name(&text)).collect()
        });
        for (&(id, ..), name) in named.iter().zip(granted) {
            let name = self
                .renamed([&name; 2])
                .filter(|new| *new != name)
                .map_or(name, |new| self.claim(new, id));
            self.items[id] = Some(Item {
                family: name.clone(),
                name,
                schema: Some(api.defs[id].pointer.clone()),
                ..Item::default()
            });
        }
        named.into_iter().map(|(id, ..)| id).collect()
    }

    fn claim(&mut self, name: String, id: DefId) -> String {
        self.scope
            .grant(&[Wish { name, rank: 0, identity: &self.api.defs[id].pointer }], |_| Vec::new())
            .remove(0)
    }

    /// `at` is the name, the family and the pointer of the position.
    fn offer(&self, ty: &Ty, at: (&str, &str, &str), position: String) -> Option<Offer> {
        let (name, family, holder) = at;
        let id = ty.leaf().def().filter(|&id| self.items[id].is_none())?;
        let (mut ty, mut name) = (ty.bare(), name.to_owned());
        let position = if ty.def().is_some() {
            position
        } else {
            format!("An element of t{}", &position[1..])
        };
        while let Ty::List(inner) | Ty::Map(inner) = ty {
            name += if matches!(ty, Ty::List(_)) { "Item" } else { "Value" };
            ty = inner.bare();
        }
        let is_home = pointer::below(&self.api.defs[id].pointer, holder).is_some();
        Some(Offer { id, name, family: family.to_owned(), position, is_home, schema: None })
    }

    fn accept(&mut self, mut offers: Vec<Offer>) -> Vec<DefId> {
        offers.sort_by(|one, other| {
            (one.id, one.name.len(), &one.name).cmp(&(other.id, other.name.len(), &other.name))
        });
        offers.dedup_by_key(|offer| offer.id);
        let api = self.api;
        let wish = |offer: &Offer| Wish {
            name: offer.name.clone(),
            rank: 0,
            identity: &api.defs[offer.id].pointer,
        };
        let wishes: Vec<_> = offers.iter().map(wish).collect();
        let granted = self.scope.grant(&wishes, |index| {
            let Offer { name, id, .. } = &offers[index];
            vec![format!("{name}{}", kind_word(&api.defs[*id].body)), format!("{name}Inline")]
        });
        let named = offers.into_iter().zip(granted).map(
            |(Offer { id, family, position, schema, .. }, name)| {
                let name = self.renamed([&name; 2]).map_or(name, |new| self.claim(new, id));
                self.items[id] = Some(Item {
                    name,
                    family,
                    position: Some(position),
                    schema,
                    ..Item::default()
                });
                id
            },
        );
        named.collect()
    }

    /// Names the fields or variants of a type, and offers names to the types that they hold.
    fn name_members(&mut self, id: DefId, offers: &mut Vec<Offer>) {
        let def = &self.api.defs[id];
        let Some(Item { name, family, .. }) = &self.items[id] else {
            return;
        };
        let mut names = members::name(&self.api.defs, &self.items, def);
        let renames = self.rename.range(format!("{name}.")..format!("{name}/"));
        for (old, new) in renames.clone() {
            if let Some(index) = members::find(&def.body, &names, &old[name.len() + 1..]) {
                names[index].clone_from(new);
                self.used_renames.insert(old.clone());
            }
        }
        let is_shared = |new: &&String| names.iter().filter(|own| own == new).count() > 1;
        let shared = renames.map(|(_, new)| new).filter(is_shared);
        self.clashes.extend(shared.map(|new| format!("{name}.{new}")));
        let mut offer = |ty: &Ty, suffix: &dyn Fn() -> (String, String)| {
            if ty.leaf().def().is_some_and(|id| self.items[id].is_none()) {
                let (suffix, part) = suffix();
                offers.extend(self.offer(
                    ty,
                    (&format!("{name}{suffix}"), family, &def.pointer),
                    format!("The {part} of `{name}`"),
                ));
            }
        };
        let fixed = |suffix: &str, part: &str| (suffix.to_owned(), part.to_owned());
        match &def.body {
            Body::Object(object) => {
                object.fields.iter().zip(&names).for_each(|(field, own)| {
                    offer(&field.ty, &|| (names::camel(own), format!("`{own}`")))
                });
                offer(&object.rest, &|| fixed("Value", "value of an undeclared key"));
            }
            Body::Tuple(tuple) => {
                tuple.items.iter().enumerate().for_each(|(at, ty)| {
                    offer(ty, &|| (format!("Item{at}"), format!("item {at}")))
                });
                tuple.rest.iter().for_each(|ty| offer(ty, &|| fixed("Item", "further item")));
            }
            Body::Union(union) => {
                for (variant, own) in union.variants.iter().zip(&names) {
                    let is_plain_list = own == "Array" && variant.ty.def().is_none();
                    offer(&variant.ty, &|| {
                        (
                            if is_plain_list { String::new() } else { own.clone() },
                            format!("`{own}` variant"),
                        )
                    });
                }
                union.base.iter().for_each(|ty| offer(ty, &|| fixed("Base", "`Unknown` variant")));
            }
            Body::Wrapper(ty) | Body::Alias(ty) => {
                offer(ty, &|| fixed(if ty.def().is_some() { "Value" } else { "" }, "content"))
            }
            Body::Enum(_) => {}
        }
        if let Some(item) = &mut self.items[id] {
            item.members = names;
        }
    }
}
