//! Decides the names and types of operations. It spells no Rust.

mod bodies;
mod params;
mod path;
mod schema;
mod skeleton;

use std::collections::{BTreeMap, BTreeSet};

use indexmap::IndexMap;
use openapiv3::SecurityRequirement;

use self::bodies::Replies;
use self::params::record;
use self::path::Path;
use self::schema::Schema;
use super::Sides;
use super::model::{Api, Content, Operation, Scheme, Tag};
use crate::bundle::{Bundle, OperationSite};
use crate::json::elements;
use crate::lower::Node;
use crate::names::{self, Scope};
use crate::plan::{Plan, Ty};
use crate::report::Report;

/// Methods that every client has.
const CLIENT_METHODS: [&str; 4] = ["new", "clone", "with_header", "with_body_limit"];

struct Planner<'a> {
    bundle: &'a Bundle,
    plan: &'a Plan<'a>,
    report: &'a mut Report,
    has_schemes: bool,
    /// What an operation takes unless it says otherwise.
    security: Vec<SecurityRequirement>,
    base_url: Option<String>,
}

pub(crate) fn api(plan: &Plan<'_>, sides: Sides, report: &mut Report) -> Api {
    let bundle = plan.bundle;
    if !bundle.is_openapi() {
        report
            .error("bad-option", "a JSON Schema has no operations to make a client or a server of")
            .at(bundle.place(""))
            .help("leave out `--client` and `--server`, or give an OpenAPI document");
    }
    let root = Node { pointer: "".into(), value: &bundle.root };
    let base_url = skeleton::base_url(&bundle.root["servers"]);
    let mut planner =
        Planner { bundle, plan, report, has_schemes: false, security: Vec::new(), base_url };
    match skeleton::security(root.value) {
        Ok(security) => planner.security = security,
        Err(fault) => planner.refuse(
            "bad-security",
            fault,
            &root.child("security").unwrap_or(root.clone()),
            "write a list such as `[{bearer: []}]`",
        ),
    }

    let mut methods = Scope::reserving(&CLIENT_METHODS);
    let schemes = planner.schemes(&root, &mut methods);
    planner.has_schemes = !schemes.is_empty();
    let mut sites = bundle.operations();
    sites.retain(|site| site.is_route);
    let functions =
        methods.name_all(&Vec::from_iter(sites.iter().map(|site| &*site.name)), names::field_name);

    let planned: Vec<_> = (sites.iter().zip(functions))
        .filter_map(|(site, function)| Some((site, planner.operation(site, function)?)))
        .collect();
    if sides.server {
        planner.warn_of_twins(planned.iter().map(|(site, (_, each))| (*site, each)).collect());
    }

    // Tags that differ only in spelling are one.
    let mut tagged = IndexMap::<String, (String, Vec<Operation>)>::new();
    for (_, (tag, operation)) in planned {
        tagged.entry(names::field_name(&tag)).or_insert((tag, Vec::new())).1.push(operation);
    }
    let traits = Scope::default()
        .name_all(&Vec::from_iter(tagged.keys().map(String::as_str)), |stem| {
            names::type_name(stem) + "Api"
        });
    let tag = |((stem, (name, operations)), trait_name): ((String, (String, _)), _)| {
        let described = elements(&bundle.root["tags"]).iter().find(|tag| tag["name"] == name);
        let description = described.and_then(|tag| tag["description"].as_str()).unwrap_or_default();
        Tag {
            stem,
            trait_name,
            docs: format!("The operations of the tag `{name}`.\n\n{description}"),
            operations,
        }
    };
    Api {
        base_url: planner.base_url,
        schemes,
        tags: tagged.into_iter().zip(traits).map(tag).collect(),
    }
}

impl<'a> Planner<'a> {
    fn schemes(&mut self, root: &Node<'a>, methods: &mut Scope) -> Vec<Scheme> {
        let mut secrets = Vec::new();
        for (name, node) in
            root.child("components").map(|all| all.members("securitySchemes")).unwrap_or_default()
        {
            match skeleton::secret(node.follow(self.bundle).value) {
                Ok(secret) => secrets.extend(secret.map(|secret| (name, secret))),
                Err(fault) => self.refuse(
                    "bad-security",
                    format!("this scheme cannot be read: {fault}"),
                    &node,
                    "an `http` scheme needs `scheme`; an `apiKey` needs `in` and `name`",
                ),
            }
        }
        let setters = methods
            .name_all(&Vec::from_iter(secrets.iter().map(|(name, _)| *name)), |name| {
                format!("with_{}", names::snake(name))
            });
        secrets
            .into_iter()
            .zip(setters)
            .map(|((name, secret), setter)| Scheme { name: name.to_owned(), setter, secret })
            .collect()
    }

    /// Nothing in a request shows a fragment or the names of a path's parameters.
    fn warn_of_twins(&mut self, mut operations: Vec<(&OperationSite<'a>, &Operation)>) {
        operations.sort_by_key(|(site, _)| site.path.contains('#'));
        let mut routes = BTreeMap::new();
        for (site, Operation { method, path, selectors, .. }) in operations {
            let literals: Vec<_> = path::parts(path).0.split(['{', '}']).step_by(2).collect();
            let route = (method, literals, BTreeSet::from_iter(selectors));
            let twin = *routes.entry(route).or_insert(site.path);
            if twin != site.path {
                let message = format!(
                    "a request for `{}` is also one for `{twin}`, so only one of their handlers is ever called",
                    site.path
                );
                let node = Node { pointer: site.pointer.as_str().into(), value: site.value };
                self.warn(
                    "same-route",
                    message,
                    &node,
                    "merge the two, or remove one with an overlay",
                );
            }
        }
    }

    /// An operation and its first tag.
    fn operation(
        &mut self,
        site: &OperationSite<'a>,
        function: String,
    ) -> Option<(String, Operation)> {
        let node = Node { pointer: site.pointer.as_str().into(), value: site.value };
        let (name, path, method) = (&site.name, site.path, site.method.to_uppercase());
        let facts = skeleton::operation(site.value)
            .inspect_err(|fault| {
                self.refuse(
                    "bad-operation",
                    format!("`{method} {path}` cannot be read: {fault}"),
                    &node,
                    "check its `operationId`, `tags`, `deprecated` and `security`",
                );
            })
            .ok()?;
        let parameters: Vec<_> = (site.parameters())
            .map(|(pointer, value)| Node { pointer: pointer.into(), value })
            .collect();
        let is_declared =
            |name: &str| parameters.iter().any(|it| self.bundle.resolve(it.value)["name"] == name);
        let Some(template) = Path::read(path, is_declared) else {
            self.refuse(
                "bad-path",
                format!("`{path}` is not a path template"),
                &node,
                "a path starts with `/`, and each `{` has its `}`",
            );
            return None;
        };
        let (path_params, others) = self.parameters(&template, &node, parameters);
        let body = node.child("requestBody").map(|body| body.follow(self.bundle));
        let Replies { output, headers, error } = self.replies(name, &node, &method);

        let servers = site.value.get("servers").or(site.item.get("servers"));
        let elsewhere =
            servers.and_then(skeleton::base_url).filter(|url| Some(url) != self.base_url.as_ref());
        let docs = [
            facts.summary.clone(),
            Some(format!("`{method} {path}`")),
            facts.description.filter(|description| Some(description) != facts.summary.as_ref()),
            elsewhere.map(|url| {
                format!(
                    "It has a server of its own, `{url}`. Call it on a client with that base URL."
                )
            }),
        ];
        let requirements = facts.security.as_ref().unwrap_or(&self.security);
        let operation = Operation {
            id: facts.operation_id.unwrap_or_else(|| format!("{method} {path}")),
            selectors: template.selectors(&others),
            path: template.text,
            method,
            constant: function.to_uppercase(),
            function,
            docs: Vec::from_iter(docs.into_iter().flatten()).join("\n\n"),
            security: requirements
                .iter()
                .map(|schemes| schemes.keys().cloned().collect())
                .collect(),
            is_public: facts.security.is_some_and(|own| own.is_empty()),
            is_deprecated: facts.deprecated,
            path_params,
            params: record(format!("{name}Params"), others),
            is_body_required: body.as_ref().is_some_and(|body| body.value["required"] == true),
            body: self.request_body(name, body.as_ref()),
            output,
            headers,
            error,
        };
        Some((facts.tags.into_iter().next().unwrap_or_else(|| "default".to_owned()), operation))
    }

    fn schema(&self, nodes: impl IntoIterator<Item = Node<'a>>) -> Schema<'a> {
        Schema::new(self.bundle, nodes)
    }

    /// The type of `schema`, or `fallback` if there is none.
    fn ty(&self, schema: Option<&Node<'a>>, fallback: Ty) -> Ty {
        schema.and_then(|schema| self.plan.ty(&schema.pointer)).cloned().unwrap_or(fallback)
    }

    /// The same without null, which text cannot tell from absence; and whether it had null.
    fn bare_ty(&self, schema: Option<&Node<'a>>, fallback: Ty) -> (Ty, bool) {
        match self.ty(schema, fallback) {
            Ty::Nullable(ty) => (*ty, true),
            ty => (ty, false),
        }
    }

    /// A value of `ty`, with the default of its schema if that is sure to decode.
    fn value(&self, ty: Ty, schema: &Schema<'a>) -> Content {
        let default = schema.keyword("default").map(|default| default.value);
        let default = default.filter(|default| !default.is_null() && self.plan.fits(&ty, default));
        Content::Value(ty, default.cloned())
    }

    fn refuse(&mut self, code: &'static str, message: String, node: &Node<'a>, help: &str) {
        self.report.error(code, message).at(self.bundle.place(&node.pointer)).help(help);
    }

    fn warn(&mut self, code: &'static str, message: String, node: &Node<'a>, help: &str) {
        self.report.warning(code, message).at(self.bundle.place(&node.pointer)).help(help);
    }
}

fn docs(node: &Node<'_>) -> String {
    node.text("description").to_owned()
}
