//! Puts operations on an axum router.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use axum::Router;
use axum::extract::Request;
use axum::response::{IntoResponse, Response};
use axum::routing::{MethodFilter, MethodRouter};
use futures_util::future::BoxFuture;
use http::header::ALLOW;
use http::{HeaderValue, Method};

use super::super::operation::{Location, Operation};
use super::super::rejection::{Rejection, RejectionKind};
use super::hooks::Hooks;
use super::input::Input;
use super::matcher::{self, Matcher, Outline};

/// Reads an operation's arguments, runs its handler and writes the reply.
pub type Handling = BoxFuture<'static, Result<Response, Rejection>>;

/// A request and the text of its path parameters, or why it reaches no operation.
type Arrival = Result<(Request, Vec<String>), Rejection>;

struct Route {
    operation: &'static Operation,
    matcher: Matcher,
    serve: Box<dyn Fn(Arrival) -> BoxFuture<'static, Response> + Send + Sync>,
}

/// Operations with their handlers, ready to become a router.
#[derive(Default)]
#[must_use]
pub struct Routes(Vec<Route>);

impl Routes {
    /// Both sets of operations. Unlike routers, these combine even if only a suffix such as
    /// `.json` tells their paths apart.
    pub fn merge(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    /// A router with no fallback, which can be merged into or nested in another.
    pub fn into_router<S: Clone + Send + Sync + 'static>(mut self) -> Router<S> {
        self.0.sort_by_key(|route| route.matcher.precedence());
        let all: Arc<[Route]> = self.0.into();
        grouped(&all)
            .into_iter()
            .fold(Router::new(), |router, (outline, group)| {
                router.route(&matcher::route(&outline), methods(Arc::clone(&all), group))
            })
    }
}

/// The indexes of the routes that share each outline.
fn grouped(all: &[Route]) -> BTreeMap<Vec<Outline>, Vec<usize>> {
    let outlines: Vec<_> = all.iter().map(|route| route.matcher.outline()).collect();
    let mut wildcards: Vec<_> = outlines
        .iter()
        .filter(|it| it.last() == Some(&Outline::Rest))
        .collect();
    wildcards.sort_by_key(|it| it.len());
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (index, own) in outlines.iter().enumerate() {
        // axum allows no parameter where another route has its wildcard.
        let wildcard = wildcards.iter().copied().find(|wildcard| {
            let at = wildcard.len() - 1;
            own.starts_with(&wildcard[..at])
                && matches!(own.get(at), Some(Outline::Any | Outline::Rest))
        });
        groups
            .entry(wildcard.unwrap_or(own).clone())
            .or_default()
            .push(index);
    }
    groups
}

fn methods<S: Clone + Send + Sync + 'static>(
    all: Arc<[Route]>,
    group: Vec<usize>,
) -> MethodRouter<S> {
    let filter =
        |route: &Route| MethodFilter::try_from(Method::try_from(route.operation.method).ok()?).ok();
    let filters: Option<Vec<_>> = group.iter().map(|&index| filter(&all[index])).collect();
    let first = &all[group[0]].matcher;
    let is_one_path = group
        .iter()
        .all(|&index| all[index].matcher.has_path_of(first));
    let group: Arc<[usize]> = group.into();
    let handler = move |request| dispatch(&all, &group, request);
    match filters.into_iter().flatten().reduce(MethodFilter::or) {
        Some(filter) if is_one_path => axum::routing::on(filter, handler),
        // axum has no filter for QUERY, and its `Allow` would mix the methods of several paths.
        _ => axum::routing::any(handler),
    }
}

fn dispatch(all: &[Route], group: &[usize], request: Request) -> BoxFuture<'static, Response> {
    let (uri, method) = (request.uri(), request.method().as_str());
    // axum takes `/a/b` for `/a/{x}.json`, and then does not go on to `/{x}/b`.
    let routes = || group.iter().map(|&index| &all[index]).chain(all);
    // The path is chosen before the method, or `DELETE /7.json` would delete an `{id}` of that name.
    let found =
        routes().find_map(|route| Some((&route.matcher, route.matcher.capture(uri.path())?)));
    let (path, texts) = found.unzip();
    let on_path =
        || routes().filter(|route| path.is_some_and(|path| route.matcher.serves(path, &request)));
    let taking = |method: &str| on_path().find(|route| route.operation.method == method);
    let route = taking(method).or_else(|| taking("GET").filter(|_| method == "HEAD"));
    if let Some((route, texts)) = route.zip(texts) {
        return (route.serve)(Ok((request, texts)));
    }
    let allowed: BTreeSet<_> = on_path().map(|route| route.operation.method).collect();
    let allowed = Vec::from_iter(allowed).join(",");
    let (kind, message) = match &*allowed {
        "" => (
            RejectionKind::NotFound,
            "there is nothing at this path".to_owned(),
        ),
        _ => (
            RejectionKind::MethodNotAllowed,
            format!("this path takes only {allowed}"),
        ),
    };
    let refusal = (all[group[0]].serve)(Err(Rejection::new(kind, Location::Path, message)));
    Box::pin(async move {
        let mut response = refusal.await;
        let allowed = HeaderValue::try_from(allowed)
            .ok()
            .filter(|it| !it.is_empty());
        response
            .headers_mut()
            .extend(allowed.map(|allowed| (ALLOW, allowed)));
        response
    })
}

impl fmt::Debug for Routes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.0.iter().map(|route| route.operation.id))
            .finish()
    }
}

/// Ties the handlers of `A` to hooks.
#[derive(Debug)]
pub struct Binder<A, H> {
    api: Arc<A>,
    hooks: Arc<H>,
    routes: Routes,
}

enum Handler<A, C> {
    Identified(fn(Arc<A>, C, Input) -> Handling),
    Public(fn(Arc<A>, Input) -> Handling),
}

impl<A: Send + Sync + 'static, H: Hooks> Binder<A, H> {
    /// Starts with no operations.
    pub fn new(api: Arc<A>, hooks: H) -> Self {
        Self {
            api,
            hooks: Arc::new(hooks),
            routes: Routes::default(),
        }
    }

    /// Adds an operation whose caller is identified first.
    pub fn route(
        &mut self,
        operation: &'static Operation,
        handler: fn(Arc<A>, H::Caller, Input) -> Handling,
    ) {
        self.add(operation, Handler::Identified(handler));
    }

    /// Adds an operation that needs no credentials.
    pub fn public(
        &mut self,
        operation: &'static Operation,
        handler: fn(Arc<A>, Input) -> Handling,
    ) {
        self.add(operation, Handler::Public(handler));
    }

    /// The operations that were added.
    pub fn finish(self) -> Routes {
        self.routes
    }

    fn add(&mut self, operation: &'static Operation, handler: Handler<A, H::Caller>) {
        let endpoint = Arc::new(Endpoint {
            operation,
            api: Arc::clone(&self.api),
            hooks: Arc::clone(&self.hooks),
            handler,
        });
        let serve = Box::new(move |arrival| Box::pin(Arc::clone(&endpoint).serve(arrival)) as _);
        self.routes.0.push(Route {
            operation,
            matcher: Matcher::new(operation),
            serve,
        });
    }
}

struct Endpoint<A, H: Hooks> {
    operation: &'static Operation,
    api: Arc<A>,
    hooks: Arc<H>,
    handler: Handler<A, H::Caller>,
}

impl<A: Send + Sync + 'static, H: Hooks> Endpoint<A, H> {
    async fn serve(self: Arc<Self>, arrival: Arrival) -> Response {
        let Self {
            operation,
            api,
            hooks,
            handler,
        } = &*self;
        let reject = |rejection| hooks.reject(operation, rejection).into_response();
        let ((head, body), path) = match arrival {
            Ok((request, path)) => (request.into_parts(), path),
            Err(rejection) => return reject(rejection),
        };
        let input = |head| Input::new(operation, path, head, body, hooks.body_limit(operation));
        let handling = match handler {
            Handler::Public(handle) => handle(Arc::clone(api), input(head)),
            Handler::Identified(handle) => {
                let caller = match hooks.identify(operation, &head).await {
                    Ok(caller) => caller,
                    Err(error) => return error.into_response(),
                };
                handle(Arc::clone(api), caller, input(head))
            }
        };
        handling.await.unwrap_or_else(reject)
    }
}
