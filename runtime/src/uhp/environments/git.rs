//! Fetching one commit of a repository, in the sandbox, as a tar.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use specloom_generated::uhp::EnvironmentImportGit;

use super::archive::storage;
use super::runner::{Command, Halt, NO_SANDBOX};
use super::{Shared, invalid};
use crate::driver::Mount;
use crate::net::AddressError;
use crate::uhp::folders::Scratch;
use crate::uhp::server::too_large;
use crate::uhp::{ApiError, ErrorCode};

const INSIDE: &str = "/repository";

impl Shared {
    /// Fetches into `scratch`, and gives the path of a tar in which one folder wraps the tree.
    pub(super) async fn fetch(
        &self,
        git: EnvironmentImportGit,
        scratch: &Arc<Scratch>,
    ) -> Result<PathBuf, ApiError> {
        let revision = git.r#ref.filter(|name| !name.is_empty()).unwrap_or_else(|| "HEAD".into());
        let is_odd = |c: char| c.is_control() || " :*+".contains(c);
        if revision.starts_with('-') || revision.len() > 255 || revision.contains(is_odd) {
            return Err(invalid("`ref` is the name of a branch or a tag, or a commit.")
                .with_param("git.ref"));
        }
        let url = self.options.rules.check_url(&git.url).await.map_err(|error| {
            let message = match error {
                AddressError::Malformed => "A repository's URL begins with https:// or http://.",
                _ => {
                    "The repository's host is unknown, or is private and not in the server's \
                    `[sandbox] allow`."
                }
            };
            invalid(message).with_param("git.url")
        })?;

        let folder = scratch.path().join("repository");
        // Without this a repository could leave files out of the tar, or have them rewritten.
        std::fs::create_dir_all(folder.join("info")).map_err(storage)?;
        std::fs::write(folder.join("info/attributes"), "* -export-ignore -export-subst\n")
            .map_err(storage)?;
        let fetching = async {
            self.git(&folder, &["init", "--bare"]).await?;
            if !self
                .git(&folder, &["fetch", "--depth=1", "--no-tags", "--", url.as_str(), &revision])
                .await?
            {
                // What git said may hold the URL's password.
                return Err(invalid(
                    "The repository could not be fetched. Check its URL, ref and access.",
                )
                .with_param("git"));
            }
            match self
                .git(&folder, &["archive", "--prefix=root/", "--output=tree.tar", "FETCH_HEAD"])
                .await?
            {
                true => Ok(folder.join("tree.tar")),
                false => Err(invalid("That ref names no tree of files.").with_param("git.ref")),
            }
        };
        // The folder holds the tree twice, and a tar gives each member two blocks more.
        let room = 2 * self.options.source_bytes + 1024 * self.options.source_entries + (1 << 20);
        self.bounded(scratch, room, fetching).await.map_err(|halt| match halt {
            Halt::TooLarge => too_large(self.options.source_bytes),
            Halt::TooSlow => ApiError::new(
                ErrorCode::EnvironmentUnavailable,
                "The repository did not arrive in time.",
            ),
        })?
    }

    async fn git(&self, folder: &Path, arguments: &[&str]) -> Result<bool, ApiError> {
        let mut command = Command::new(["git"].iter().chain(arguments));
        command.mounts.push(Mount { source: folder.into(), target: INSIDE.into(), writable: true });
        command.cwd = INSIDE.into();
        command.env.extend(self.options.env.clone());
        command.env.insert("GIT_TERMINAL_PROMPT".into(), "0".into());
        let unavailable =
            |message| ApiError::new(ErrorCode::EnvironmentUnavailable, message).with_status(503);
        let finished = self.run(command).await.ok_or_else(|| unavailable(NO_SANDBOX))?;
        if !finished.success && arguments[0] == "init" {
            return Err(unavailable("The server cannot run git."));
        }
        Ok(finished.success)
    }
}
