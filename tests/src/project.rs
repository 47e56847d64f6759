//! Skills, plugins and environments for tests, and a site from which to fetch them.

use std::collections::HashMap;
use std::io::{Cursor, Write};
use std::net::SocketAddr;
use std::sync::Arc;

use axum::Router;
use axum::http::{StatusCode, Uri};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio_util::task::AbortOnDropHandle;

use crate::harness::{Caller, Method, Reply, eventually};

/// The `$schema` of a plugin's manifest.
pub const MANIFEST_SCHEMA: &str = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";

/// The URL path of `object`, which is one of `kind`.
pub fn path_of(kind: &str, object: &Value) -> String {
    format!("/v1/{kind}/{}", object["id"].as_str().unwrap())
}

/// A skill with a `SKILL.md` and a nested binary file.
pub fn skill(name: &str) -> Value {
    let main = format!("---\nname: {name}\ndescription: About {name}.\n---\nHow to use {name}.\n");
    json!({"name": name, "files": [{"path": "SKILL.md", "content": main}, {"path": "assets/bytes.bin", "content_b64": "AAEC"}]})
}

/// A plugin with these entries in its `mcp.json`, and the skill `{name}-guide`.
pub fn plugin(name: &str, servers: Value) -> Value {
    let guide = format!("{name}-guide");
    let mut package = json!({"files": skill(&guide)["files"]});
    for file in package["files"].as_array_mut().unwrap() {
        file["path"] = format!("skills/{guide}/{}", file["path"].as_str().unwrap()).into();
    }
    let mcp = json!({"$schema": MANIFEST_SCHEMA.replace("plugin.schema", "mcp.schema"), "mcpServers": servers});
    let package = with_file(
        package,
        "plugin.json",
        &json!({"$schema": MANIFEST_SCHEMA, "name": name}).to_string(),
    );
    with_file(package, "mcp.json", &mcp.to_string())
}

/// A skill or a plugin with one more text file.
pub fn with_file(mut package: Value, path: &str, text: &str) -> Value {
    package["files"].as_array_mut().unwrap().push(json!({"path": path, "content": text}));
    package
}

/// An environment, as its owner uses it.
pub struct Project {
    /// The owner.
    pub caller: Caller,
    /// Its id.
    pub id: Value,
    /// Its URL path.
    pub path: String,
}

impl Project {
    /// Creates an environment from `body`, and stores these text files in it.
    pub async fn create(caller: &Caller, body: Value, files: &[(&str, &str)]) -> Self {
        let created = caller.post("/v1/environments", body).await.ok();
        let project = Self {
            caller: caller.clone(),
            path: path_of("environments", &created),
            id: created["id"].clone(),
        };
        for (name, text) in files {
            project.put(name, *text).await.ok();
        }
        project
    }

    /// `GET` of something below it.
    pub async fn get(&self, rest: &str) -> Reply {
        self.caller.get(&format!("{}{rest}", self.path)).await
    }

    /// Stores a file.
    pub async fn put(&self, name: &str, bytes: impl Into<Vec<u8>>) -> Reply {
        self.send(Method::PUT, &format!("/files/{name}"), bytes.into()).await
    }

    /// Imports an archive. `query` is empty or starts with `?`.
    pub async fn import(&self, query: &str, archive: Vec<u8>) -> Reply {
        self.send(Method::POST, &format!("/import{query}"), archive).await
    }

    /// Sends bytes to something below it.
    pub async fn send(&self, method: Method, rest: &str, bytes: Vec<u8>) -> Reply {
        let request = self.caller.request(method, &format!("{}{rest}", self.path));
        self.caller
            .send(request.header("content-type", "application/octet-stream").body(bytes))
            .await
    }

    /// The paths in its source, with a slash after each folder.
    pub async fn tree(&self) -> Vec<String> {
        let show = |entry: &Value| {
            format!(
                "{}{}",
                entry["path"].as_str().unwrap(),
                if entry["dir"] == true { "/" } else { "" }
            )
        };
        self.get("/files").await.ok()["entries"].as_array().unwrap().iter().map(show).collect()
    }

    /// Starts a build.
    pub async fn start_build(&self) -> Reply {
        self.caller.post_empty(&format!("{}/build", self.path)).await
    }

    /// Waits for the end of a build, and gives its record.
    pub async fn outcome(&self, version: &Value) -> Value {
        eventually(async || {
            tokio::time::sleep(std::time::Duration::from_millis(50)).await;
            Some(self.get(&format!("/builds/{version}")).await.ok())
                .filter(|build| build["status"] != "building")
        })
        .await
    }

    /// Runs a build that must succeed, and gives its record.
    pub async fn build(&self) -> Value {
        let build = self.outcome(&self.start_build().await.ok()["version"]).await;
        assert_eq!(
            build["status"],
            "ready",
            "{}\n{}",
            build["error"],
            build["log"].as_str().unwrap()
        );
        build
    }
}

/// A zip of text files.
pub fn zip(files: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, text) in files {
        writer.start_file(name, zip::write::SimpleFileOptions::default()).unwrap();
        writer.write_all(text.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

/// A tar whose names are written unchecked. A text that starts with `-> ` makes a symbolic link.
pub fn tar(files: &[(&str, &str)]) -> Vec<u8> {
    let mut builder = tar::Builder::new(Vec::new());
    for (name, text) in files {
        let mut header = tar::Header::new_gnu();
        header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
        let target = text.strip_prefix("-> ");
        if let Some(target) = target {
            header.set_entry_type(tar::EntryType::Symlink);
            header.set_link_name(target).unwrap();
        } else if name.ends_with('/') {
            header.set_entry_type(tar::EntryType::Directory);
        }
        let bytes = target.map_or(text.as_bytes(), |_| b"");
        header.set_mode(0o755);
        header.set_size(bytes.len() as u64);
        header.set_cksum();
        builder.append(&header, bytes).unwrap();
    }
    builder.into_inner().unwrap()
}

/// `bytes`, gzipped.
pub fn gzip(bytes: Vec<u8>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&bytes).unwrap();
    encoder.finish().unwrap()
}

/// A web server on loopback, until it is dropped.
pub struct Site {
    /// Where it listens.
    pub address: SocketAddr,
    _serving: AbortOnDropHandle<()>,
}

impl Site {
    /// Serves the routes that `routes` makes for its address.
    pub async fn start(routes: impl FnOnce(SocketAddr) -> Router) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let address = listener.local_addr().unwrap();
        let router = routes(address);
        let serving = tokio::spawn(async { axum::serve(listener, router).await.unwrap() });
        Self { address, _serving: AbortOnDropHandle::new(serving) }
    }

    /// Routes that serve fixed pages, by their path. One that ends in a slash is HTML.
    pub fn pages<'a>(pages: impl IntoIterator<Item = (&'a str, Vec<u8>)>) -> Router {
        let pages: Arc<HashMap<_, _>> =
            Arc::new(pages.into_iter().map(|(path, page)| (path.to_owned(), page)).collect());
        Router::new().fallback(async move |uri: Uri| {
            let media_type =
                if uri.path().ends_with('/') { "text/html" } else { "application/octet-stream" };
            pages
                .get(uri.path())
                .map(|page| ([("content-type", media_type)], page.clone()))
                .ok_or(StatusCode::NOT_FOUND)
        })
    }
}
