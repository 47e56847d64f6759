//! Asking the configured index about a package before any build.

use std::collections::HashMap;
use std::error::Error;
use std::time::Duration;

use axum::http::StatusCode;
use axum::http::header::ACCEPT;
use pep440_rs::Version;
use serde::Deserialize;
use serde::de::IgnoredAny;
use specloom_generated::support::http::Body;
use specloom_generated::uhp::EnvironmentPackageCheck;
use url::Url;

use super::Shared;
use super::packages::{Manager, Spec};
use crate::uhp::ApiError;

const PAGE_BYTES: u64 = 64 << 20;
const PATIENCE: Duration = Duration::from_secs(20);

/// What an index has of a package.
struct Listing {
    latest: Option<String>,
    /// The version that the spec pins, if it is there.
    pinned: Option<String>,
}

impl Shared {
    pub(super) async fn check_package(
        &self,
        manager: &str,
        text: &str,
    ) -> Result<EnvironmentPackageCheck, ApiError> {
        // Ruling `unknown-manager-is-a-bad-request`.
        let manager = Manager::named(manager)
            .map_err(|error| error.with_status(400).with_param("manager"))?;
        let spec = Spec::parse(manager, text.trim())
            .ok_or_else(|| manager.malformed().with_status(400).with_param("spec"))?;
        let listing = match (manager, &self.options.pip_index, &self.options.npm_registry) {
            (Manager::Pip, Some(index), _) => self.ask_pip(index, &spec).await,
            (Manager::Npm, _, Some(registry)) => self.ask_npm(registry, &spec).await,
            _ => {
                let message = format!(
                    "This server is configured with no index to ask for {}.",
                    manager.name()
                );
                return Err(ApiError::vendor(404, "specloom_no_package_index", message));
            }
        };
        let mut check = EnvironmentPackageCheck::new(manager.name().into(), spec.name, text, None)
            .with_object("environment.package");
        let error = match listing {
            Ok(Some(Listing { latest, pinned })) => {
                (check.exists, check.latest, check.version) = (Some(true), latest, pinned);
                spec.pin
                    .filter(|_| check.version.is_none())
                    .map(|pin| format!("Version {pin} is not published."))
            }
            Ok(None) => {
                check.exists = Some(false);
                Some("The index has no package of that name.".into())
            }
            Err(error) => {
                tracing::warn!(%error, manager = manager.name(), "cannot ask a package index");
                Some("The index could not be asked.".into())
            }
        };
        Ok(check.with_error(error.unwrap_or_default()))
    }

    async fn ask_pip(
        &self,
        index: &Url,
        spec: &Spec<'_>,
    ) -> Result<Option<Listing>, Box<dyn Error + Send + Sync>> {
        let words: Vec<_> =
            spec.name.split(['-', '_', '.']).filter(|word| !word.is_empty()).collect();
        let page = self.page(index, &[&words.join("-").to_lowercase(), ""], "text/html").await?;
        Ok(page.map(|page| simple_listing(&String::from_utf8_lossy(&page), spec.pin)))
    }

    async fn ask_npm(
        &self,
        registry: &Url,
        spec: &Spec<'_>,
    ) -> Result<Option<Listing>, Box<dyn Error + Send + Sync>> {
        #[derive(Default, Deserialize)]
        #[serde(default, rename_all = "kebab-case")]
        struct Package {
            dist_tags: HashMap<String, String>,
            versions: HashMap<String, IgnoredAny>,
        }
        let Some(page) = self
            .page(
                registry,
                &[spec.name],
                "application/vnd.npm.install-v1+json, application/json;q=0.8",
            )
            .await?
        else {
            return Ok(None);
        };
        let mut package: Package = serde_json::from_slice(&page)?;
        let pinned = spec.pin.filter(|pin| package.versions.contains_key(*pin)).map(String::from);
        Ok((!package.versions.is_empty())
            .then(|| Listing { latest: package.dist_tags.remove("latest"), pinned }))
    }

    /// A page below `base`, if it is there. The operator chose the host, so no address rules apply.
    async fn page(
        &self,
        base: &Url,
        segments: &[&str],
        accept: &str,
    ) -> Result<Option<bytes::Bytes>, Box<dyn Error + Send + Sync>> {
        let mut url = base.clone();
        url.path_segments_mut()
            .map_err(|()| "the index's URL has no path")?
            .pop_if_empty()
            .extend(segments);
        let client =
            self.index_client.get_or_init(|| reqwest::Client::builder().timeout(PATIENCE).build());
        let response = client
            .as_ref()
            .map_err(ToString::to_string)?
            .get(url)
            .header(ACCEPT, accept)
            .send()
            .await?;
        if response.status() == StatusCode::NOT_FOUND {
            return Ok(None);
        }
        Ok(Some(
            Body::from_stream(response.error_for_status()?.bytes_stream())
                .bytes(PAGE_BYTES)
                .await?,
        ))
    }
}

/// Reads a project's page of a simple index (PEP 503), where each link's text is a file's name.
fn simple_listing(page: &str, pin: Option<&str>) -> Listing {
    let files = page.split("</a>").filter_map(|link| {
        let (tag, file) = link.rsplit_once('>')?;
        Some((version_of(file.trim())?, tag.contains("data-yanked")))
    });
    let files: Vec<_> = files.collect();
    let pin = pin.and_then(|pin| pin.parse::<Version>().ok());
    let offered = files.iter().filter(|(_, yanked)| !yanked).map(|(version, _)| version);
    Listing {
        latest: offered
            .max_by_key(|version| (version.is_stable(), *version))
            .map(Version::to_string),
        pinned: files
            .iter()
            .find(|(version, _)| Some(version) == pin.as_ref())
            .map(|(version, _)| version.to_string()),
    }
}

fn version_of(file: &str) -> Option<Version> {
    let version = match file.strip_suffix(".whl") {
        Some(wheel) => wheel.split('-').nth(1)?,
        None => [".tar.gz", ".zip", ".tar.bz2"]
            .iter()
            .find_map(|end| file.strip_suffix(end))?
            .rsplit('-')
            .next()?,
    };
    version.parse().ok()
}
