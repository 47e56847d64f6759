//! What a client and a server each add to the output, besides their own modules.

use std::ops::BitOr;

use proc_macro2::TokenStream;
use quote::quote;
use toml::{Table, Value, toml};

use crate::emit::Root;
use crate::names::ident;
use crate::plan::Needs;

/// Which ends of an API are generated.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Sides {
    pub(crate) client: bool,
    pub(crate) server: bool,
}

impl BitOr for Sides {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self { client: self.client || other.client, server: self.server || other.server }
    }
}

impl Sides {
    /// Each side's module, which is also its feature.
    pub(crate) fn names(self) -> Vec<&'static str> {
        [("client", self.client), ("server", self.server)]
            .into_iter()
            .filter_map(|(name, is_wanted)| is_wanted.then_some(name))
            .collect()
    }

    pub(crate) fn any(self) -> bool {
        self.client || self.server
    }

    /// The attribute that puts an item behind any of `features`. A user's own crate has none.
    pub(crate) fn gate(root: Root, features: &[&str]) -> TokenStream {
        match features {
            _ if root == Root::Module => TokenStream::new(),
            [feature] => quote!(#[cfg(feature = #feature)]),
            _ => quote!(#[cfg(any(#(feature = #features),*))]),
        }
    }

    /// The declarations of the modules, for the root of a spec's module.
    pub(crate) fn modules(self, root: Root) -> TokenStream {
        let sides = self.names();
        let own = sides.iter().map(|&side| (side, vec![side]));
        let declare = |(name, features): (&str, Vec<&str>)| {
            let (gate, name) = (Self::gate(root, &features), ident(name));
            quote!(#gate #[rustfmt::skip] pub mod #name;)
        };
        let public = own.chain(self.any().then(|| ("operations", sides.clone()))).map(declare);
        let gate = Self::gate(root, &["server"]);
        public.chain(self.server.then(|| quote! { #gate #[rustfmt::skip] mod routes; })).collect()
    }

    /// The optional dependencies and the features, as sections of a manifest.
    pub(crate) fn manifest(self, needs: Needs) -> Table {
        let shared = toml! {
            bytes = { version = "1" }
            futures-util = { version = "0.3", default-features = false, features = ["alloc"] }
            http = { version = "1" }
            percent-encoding = { version = "2" }
            serde_path_to_error = { version = "0.1" }
            sse-stream = { version = "0.3" }
        };
        // TLS comes with the caller's own reqwest client, and the listener with their own axum.
        let bodies = if needs.multipart { vec!["multipart", "stream"] } else { vec!["stream"] };
        let own = toml! {
            [client]
            reqwest = { version = "0.13.6", default-features = false, features = bodies }
            [server]
            axum = { version = "0.8", default-features = false }
            multer = { version = "3" }
            tokio = { version = "1", features = ["time"] }
        };
        let is_needed = |(name, _): &(&String, &Value)| match name.as_str() {
            "sse-stream" | "tokio" => needs.streams,
            "multer" => needs.multipart,
            _ => true,
        };
        let (mut dependencies, mut features) = (Table::new(), Table::new());
        for side in self.names() {
            let mut needed: Vec<Value> = Vec::new();
            for (name, dependency) in
                shared.iter().chain(own[side].as_table().into_iter().flatten()).filter(is_needed)
            {
                let mut dependency = dependency.as_table().cloned().unwrap_or_default();
                dependency.insert("optional".to_owned(), true.into());
                dependencies.insert(name.clone(), dependency.into());
                needed.push(format!("dep:{name}").into());
            }
            features.insert(side.to_owned(), needed.into());
        }
        Table::from_iter([
            ("dependencies".to_owned(), dependencies.into()),
            ("features".to_owned(), features.into()),
        ])
    }
}
