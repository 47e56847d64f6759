//! Valid instances of every schema and inline body decode, and encode to what they were.

use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use specloom_generated::support::Validate;
use specloom_generated::{synapse, uhp};

use super::instances::instances;
use super::{document, members, operations};

/// Where the document holds the files that it refers to.
const FILES: &str = "x-specloom-files";

type RoundTrip = fn(&Value) -> Result<Value, TestCaseError>;

macro_rules! types {
    ($module:ident: $($name:ident)*) => {
        &[$((stringify!($name), round_trip::<$module::$name> as RoundTrip)),*]
    };
}

#[test]
fn every_uhp_type_round_trips() {
    check(
        "uhp",
        types!(uhp:
                Annotation Base BaseCatalog BaseModel BaseSkill BaseTool CancelSessionResponse
                Capabilities ContentPart CreateResponseRequest DeclaredPackage
                DeleteEnvironmentFileResponse DeleteEnvironmentResponse DeleteHarnessResponse
                DeleteResponseResponse Deleted Discovery Environment EnvironmentBuild EnvironmentCreate
                EnvironmentFileEntry EnvironmentFileList EnvironmentImport EnvironmentImportResult
                EnvironmentList EnvironmentPackage EnvironmentPackageCheck EnvironmentRuntimes
                EnvironmentVersion Error ErrorEnvelope Event File FileList FreeObject
                GetResponseInputItemsResponse GetSessionTurnsResponse Harness HarnessCreate
                HarnessMemories HarnessMemorySettings HarnessModels InputResponse InterruptedDetail
                ListEnvironmentHarnessesResponse ListEnvironmentVersionsResponse ListHarnessesResponse
                ListSessionFilesResponse MakeEnvironmentDirectoryRequest
                MakeEnvironmentDirectoryResponse McpServer Memory MemoryConsolidation
                MemoryConsolidationList MemoryConsolidationStart MemoryContentPart MemoryCreate
                MemoryDeleted MemoryErase MemoryErasure MemoryFilter MemoryFreeQuery MemoryGrant
                MemoryGrantCreate MemoryGrantList MemoryGraph MemoryGraphRequest MemoryJob MemoryList
                MemoryNeighbour MemoryObserve MemoryOperationResult MemoryPrime MemoryPrivilege
                MemoryProvider MemoryProviderList MemoryQuery MemoryQueryList MemoryQueryRun
                MemoryRecall MemoryRecallRequest MemoryRecord MemoryRecordCreate MemoryRecordList
                MemoryRecordRef MemoryRecordRevise MemoryReference MemorySnapshot MemorySnapshotCreate
                MemorySnapshotList MemoryType MemoryTypeList MemoryUpdate MemoryWriter Model
                ModelCatalog OutputItem Plugin PluginManifest PluginMcpServer PluginSkill PluginSkipped
                PutEnvironmentFileResponse Response ResponseStatus Resume Session SessionList
                SessionShare ShareSessionRequest SharedSession Skill SkillFile TurnItem Usage
        ),
    );
}

#[test]
fn every_synapse_type_round_trips() {
    check(
        "synapse",
        types!(synapse:
                CallbackSecretResponse ChunkType CompleteData LogData ProgressData StatusUpdateData
                StreamChunk StreamComplete StreamItem SubmitRequest SynapseError TaskChunksResponse
                TaskEvent TaskEventType TaskEventsResponse TaskInfo TaskListResponse TaskStatus
                TaskStatusResponse TransportMode TransportPreferences
        ),
    );
}

fn round_trip<T: Serialize + DeserializeOwned + Validate + PartialEq>(
    instance: &Value,
) -> Result<Value, TestCaseError> {
    let decoded: T = serde_json::from_str(&instance.to_string())?;
    decoded.validate()?;
    prop_assert!(T::deserialize(instance)? == decoded, "a tree decodes differently from its text");
    Ok(serde_json::from_str(&serde_json::to_string(&decoded)?)?)
}

fn check(protocol: &str, types: &[(&str, RoundTrip)]) {
    let document = document(protocol);
    let schemas = schemas(&document);
    let unlisted: Vec<_> =
        schemas.keys().filter(|name| types.iter().all(|it| it.0 != *name)).collect();
    assert!(unlisted.is_empty(), "add {unlisted:?} to this test's list");

    for (name, round_trip) in types {
        let root = json!({"allOf": [schemas[*name]], "components": {"schemas": document["components"]["schemas"]}, FILES: document[FILES]});
        let validator = jsonschema::draft202012::new(&root).unwrap();
        let valid = instances(&document, schemas[*name])
            .prop_filter("invalid", |it| validator.is_valid(it));
        let config = Config {
            cases: 48,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..Config::default()
        };
        let outcome = TestRunner::new(config).run(&valid, |instance| {
            let written = round_trip(&instance)?;
            prop_assert!(validator.is_valid(&written), "{} breaks the schema", written);
            prop_assert_eq!(written, instance);
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{name}: {failure}"));
    }
}

/// The named schemas and inline bodies, by the name of their type. Other types are parts of these.
fn schemas(document: &Value) -> BTreeMap<String, &Value> {
    let in_files = members(&document[FILES]).flat_map(|(_, file)| members(&file["$defs"]));
    let named = in_files.chain(members(&document["components"]["schemas"]));
    let mut all: BTreeMap<_, _> = named.map(|(name, schema)| (name.clone(), schema)).collect();
    for (id, operation) in operations(document) {
        let replies = members(&operation["responses"]).map(|(_, reply)| ("Response", reply));
        for (suffix, body) in replies.chain([("Request", &operation["requestBody"])]) {
            let schema = &body["content"]["application/json"]["schema"];
            if schema.get("properties").is_some() {
                all.insert(format!("{}{}{suffix}", id[..1].to_uppercase(), &id[1..]), schema);
            }
        }
    }
    all
}
