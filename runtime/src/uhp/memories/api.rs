//! The chapter's routes.

use specloom_generated::support::http::{Body, Reply};
use specloom_generated::uhp::{self as wire, operations as ops, server};

use super::error::{Result, unsupported};
use super::member::Privileges;
use super::record::Draft;
use super::record::files::Uploads;
use super::{Memories, provider};
use crate::auth::Principal;
use crate::engine::Idempotency;
use crate::uhp::ApiError;
use crate::uhp::server::idempotency;

const NO_CONSOLIDATION: &str = "This provider does not consolidate.";

fn retry(key: Option<String>, request: impl serde::Serialize) -> Result<Option<Idempotency>> {
    key.map(|key| idempotency(key, serde_json::json!(request))).transpose()
}

impl Memories {
    fn uploads<'a>(&'a self, owner: &'a Principal) -> Option<Uploads<'a>> {
        Some(Uploads { engine: &self.engine, owner })
    }

    /// Answers for what the provider cannot do, once the caller has been found entitled to ask.
    async fn lacks<T>(
        &self,
        caller: &Principal,
        memory: &str,
        wanted: Privileges,
        why: &str,
    ) -> Result<T> {
        self.access(caller).require(memory, wanted).await?;
        Err(unsupported(why))
    }
}

impl server::MemoriesApi for Memories {
    type Caller = Principal;
    type Error = ApiError;

    async fn list_memories(
        &self,
        caller: Principal,
        params: ops::ListMemoriesParams,
    ) -> Result<Reply<wire::MemoryList>> {
        Ok(self.access(&caller).list_memories(params).await?.into())
    }

    async fn create_memory(
        &self,
        caller: Principal,
        request: wire::MemoryCreate,
    ) -> Result<Reply<wire::Memory>> {
        Ok(self.access(&caller).create_memory(request).await?.into())
    }

    async fn list_memory_providers(&self, _: Principal) -> Result<Reply<wire::MemoryProviderList>> {
        Ok(wire::MemoryProviderList::default().with_data(vec![provider::capabilities()]).into())
    }

    async fn list_memory_types(&self, _: Principal) -> Result<Reply<wire::MemoryTypeList>> {
        Ok(wire::MemoryTypeList::default().with_data(provider::types()).into())
    }

    async fn get_memory(&self, caller: Principal, id: String) -> Result<Reply<wire::Memory>> {
        Ok(self.access(&caller).get_memory(id).await?.into())
    }

    async fn update_memory(
        &self,
        caller: Principal,
        id: String,
        request: wire::MemoryUpdate,
    ) -> Result<Reply<wire::Memory>> {
        Ok(self.access(&caller).update_memory(&id, request).await?.into())
    }

    async fn delete_memory(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<wire::MemoryDeleted>> {
        Ok(self.access(&caller).delete_memory(id, self.engine.blobs()).await?.into())
    }

    async fn list_memory_grants(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<wire::MemoryGrantList>> {
        Ok(self.access(&caller).list_grants(&id).await?.into())
    }

    async fn create_memory_grant(
        &self,
        caller: Principal,
        id: String,
        mut request: wire::MemoryGrantCreate,
    ) -> Result<Reply<wire::MemoryGrant>> {
        let mut access = self.access(&caller);
        access.require(&id, Privileges::DELETE).await?;
        request.principal = self.grantee(&caller, request.principal).await?;
        Ok(access.create_grant(&id, request).await?.into())
    }

    async fn delete_memory_grant(
        &self,
        caller: Principal,
        id: String,
        grant: String,
    ) -> Result<Reply<wire::Deleted>> {
        Ok(self.access(&caller).delete_grant(&id, grant).await?.into())
    }

    async fn observe_memory(
        &self,
        caller: Principal,
        id: String,
        params: ops::ObserveMemoryParams,
        request: wire::MemoryObserve,
    ) -> Result<Reply<ops::ObserveMemoryOutput>> {
        let retry = retry(params.idempotency_key, ("observe", &request))?;
        let episodes = request.episodes.iter().map(Draft::of).collect::<Result<_>>()?;
        let kept =
            self.access(&caller).observe(&id, episodes, retry, self.uploads(&caller)).await?;
        Ok(ops::ObserveMemoryOutput::Ok(kept).into())
    }

    async fn get_memory_job(
        &self,
        caller: Principal,
        id: String,
        _job: String,
    ) -> Result<Reply<wire::MemoryJob>> {
        self.lacks(
            &caller,
            &id,
            Privileges::READ,
            "This provider derives nothing from episodes, so it has no jobs.",
        )
        .await
    }

    async fn prime_memory(
        &self,
        caller: Principal,
        id: String,
        params: ops::PrimeMemoryParams,
    ) -> Result<Reply<wire::MemoryPrime>> {
        Ok(self.access(&caller).prime(id, params.budget, params.depth).await?.into())
    }

    async fn list_memory_records(
        &self,
        caller: Principal,
        id: String,
        params: ops::ListMemoryRecordsParams,
    ) -> Result<Reply<wire::MemoryRecordList>> {
        Ok(self.access(&caller).list_records(id, params).await?.into())
    }

    async fn remember_record(
        &self,
        caller: Principal,
        id: String,
        params: ops::RememberRecordParams,
        request: wire::MemoryRecordCreate,
    ) -> Result<Reply<wire::MemoryRecord>> {
        let retry = retry(params.idempotency_key, ("remember", &request))?;
        Ok(self
            .access(&caller)
            .remember(&id, Draft::of(&request)?, retry, self.uploads(&caller))
            .await?
            .into())
    }

    async fn get_memory_record(
        &self,
        caller: Principal,
        id: String,
        record: String,
        params: ops::GetMemoryRecordParams,
    ) -> Result<Reply<wire::MemoryRecord>> {
        Ok(self.access(&caller).get_record(&id, &record, params.as_of.as_deref()).await?.into())
    }

    async fn revise_memory_record(
        &self,
        caller: Principal,
        id: String,
        record: String,
        params: ops::ReviseMemoryRecordParams,
        request: wire::MemoryRecordRevise,
    ) -> Result<Reply<wire::MemoryRecord>> {
        let retry = retry(params.idempotency_key, ("revise", &record, &request))?;
        Ok(self
            .access(&caller)
            .revise(&id, &record, Draft::of(&request)?, retry, self.uploads(&caller))
            .await?
            .into())
    }

    async fn forget_memory_record(
        &self,
        caller: Principal,
        id: String,
        record: String,
        params: ops::ForgetMemoryRecordParams,
    ) -> Result<Reply<wire::MemoryRecord>> {
        let retry = retry(params.idempotency_key, ("forget", &record))?;
        Ok(self.access(&caller).forget(&id, &record, retry).await?.into())
    }

    async fn get_memory_record_file(
        &self,
        caller: Principal,
        id: String,
        record: String,
        index: u64,
    ) -> Result<Reply<Body>> {
        self.access(&caller).download(&id, &record, index, self.engine.blobs()).await
    }

    async fn get_memory_record_history(
        &self,
        caller: Principal,
        id: String,
        record: String,
    ) -> Result<Reply<wire::MemoryRecordList>> {
        Ok(self.access(&caller).history(&id, &record).await?.into())
    }

    async fn operate_memory_record(
        &self,
        caller: Principal,
        id: String,
        _record: String,
        _name: String,
        _input: wire::FreeObject,
    ) -> Result<Reply<wire::MemoryOperationResult>> {
        self.lacks(&caller, &id, Privileges::NONE, "No type of record has operations here.").await
    }

    async fn recall_memory(
        &self,
        caller: Principal,
        id: String,
        request: wire::MemoryRecallRequest,
    ) -> Result<Reply<wire::MemoryRecall>> {
        Ok(self.access(&caller).recall(id, request).await?.into())
    }

    async fn graph_memory(
        &self,
        caller: Principal,
        id: String,
        request: wire::MemoryGraphRequest,
    ) -> Result<Reply<wire::MemoryGraph>> {
        Ok(self.access(&caller).graph(id, request).await?.into())
    }

    async fn erase_memory_records(
        &self,
        caller: Principal,
        id: String,
        request: wire::MemoryErase,
    ) -> Result<Reply<wire::MemoryErasure>> {
        Ok(self.access(&caller).erase(&id, request.record_ids, self.engine.blobs()).await?.into())
    }

    async fn list_memory_queries(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<wire::MemoryQueryList>> {
        Ok(self.access(&caller).list_queries(&id).await?.into())
    }

    async fn define_memory_query(
        &self,
        caller: Principal,
        id: String,
        name: String,
        query: wire::MemoryQuery,
    ) -> Result<Reply<wire::MemoryQuery>> {
        Ok(self.access(&caller).define_query(&id, name, query).await?.into())
    }

    async fn run_memory_query(
        &self,
        caller: Principal,
        id: String,
        name: String,
        request: wire::MemoryQueryRun,
    ) -> Result<Reply<wire::MemoryRecall>> {
        Ok(self
            .access(&caller)
            .run_query(id, &name, request.params.unwrap_or_default())
            .await?
            .into())
    }

    async fn free_memory_query(
        &self,
        caller: Principal,
        id: String,
        query: wire::MemoryFreeQuery,
    ) -> Result<Reply<wire::MemoryRecall>> {
        Ok(self.access(&caller).free_query(id, query).await?.into())
    }

    async fn list_memory_snapshots(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<wire::MemorySnapshotList>> {
        Ok(self.access(&caller).list_snapshots(&id).await?.into())
    }

    async fn create_memory_snapshot(
        &self,
        caller: Principal,
        id: String,
        request: wire::MemorySnapshotCreate,
    ) -> Result<Reply<wire::MemorySnapshot>> {
        Ok(self.access(&caller).create_snapshot(&id, request).await?.into())
    }

    async fn list_memory_consolidations(
        &self,
        caller: Principal,
        id: String,
    ) -> Result<Reply<wire::MemoryConsolidationList>> {
        self.access(&caller).require(&id, Privileges::READ).await?;
        Ok(wire::MemoryConsolidationList::default().with_data(Vec::new()).into())
    }

    async fn start_memory_consolidation(
        &self,
        caller: Principal,
        id: String,
        _request: wire::MemoryConsolidationStart,
    ) -> Result<Reply<wire::MemoryConsolidation>> {
        self.lacks(&caller, &id, Privileges::WRITE, NO_CONSOLIDATION).await
    }

    async fn get_memory_consolidation(
        &self,
        caller: Principal,
        id: String,
        _run: String,
    ) -> Result<Reply<wire::MemoryConsolidation>> {
        self.lacks(&caller, &id, Privileges::READ, NO_CONSOLIDATION).await
    }

    async fn list_memory_consolidation_changes(
        &self,
        caller: Principal,
        id: String,
        _run: String,
    ) -> Result<Reply<wire::MemoryRecordList>> {
        self.lacks(&caller, &id, Privileges::READ, NO_CONSOLIDATION).await
    }

    async fn revert_memory_consolidation(
        &self,
        caller: Principal,
        id: String,
        _run: String,
    ) -> Result<Reply<wire::MemoryConsolidation>> {
        self.lacks(&caller, &id, Privileges::DELETE, NO_CONSOLIDATION).await
    }

    async fn list_harness_memories(
        &self,
        caller: Principal,
        harness: String,
    ) -> Result<Reply<wire::HarnessMemories>> {
        Ok(self
            .harness_memories(&caller, &harness, wire::HarnessMemorySettings::default())
            .await?
            .into())
    }

    async fn set_harness_memories(
        &self,
        caller: Principal,
        harness: String,
        settings: wire::HarnessMemorySettings,
    ) -> Result<Reply<wire::HarnessMemories>> {
        Ok(self.harness_memories(&caller, &harness, settings).await?.into())
    }
}
