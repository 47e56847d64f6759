//! Follows every reference, reading the files that they lead to.

use std::collections::HashMap;
use std::mem;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde_json::{Value, json};
use url::Url;

use super::ids::Ids;
use super::upgrade::{Dialect, moved};
use super::walk::{Layout, Link, Reference, Role, Walk};
use super::{Bundle, BundleOptions, Dangling, FILES, METASCHEMA};
use crate::load::Document;
use crate::pointer;
use crate::report::{Report, Severity};

pub(super) struct Resolver<'a> {
    bundle: &'a mut Bundle,
    options: &'a BundleOptions,
    report: &'a mut Report,
    ids: Ids,
    walk: Walk,
    main: Url,
    /// Each file by its URL; `None` if it could not be read.
    files: HashMap<Url, Option<String>>,
    /// Targets by the resource that a reference is in and its text.
    known: HashMap<(String, String), String>,
}

/// Why a reference has no target.
enum Miss {
    Nothing,
    NoFile(PathBuf),
    Remote(Url),
    /// A metaschema of JSON Schema, which the validator has built in.
    Metaschema,
    /// Its file is bad, which has been reported.
    Reported,
}

impl<'a> Resolver<'a> {
    pub(super) fn new(
        bundle: &'a mut Bundle,
        options: &'a BundleOptions,
        dialect: Dialect,
        report: &'a mut Report,
    ) -> Self {
        let main = file_url(&bundle.path);
        let mut ids = Ids::default();
        ids.add_file("", &main, &bundle.root, dialect);
        let files = HashMap::from([(main.clone(), Some(String::new()))]);
        Self {
            bundle,
            options,
            report,
            ids,
            walk: Walk::default(),
            main,
            files,
            known: HashMap::new(),
        }
    }

    /// Puts a file into the bundle and returns its pointer.
    pub(super) fn add(&mut self, document: Document, dialect: Dialect) -> String {
        let url = file_url(&document.path);
        let relative = self.main.make_relative(&url).unwrap_or_else(|| url.to_string());
        let key = percent_decode_str(&relative).decode_utf8_lossy().into_owned();
        let at = pointer::child(&pointer::child("", FILES), &key);
        self.ids.add_file(&at, &url, &document.root, dialect);
        self.files.insert(url, Some(at.clone()));
        if !self.bundle.root[FILES].is_object() {
            self.bundle.root[FILES] = json!({});
        }
        self.bundle.root[FILES][&key] = document.root;
        self.bundle.files.insert(key, document.path);
        at
    }

    pub(super) fn visit(&mut self, pointer: &str, layout: Layout, role: Role, dialect: Dialect) {
        if layout != Layout::One || self.walk.covered.insert(pointer.to_owned()) {
            let dialect =
                dialect.of(self.bundle.get(self.bundle.file_of(pointer)).unwrap_or_default());
            if let Some(node) = self.bundle.root.pointer_mut(pointer) {
                self.walk.start(pointer, node, layout, role, dialect);
            }
        }
    }

    /// Visits all that the visited parts lead to, then makes each reference `#` and a pointer.
    pub(super) fn finish(mut self) {
        let (mut resolved, mut missed) = (Vec::new(), Vec::new());
        let mut files = self.files.len();
        while !self.walk.references.is_empty() {
            for reference in mem::take(&mut self.walk.references) {
                if reference.role == Role::Example && !self.options.examples {
                    continue;
                }
                match self.target(&reference) {
                    Ok(target) if reference.layout == Layout::One => {
                        self.visit(&target, Layout::One, reference.role, reference.dialect);
                        resolved.push((reference, target));
                    }
                    Ok(target) => self.spread(reference, &target),
                    Err(miss) => missed.push((reference, miss)),
                }
            }
            // A file that was read later may declare the `$id` that an earlier reference names.
            if self.walk.references.is_empty()
                && mem::replace(&mut files, self.files.len()) != files
            {
                self.walk.references.extend(missed.drain(..).map(|(reference, _)| reference));
            }
        }
        missed.iter().for_each(|(reference, miss)| self.explain(reference, miss));
        resolved.iter().for_each(|(reference, target)| self.rewrite(reference, target));
        for (at, expected) in &self.walk.faults {
            let key = pointer::split(at).unwrap_or_default().1;
            self.report
                .warning("malformed", format!("`{key}` is ignored: it should be {expected}"))
                .at(self.bundle.place(at))
                .help("mend the document, or mend it with a ruling or an overlay");
        }
        self.bundle.schemas = self.walk.schemas;
    }

    fn target(&mut self, reference: &Reference) -> Result<String, Miss> {
        let enclosing = self.ids.enclosing(&reference.slot).next();
        let (resource, base) = enclosing.expect("the main file encloses everything");
        let key = (resource.to_owned(), reference.text.clone());
        if let Some(target) = self.known.get(&key) {
            return Ok(target.clone());
        }
        let file = self.bundle.file_of(&reference.slot).to_owned();
        let (uri, fragment) = reference.text.split_once('#').unwrap_or((&reference.text, ""));
        // Authors often mean the file where, by the letter, an `$id` has changed the base, and the
        // main document where they name a component.
        let roots = match uri {
            "" if reference.link == Link::Mapping => vec![resource.to_owned(), file, String::new()],
            "" => vec![resource.to_owned(), file],
            _ => vec![self.open(uri, &base.clone(), &file, reference.dialect)?],
        };
        let decoded = percent_decode_str(fragment).decode_utf8_lossy();
        // The later readings are slips that other tools accept: `#/` for the root, `#a/b` for `#/a/b`.
        let find = |root: &String| match &*decoded {
            name if name.is_empty() || name.starts_with('/') => {
                let readings = [name, fragment, name.trim_end_matches('/')];
                readings.iter().find_map(|name| self.locate(&format!("{root}{name}")))
            }
            name if name.contains('/') && self.ids.anchor(root, name).is_none() => {
                self.locate(&format!("{root}/{name}"))
            }
            name => self.locate(self.ids.anchor(root, name)?),
        };
        let target = roots.iter().find_map(find).ok_or(Miss::Nothing)?;
        if reference.link != Link::Mapping {
            self.known.insert(key, target.clone());
        }
        Ok(target)
    }

    /// The pointer of the resource that `uri` names.
    fn open(
        &mut self,
        uri: &str,
        base: &Url,
        file: &str,
        dialect: Dialect,
    ) -> Result<String, Miss> {
        let folder = self.bundle.place(file).file.parent().map(Path::to_owned).unwrap_or_default();
        let local = |folder: &Path, rest: &str| {
            folder.join(&*percent_decode_str(rest).decode_utf8_lossy().replace('\\', "/"))
        };
        let beside = Url::parse(uri).is_err().then(|| local(&folder, uri));
        if let Some(path) = beside.as_ref().filter(|path| path.is_file()) {
            return self.read(path, dialect);
        }
        let url = base.join(uri).map_err(|_| Miss::Nothing)?;
        if let Some(resource) = self.ids.resource(&url) {
            return Ok(resource.to_owned());
        }
        let mapped = self.options.remote.iter().rev().find_map(|(prefix, folder)| {
            match url.as_str().strip_prefix(prefix)? {
                "" => Some(folder.clone()),
                rest => Some(local(folder, rest.trim_start_matches('/'))),
            }
        });
        match mapped
            .or(beside)
            .or_else(|| url.to_file_path().ok().filter(|_| url.scheme() == "file"))
        {
            Some(path) if path.is_file() => self.read(&path, dialect),
            // A schema is often published without the extension that its file has.
            Some(path) if path.with_added_extension("json").is_file() => {
                self.read(&path.with_added_extension("json"), dialect)
            }
            Some(path) => Err(Miss::NoFile(path)),
            None if url.host_str() == Some("json-schema.org")
                && url.path().ends_with("/schema") =>
            {
                Err(Miss::Metaschema)
            }
            None => Err(Miss::Remote(url)),
        }
    }

    fn read(&mut self, path: &Path, dialect: Dialect) -> Result<String, Miss> {
        let url = file_url(path);
        if let Some(known) = self.files.get(&url) {
            return known.clone().ok_or(Miss::Reported);
        }
        self.files.insert(url, None);
        let document = Document::read(path, self.report).ok_or(Miss::Reported)?;
        Ok(self.add(document, dialect))
    }

    /// The present pointer of what was at `pointer` before schemas were upgraded.
    fn locate(&self, pointer: &str) -> Option<String> {
        let (mut node, mut found) = (&self.bundle.root, String::with_capacity(pointer.len()));
        let mut tokens = pointer::tokens(pointer).peekable();
        while let Some(token) = tokens.next() {
            for key in moved(node, &token, tokens.peek().map(|next| &**next)) {
                node = if node.is_array() {
                    node.get(key.parse::<usize>().ok()?)?
                } else {
                    node.get(key)?
                };
                pointer::push(&mut found, key);
            }
        }
        Some(found)
    }

    /// Replaces a reference to a whole list or map by a reference to each of its members.
    fn spread(&mut self, reference: Reference, target: &str) {
        let prefix = if reference.text.contains('#') {
            reference.text.clone()
        } else {
            format!("{}#", reference.text)
        };
        let to = |key: &str| json!({ "$ref": pointer::child(&prefix, key).replace('%', "%25") });
        let members: Value = match self.bundle.get(target) {
            Some(Value::Array(items)) => {
                (0..items.len()).map(|index| to(&index.to_string())).collect()
            }
            Some(Value::Object(members)) if !members.contains_key("$ref") => {
                members.keys().map(|key| (key, to(key))).collect()
            }
            _ => return self.explain(&reference, &Miss::Nothing),
        };
        let holder = reference.slot.strip_suffix("/$ref").unwrap_or_default();
        if let Some(node) = self.bundle.root.pointer_mut(holder) {
            match (node, members) {
                (Value::Object(own), Value::Object(mut members)) => {
                    own.shift_remove("$ref");
                    members.append(own);
                    *own = members;
                }
                (node, members) => *node = members,
            }
            self.visit(holder, reference.layout, reference.role, reference.dialect);
        }
    }

    fn rewrite(&mut self, reference: &Reference, target: &str) {
        let is_known = self.bundle.targets.contains(target);
        let mut target = if is_known { Some(target.to_owned()) } else { self.locate(target) };
        if reference.link == Link::Dynamic {
            let name = reference.text.rsplit('#').next().unwrap_or_default();
            target = target.and_then(|target| self.locate(self.ids.dynamic_target(&target, name)?));
        }
        let Some(target) = target else { return };
        let is_unchanged =
            reference.link == Link::Ref && reference.text.strip_prefix('#') == Some(&target);
        if !is_unchanged && let Some((holder, key)) = self.holder(reference) {
            let text = format!("#{target}");
            match reference.link {
                Link::Ref | Link::Mapping => holder[key] = text.into(),
                Link::Dynamic => {
                    holder.as_object_mut().map(|schema| schema.shift_remove(&key));
                    match &mut holder["allOf"] {
                        Value::Array(members) => members.push(json!({ "$ref": text })),
                        members => *members = json!([{ "$ref": text }]),
                    }
                }
            }
        }
        if reference.role == Role::Schema {
            self.bundle.targets.insert(target);
        }
    }

    /// The object that holds a reference, and its key there.
    fn holder(&mut self, reference: &Reference) -> Option<(&mut Value, String)> {
        let slot = self.locate(&reference.slot)?;
        let (holder, key) = pointer::split(&slot)?;
        Some((self.bundle.root.pointer_mut(holder)?, key.into_owned()))
    }

    fn explain(&mut self, reference: &Reference, miss: &Miss) {
        let text = &reference.text;
        let (code, message, help) = match miss {
            Miss::Reported => return,
            Miss::Metaschema => {
                if let Some((Value::Object(schema), key)) = self.holder(reference) {
                    schema.shift_remove(&key).map(|uri| schema.insert(METASCHEMA.to_owned(), uri));
                }
                return;
            }
            Miss::Nothing => (
                "dangling-ref",
                format!("`{text}` leads to nothing"),
                "mend the reference, or add what it names".to_owned(),
            ),
            Miss::NoFile(path) => {
                let message =
                    format!("`{text}` needs the file {}, which does not exist", path.display());
                (
                    "dangling-ref",
                    message,
                    "a relative reference starts from the folder of the file that holds it"
                        .to_owned(),
                )
            }
            Miss::Remote(url) => {
                let prefix = url.join(".").unwrap_or_else(|_| url.clone());
                let help = format!(
                    "save a copy, and name its folder with `--remote {prefix}=FOLDER` or under `[remote]` in specloom.toml"
                );
                ("remote-ref", format!("`{text}` is remote, and specloom fetches nothing"), help)
            }
        };
        let is_needed = self.options.dangling == Dangling::Refuse
            && reference.link != Link::Mapping
            && reference.role != Role::Example;
        let severity = if is_needed { Severity::Error } else { Severity::Warning };
        self.report.add(severity, code, message).at(self.bundle.place(&reference.slot)).help(help);
    }
}

/// The same URL for every spelling of a file's path.
fn file_url(path: &Path) -> Url {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path)).unwrap_or_default();
    Url::from_file_path(path).unwrap_or_else(|()| Url::parse("file:///").expect("it is a URL"))
}
