//! Every operation of the spec, as its objects' owner, as a second principal, and with no token.

use std::collections::HashMap;

use serde_json::{Value, json};
use specloom_tests::harness::{Caller, Method, Operation, Reply, TestServer, operations};

use super::doer;

/// In everything that the owner makes.
const MARK: &str = "owned";

/// The owner's objects, by the path parameter that names them.
struct Objects(HashMap<&'static str, String>);

impl Objects {
    async fn make(owner: &Caller) -> Self {
        let mut made = Self(HashMap::from(
            [
                ("skill_name", "skill"),
                ("plugin_name", "plugin"),
                ("path", "a.txt"),
                ("version", "1"),
                ("index", "0"),
                ("name", "query"),
                ("job_id", "job"),
                ("run_id", "run"),
            ]
            .map(|(name, value)| (name, value.to_owned())),
        ));
        for (operation, names) in [
            ("createHarness", &[("harness_id", "/id")][..]),
            (
                "createResponse",
                &[
                    ("response_id", "/id"),
                    ("session_id", "/metadata/session_id"),
                    ("container_id", "/output/0/content/0/annotations/0/container_id"),
                    ("file_id", "/output/0/content/0/annotations/0/file_id"),
                ],
            ),
            ("shareSession", &[("share_id", "/id")]),
            ("uploadFile", &[("upload", "/id")]),
            ("createEnvironment", &[("environment_id", "/id")]),
            ("putEnvironmentFile", &[]),
            ("createMemory", &[("memory_id", "/id")]),
            ("rememberRecord", &[("record_id", "/id")]),
            ("createMemoryGrant", &[("grant_id", "/id")]),
            ("defineMemoryQuery", &[]),
        ] {
            let operation = operations().iter().find(|it| it.id == operation).unwrap();
            let reply = made.call(owner, operation).await.ok();
            for (name, pointer) in names {
                made.0.insert(name, reply.pointer(pointer).unwrap().as_str().unwrap().into());
            }
        }
        made
    }

    fn path(&self, operation: &Operation) -> String {
        let fill = |path: String, (name, value): (&&str, &String)| {
            path.replace(&format!("{{{name}}}"), value)
        };
        self.0.iter().fold(operation.path.into(), fill)
    }

    /// A well-formed request for `operation` that names these objects wherever it can.
    async fn call(&self, caller: &Caller, operation: &Operation) -> Reply {
        let request = caller.request(operation.method.clone(), &self.path(operation));
        let request = match operation.id {
            "uploadFile" => return caller.upload("a.txt", MARK).await,
            "putEnvironmentFile" => request.header("content-type", "text/plain").body(MARK),
            "importEnvironment" => {
                request.header("content-type", "application/zip").body(empty_zip())
            }
            _ => match self.body(operation.id) {
                Some(body) => request.json(&body),
                None => request,
            },
        };
        caller.send(request).await
    }

    fn body(&self, operation: &str) -> Option<Value> {
        let id = |name| self.0.get(name);
        let file = |path, content: String| json!({"path": path, "content": content});
        let skill = file("SKILL.md", format!("---\nname: skill\ndescription: {MARK}\n---\n"));
        let schema = "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json";
        let manifest =
            file("plugin.json", json!({"$schema": schema, "name": "plugin"}).to_string());
        Some(match operation {
            "createHarness" | "updateHarness" => json!({
                "name": MARK, "base": "closure",
                "skills": [{"name": "skill", "files": [skill]}], "plugins": [{"files": [manifest]}],
            }),
            "createResponse" => json!({
                "input": format!("write a.txt {MARK}"),
                "previous_response_id": id("response_id"), "metadata": {"harness_id": id("harness_id")},
            }),
            "createEnvironment" | "updateEnvironment" | "updateMemory" | "createMemorySnapshot" => {
                json!({"name": MARK})
            }
            "makeEnvironmentDirectory" => json!({"path": MARK}),
            "createMemory" => json!({"name": MARK, "parent_id": id("memory_id")}),
            "createMemoryGrant" => {
                json!({"principal": format!("member:{}", id("harness_id")?), "privileges": ["read", "write"]})
            }
            "observeMemory" => json!({"episodes": [{"content": MARK}]}),
            "rememberRecord" | "reviseMemoryRecord" => {
                json!({"content": [{"type": "file", "file": {"id": id("upload")}, "text": MARK}]})
            }
            "recallMemory" => json!({"text": MARK}),
            "eraseMemoryRecords" => json!({"record_ids": [id("record_id")]}),
            "defineMemoryQuery" => json!({"body": json!({"text": MARK}).to_string()}),
            "freeMemoryQuery" => json!({"statement": json!({"text": MARK}).to_string()}),
            "setHarnessMemories" => json!({"default_memory_id": id("memory_id")}),
            "operateMemoryRecord"
            | "graphMemory"
            | "runMemoryQuery"
            | "startMemoryConsolidation" => json!({}),
            _ => return None,
        })
    }
}

fn empty_zip() -> Vec<u8> {
    zip::ZipWriter::new(std::io::Cursor::new(Vec::new())).finish().unwrap().into_inner()
}

/// What the owner reads of its objects.
async fn view(server: &TestServer, objects: &Objects) -> Vec<(&'static str, String)> {
    let mut view = Vec::new();
    for operation in
        operations().iter().filter(|it| it.method == Method::GET && it.id != "streamHarnessEvents")
    {
        view.push((operation.id, objects.call(&server.alice(), operation).await.text()));
    }
    view
}

#[tokio::test]
async fn second_principal_gets_nothing_from_any_route() {
    let server = doer("").await;
    let objects = Objects::make(&server.alice()).await;
    let before = view(&server, &objects).await;
    // Reads go first, before the second principal has made marked objects of its own.
    let mut walk: Vec<_> = operations().iter().filter(|it| !it.public).collect();
    walk.sort_by_key(|operation| operation.method != Method::GET);
    for operation in walk {
        objects.call(&server.anonymous(), operation).await.refused(401, "missing_credential");
        let reply = objects.call(&server.bob(), operation).await;
        let said = format!("{}: {} {}", operation.id, reply.status, reply.text());
        if operation.path.contains('{')
            || ["createResponse", "createMemory"].contains(&operation.id)
        {
            assert!(reply.status == 404 && !said.contains("route_not_found"), "{said}");
        } else if operation.method == Method::GET {
            let mut ids = objects.0.values().filter(|value| value.len() > 20);
            assert!(!said.contains(MARK) && !ids.any(|id| said.contains(id)), "{said}");
        }
    }
    assert_eq!(view(&server, &objects).await, before);
}

/// This also shows that the second principal's requests fail for no other reason.
#[tokio::test]
async fn every_operation_answers_its_owner_as_the_spec_says() {
    let server = doer("").await;
    let alice = server.alice();
    let objects = Objects::make(&alice).await;
    let last = [
        "revokeSessionShare",
        "deleteResponse",
        "deleteSession",
        "deleteTrace",
        "deleteEnvironmentFile",
        "forgetMemoryRecord",
        "eraseMemoryRecords",
        "deleteMemoryGrant",
        "deleteMemory",
        "deleteHarness",
        "restoreHarness",
        "deleteEnvironment",
    ];
    // The feed never ends, and a build needs a sandbox. Each has tests of its own.
    let mut walk: Vec<_> = operations()
        .iter()
        .filter(|it| !["streamHarnessEvents", "buildEnvironment"].contains(&it.id))
        .collect();
    walk.sort_by_key(|operation| last.iter().position(|id| *id == operation.id));
    let mut refused = Vec::new();
    for operation in walk {
        let reply = objects.call(&alice, operation).await;
        if reply.status != 200 {
            refused.push(format!(
                "{} {}",
                operation.id,
                reply.json["error"]["code"].as_str().unwrap()
            ));
        }
    }
    let expected = [
        // These need more than one pass can set up. The tests of environments have their successes.
        "createEnvironment environment_exists",
        "checkEnvironmentPackage invalid_input",
        "getEnvironmentBuild environment_not_found",
        "activateEnvironmentVersion environment_not_ready",
        // The server declares that it does none of these.
        "getMemoryJob memory_unsupported",
        "operateMemoryRecord memory_unsupported",
        "startMemoryConsolidation memory_unsupported",
        "getMemoryConsolidation memory_unsupported",
        "listMemoryConsolidationChanges memory_unsupported",
        "revertMemoryConsolidation memory_unsupported",
        "previewFile preview_unavailable",
        // `deleteSession` came first.
        "deleteTrace session_not_found",
    ];
    assert_eq!(refused, expected);
}
