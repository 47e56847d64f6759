//! A server that answers with what it was sent.

use std::fmt::Debug;
use std::sync::Arc;

use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, future};
use specloom_tests_generated::styles::client::Client;
use specloom_tests_generated::styles::operations::*;
use specloom_tests_generated::styles::{Colors, Paint, Rgb, server};
use specloom_tests_generated::support::http::{
    Body, Call, Data, Events, Hooks, Lines, Multipart, Operation, Rejection, Reply, RequestHead,
    StatusCode, Upload,
};

/// The most bytes that the server takes in a body.
pub const LIMIT: u64 = 1 << 20;

/// Text with every character that means something in a URL, a header or a form.
pub const AWKWARD: &str = "a b/c?d#e&f=g;h,i.j%2Fk+l|m[n]\"o\\p:é";

/// Starts a server under a prefix, and returns its URL.
pub async fn serve() -> String {
    let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
    let url = format!("http://{}/api", listener.local_addr().unwrap());
    let router = axum::Router::new().nest("/api", server::router(Arc::new(Echo), Echo));
    tokio::spawn(axum::serve(listener, router).into_future());
    url
}

pub fn http() -> reqwest::Client {
    reqwest::Client::builder().no_proxy().tls_certs_only([]).build().unwrap()
}

pub async fn client() -> Client {
    Client::new(http(), &serve().await).unwrap()
}

pub fn colors(names: &[&str]) -> Colors {
    Colors(names.iter().map(ToString::to_string).collect())
}

/// The list and the object in OpenAPI's table of examples.
pub fn examples() -> (Colors, Rgb) {
    (colors(&["blue", "black", "brown"]), Rgb::new(100, 200, 150))
}

/// Checks that the handler gets `arguments`, and returns what went over the wire.
pub async fn round_trip<E: Debug + 'static>(
    call: Call<String, E>,
    arguments: impl Debug,
) -> String {
    let reply = call.await.unwrap();
    let (wire, seen) = reply.split_once('\n').unwrap();
    assert_eq!(seen, format!("{arguments:?}"), "sent as {wire}");
    wire.to_owned()
}

struct Echo;

impl Hooks for Echo {
    /// The URL, and the headers that stand for arguments.
    type Caller = String;
    type Error = Response;

    async fn identify(
        &self,
        _: &'static Operation,
        request: &RequestHead,
    ) -> Result<String, Response> {
        let mut wire = request.uri.to_string();
        for name in ["text", "list", "object", "type", "authorization", "x-key", "cookie"] {
            for value in request.headers.get_all(name) {
                wire += &format!(" {name}: {}", String::from_utf8_lossy(value.as_bytes()));
            }
        }
        if wire.contains("Bearer wrong") {
            return Err(StatusCode::UNAUTHORIZED.into_response());
        }
        Ok(wire)
    }

    fn reject(&self, _: &'static Operation, rejection: Rejection) -> Response {
        (
            rejection.status(),
            format!("[{}] {rejection}", rejection.field.as_deref().unwrap_or_default()),
        )
            .into_response()
    }

    fn body_limit(&self, _: &'static Operation) -> u64 {
        LIMIT
    }
}

type Answer<T, H = ()> = Result<Reply<T, H>, Response>;

fn seen(wire: &str, arguments: impl Debug) -> Answer<String> {
    Ok(format!("{wire}\n{arguments:?}").into())
}

macro_rules! echo {
    ($api:ident { $($function:ident($($name:ident: $ty:ty),*);)* }) => {
        impl server::$api for Echo {
            type Caller = String;
            type Error = Response;

            $(async fn $function(&self, wire: String, $($name: $ty),*) -> Answer<String> {
                seen(&wire, ($($name),*))
            })*
        }
    };
}

echo!(PathsApi {
    simple(text: String, list: Colors, object: Rgb);
    simple_exploded(text: String, list: Colors, object: Rgb);
    label(text: String, list: Colors, object: Rgb);
    label_exploded(text: String, list: Colors, object: Rgb);
    matrix(text: String, list: Colors, object: Rgb);
    matrix_exploded(text: String, list: Colors, object: Rgb);
    get_report(id: i64);
});

echo!(SuffixesApi {
    get_report_json(id: i64);
    get_draft(id: String);
    cancel_report(name: String);
    get_archive(name: String, extension: String);
    start(params: StartParams);
    stop(params: StopParams);
    find(params: FindParams);
    get_file(path: String);
    get_history(path: String);
});

echo!(ParametersApi {
    form(params: FormParams);
    form_exploded(params: FormExplodedParams);
    header(params: HeaderParams);
    header_exploded(params: HeaderExplodedParams);
    cookie(params: CookieParams);
    cookie_exploded(params: CookieExplodedParams);
    spaces(params: SpacesParams);
    pipes(params: PipesParams);
    others(params: OthersParams);
    secured();
});

async fn describe(Upload { body, file_name }: Upload) -> String {
    let content_type = body.content_type().unwrap_or_default().to_owned();
    format!(
        "{} {content_type} {:?}",
        file_name.unwrap_or_default(),
        body.bytes(LIMIT).await.unwrap()
    )
}

impl server::BodiesApi for Echo {
    type Caller = String;
    type Error = Response;

    async fn send_json(&self, body: Paint) -> Answer<Paint> {
        Ok(body.into())
    }

    async fn send_form(&self, _: String, body: Paint) -> Answer<Paint> {
        Ok(body.into())
    }

    async fn send_parts(&self, wire: String, body: Multipart<SendPartsForm>) -> Answer<String> {
        let form = body.collect().await.map_err(|fault| self.reject(&SEND_PARTS, fault))?;
        let others = form.extra.into_iter().map(|(_, upload)| upload);
        let files = future::join_all(
            [form.cover].into_iter().chain(form.pages).chain(others).map(describe),
        )
        .await;
        seen(&wire, (form.title, form.copies, form.tint, form.colors, files))
    }

    async fn send_text(&self, wire: String, body: Option<String>) -> Answer<String> {
        seen(&wire, body)
    }

    async fn send_bytes(&self, _: String, body: Body) -> Answer<Body> {
        Ok(body.into())
    }

    async fn send_lines(&self, _: String, body: Lines<Rgb>) -> Answer<Lines<Rgb>> {
        Ok(Lines::new(body.filter_map(|line| future::ready(line.ok()))).into())
    }

    async fn send_events(&self, _: String, body: Events<Data>) -> Answer<Events<Rgb>> {
        Ok(Events::encoded(Events::new(body.map(Result::unwrap)).into_body()).into())
    }

    async fn send_any(
        &self,
        _: String,
        body: Option<SendAnyBody>,
    ) -> Answer<SendAnyOutput, SendAnyHeaders> {
        let length = async |body: Body| {
            SendAnyOutput::Accepted(body.bytes(LIMIT).await.unwrap().len() as i64)
        };
        let output = match body {
            Some(SendAnyBody::Json(rgb)) => SendAnyOutput::Ok(rgb),
            Some(SendAnyBody::Text(text)) => SendAnyOutput::OkText(text),
            Some(SendAnyBody::Multipart(form)) => length(form.the_file.unwrap().body).await,
            Some(SendAnyBody::Binary(body)) => length(body).await,
            None => SendAnyOutput::NoContent,
        };
        Ok(Reply::new(
            output,
            SendAnyHeaders::new().with_x_colors(examples().0).with_retry_after(3),
        ))
    }

    async fn fail(&self, _: String, status: i64, params: FailParams) -> Answer<Rgb> {
        let status = StatusCode::from_u16(status as u16).unwrap();
        Err((status, [("content-type", "application/json"), ("x-trace", "7")], params.body)
            .into_response())
    }
}
