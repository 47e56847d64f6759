//! Skills: folders with a `SKILL.md` (Agent Skills).

use serde::{Deserialize, Serialize};
use specloom_generated::uhp as wire;

use super::bundle::{Bundle, Fault, File};
use super::write::Bundles;
use super::{fields, unfit};
use crate::uhp::ApiError;
use crate::uhp::folders::relative;

pub(super) const SKILL_FILE: &str = "SKILL.md";
const FIELDS: [&str; 5] = ["name", "enabled", "files", "content", "blob"];
const FRONT_MATTER_BYTES: usize = 16 << 10;

/// A harness's own skill.
#[derive(Serialize, Deserialize)]
pub(super) struct Skill {
    pub name: String,
    pub enabled: bool,
    pub description: String,
    /// None for an entry that only turns a name off.
    pub digest: Option<String>,
}

impl Skill {
    /// Reads entry `index` of a write. One that brings no files keeps those of its namesake.
    pub async fn from_wire(
        index: usize,
        given: wire::Skill,
        earlier: &[Self],
        bundles: &mut Bundles<'_>,
    ) -> Result<Self, ApiError> {
        let place = format!("skills.{index}.");
        let refuse =
            |fault: Fault| unfit(format!("{place}files"), format!("In skill {index}, {fault}"));
        if let Some(key) = given.extra.keys().next() {
            return Err(fields::unknown(&place, key, &FIELDS));
        }
        let (name, enabled) = (given.name, given.enabled != Some(false));
        if name.contains('/') || relative(&name).is_err() {
            return Err(unfit(
                format!("{place}name"),
                "A skill's name must be usable as the name of a folder.",
            ));
        }

        let mut files = given.files.unwrap_or_default();
        files.extend(given.content.map(|text| wire::SkillFile::new(SKILL_FILE).with_content(text)));
        let kept = || earlier.iter().find(|old| old.name == name)?.digest.clone();
        let bundle = match given.blob.or_else(kept) {
            Some(digest) if files.is_empty() => bundles.load(&digest).await?.map_err(refuse)?,
            None if files.is_empty() && !enabled => {
                return Ok(Self { name, enabled, description: String::new(), digest: None });
            }
            _ => Bundle::from_wire(files).map_err(refuse)?,
        };
        let main = bundle
            .file(SKILL_FILE)
            .ok_or_else(|| refuse(Fault::new(SKILL_FILE, "it is missing")))?;
        // UHP asks no more of a harness's own skill than that the file is there.
        let description = FrontMatter::description(main);
        Ok(Self { name, enabled, description, digest: Some(bundles.keep(bundle)?) })
    }

    pub fn wire(&self) -> wire::Skill {
        wire::Skill {
            blob: self.digest.clone(),
            ..wire::Skill::new(&self.name).with_enabled(self.enabled)
        }
    }
}

/// The YAML at the head of a `SKILL.md`.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct FrontMatter {
    pub name: String,
    pub description: String,
}

impl FrontMatter {
    fn read(file: &File) -> Result<Self, String> {
        let is_fence = |line: &&str| line.trim_end() == "---";
        let mut lines = file.text()?.lines();
        lines.next().filter(is_fence).ok_or("its SKILL.md does not begin with front matter")?;
        let yaml = lines.take_while(|line| !is_fence(line)).collect::<Vec<_>>().join("\n");
        if yaml.len() > FRONT_MATTER_BYTES {
            return Err(format!("its front matter does not end within {FRONT_MATTER_BYTES} bytes"));
        }
        serde_yaml::from_str(&yaml)
            .map_err(|error| format!("its front matter is not valid: {error}"))
    }

    /// What `file` says the skill is for. Many hold an unquoted colon there, which is not YAML.
    fn description(file: &File) -> String {
        let as_line = |_| {
            let mut lines = file.text().unwrap_or_default().lines().take(20);
            lines
                .find_map(|line| line.strip_prefix("description:"))
                .unwrap_or_default()
                .trim()
                .into()
        };
        Self::read(file).map_or_else(as_line, |front| front.description)
    }

    /// Reads the `SKILL.md` of `folder`, and holds it to Agent Skills.
    pub fn conforming(folder: &str, file: &File) -> Result<Self, String> {
        let front = Self::read(file)?;
        let is_word = |word: &str| {
            !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() && !c.is_uppercase())
        };
        if front.name != folder {
            Err("the `name` in its front matter is not the name of its folder".into())
        } else if folder.chars().count() > 64 || !folder.split('-').all(is_word) {
            Err("its name is not at most 64 lower-case letters, digits and single hyphens".into())
        } else if !(1..=1024).contains(&front.description.trim().chars().count()) {
            Err("its front matter needs a `description` of at most 1024 characters".into())
        } else {
            Ok(front)
        }
    }
}
