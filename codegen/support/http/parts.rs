//! Multipart forms.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::body::Body;
use super::operation::Location;
use super::payload::{Content, Outgoing};
use super::rejection::{Rejection, from_value};
use super::write::Argument;

/// A file in a multipart form.
#[derive(Debug)]
pub struct Upload {
    /// Its bytes and content type.
    pub body: Body,
    /// The name that its sender gives it. A server must not trust it as a path.
    pub file_name: Option<String>,
}

impl Upload {
    /// A file that is named after its field until it is given a name.
    pub fn new(body: impl Into<Body>) -> Self {
        Self { body: body.into(), file_name: None }
    }

    /// Sets the file's name.
    #[must_use]
    pub fn with_file_name(self, file_name: impl Into<String>) -> Self {
        Self { file_name: Some(file_name.into()), ..self }
    }
}

/// A struct that stands for a multipart form.
pub trait Form: Sized {
    /// Puts each field into `parts`.
    fn write(self, parts: &mut Parts);

    /// Takes each field from `parts`.
    ///
    /// # Errors
    /// If one is missing or has the wrong type.
    fn read(parts: &mut Parts) -> Result<Self, Rejection>;
}

/// The fields and files of a form, between its struct and the wire.
#[derive(Debug, Default)]
pub struct Parts {
    pub(super) values: Map<String, Value>,
    pub(super) uploads: Vec<(String, Upload)>,
    pub(super) failure: Option<String>,
}

impl Parts {
    /// Adds a field that is not a file.
    pub fn put(&mut self, name: &str, value: &dyn Argument) {
        match value.value() {
            Ok(value) => drop(self.values.insert(name.to_owned(), value)),
            Err(failure) => self.failure = Some(failure),
        }
    }

    /// Adds files, of `content_type` unless they have their own.
    pub fn put_files(
        &mut self,
        name: &str,
        content_type: &str,
        files: impl IntoIterator<Item = Upload>,
    ) {
        for mut file in files {
            file.body.content_type.get_or_insert_with(|| content_type.to_owned());
            // Servers tell a file from a field by its having a name.
            file.file_name.get_or_insert_with(|| name.to_owned());
            self.uploads.push((name.to_owned(), file));
        }
    }

    /// Adds parts that the document does not name.
    pub fn put_others(&mut self, parts: Vec<(String, Upload)>) {
        self.uploads.extend(parts);
    }

    /// Takes a field that must be there.
    ///
    /// # Errors
    /// If it is absent or is not a `T`.
    pub fn required<T: DeserializeOwned>(&mut self, name: &str) -> Result<T, Rejection> {
        self.optional(name)?.ok_or_else(|| Rejection::missing(Location::Body, name))
    }

    /// Takes a field, if it is there.
    ///
    /// # Errors
    /// If it is not a `T`.
    pub fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>, Rejection> {
        self.values.remove(name).map(|value| from_value(Location::Body, name, value)).transpose()
    }

    /// Takes a file that must be there.
    ///
    /// # Errors
    /// Unless there is exactly one.
    pub fn required_file(&mut self, name: &str) -> Result<Upload, Rejection> {
        self.optional_file(name)?.ok_or_else(|| Rejection::missing(Location::Body, name))
    }

    /// Takes a file, if it is there.
    ///
    /// # Errors
    /// If there are several.
    pub fn optional_file(&mut self, name: &str) -> Result<Option<Upload>, Rejection> {
        let mut files = self.files(name);
        if files.len() > 1 {
            return Err(Rejection::invalid(Location::Body, name, "it is given more than once"));
        }
        Ok(files.pop())
    }

    /// Takes all files of one name.
    pub fn files(&mut self, name: &str) -> Vec<Upload> {
        self.uploads.extract_if(.., |(key, _)| key == name).map(|(_, file)| file).collect()
    }

    /// Takes the parts that are left.
    pub fn others(&mut self) -> Vec<(String, Upload)> {
        std::mem::take(&mut self.uploads)
    }
}

impl Outgoing {
    /// A multipart form.
    pub fn multipart(form: impl Form) -> Self {
        let mut parts = Box::<Parts>::default();
        form.write(&mut parts);
        Self::new(parts.failure.take().map_or(Ok(Content::Parts(parts)), Err))
    }
}
