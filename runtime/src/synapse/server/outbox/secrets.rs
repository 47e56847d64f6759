//! Each principal's signing secret: configured, or made once and kept in the database.

use std::collections::HashMap;

use tokio::sync::RwLock;

use crate::auth::Principal;
use crate::store::{Store, StoreError, sql};
use crate::synapse::Secret;

pub(in crate::synapse::server) struct Secrets {
    store: Store,
    known: RwLock<HashMap<Principal, Secret>>,
}

impl Secrets {
    pub(super) fn new(store: Store, configured: HashMap<Principal, Secret>) -> Self {
        let known = configured.into();
        Self { store, known }
    }

    pub(in crate::synapse::server) async fn of(
        &self,
        principal: &Principal,
    ) -> Result<Secret, StoreError> {
        if let Some(secret) = self.known.read().await.get(principal) {
            return Ok(secret.clone());
        }
        // The update changes nothing; it makes the statement return the secret that came first.
        let keep = sql("INSERT INTO callback_secrets (principal, secret) VALUES ($1, $2)
            ON CONFLICT (principal) DO UPDATE SET principal = excluded.principal RETURNING secret");
        let keep = keep.bind(principal).bind(Secret::random_text());
        let row = self.store.execute(keep).await?.pop();
        let text: String = row.ok_or(StoreError::Conflict)?.get(0)?;
        let secret: Secret = text.parse().map_err(StoreError::rejected)?;
        let mut known = self.known.write().await;
        Ok(known.entry(principal.clone()).or_insert(secret).clone())
    }
}
