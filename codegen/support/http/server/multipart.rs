//! A multipart form as it arrives.

use std::fmt;
use std::marker::PhantomData;

use futures_util::TryStreamExt;

use super::super::body::{Body, BodyError};
use super::super::operation::{Kind, Location, Param};
use super::super::parts::{Form, Parts, Upload};
use super::super::payload::Incoming;
use super::super::read::{self, Escaping, Pair};
use super::super::rejection::Rejection;

/// A multipart body, to be read part by part or collected into the struct `F`.
pub struct Multipart<F> {
    parser: multer::Multipart<'static>,
    fields: &'static [Param],
    form: PhantomData<fn() -> F>,
}

/// One field or file of a multipart body.
#[derive(Debug)]
pub struct Part {
    /// The field's name.
    pub name: String,
    /// The name that the sender gives a file. Do not trust it as a path.
    pub file_name: Option<String>,
    /// Its bytes and content type.
    pub body: Body,
}

impl Incoming {
    /// A multipart form.
    ///
    /// # Errors
    /// If its content type names no boundary.
    pub fn multipart<F>(self) -> Result<Multipart<F>, Rejection> {
        let boundary = multer::parse_boundary(self.body.content_type().unwrap_or_default());
        let parser = multer::Multipart::new(self.body, boundary.map_err(body_error)?);
        let fields = if let Kind::Multipart(fields) = self.kind {
            fields
        } else {
            &[]
        };
        Ok(Multipart {
            parser,
            fields,
            form: PhantomData,
        })
    }
}

impl<F> Multipart<F> {
    /// The next part, in the sender's order. The one before must be read to its end or dropped.
    ///
    /// # Errors
    /// If the body is malformed, cut off or over the limit.
    pub async fn next_part(&mut self) -> Result<Option<Part>, Rejection> {
        next_part(&mut self.parser).await
    }

    /// Reads the parts that are left into memory.
    ///
    /// # Errors
    /// As [`Self::next_part`], or if a field is missing or has the wrong type.
    pub async fn collect(self) -> Result<F, Rejection>
    where
        F: Form,
    {
        F::read(&mut collect(self.parser, self.fields).await?)
    }
}

async fn next_part(parser: &mut multer::Multipart<'static>) -> Result<Option<Part>, Rejection> {
    Ok(parser.next_field().await.map_err(body_error)?.map(|field| {
        let name = field.name().unwrap_or_default().to_owned();
        let file_name = field.file_name().map(str::to_owned);
        let content_type = field.content_type().map(ToString::to_string);
        Part {
            name,
            file_name,
            body: Body {
                content_type,
                ..Body::from_stream(field.map_err(body_error))
            },
        }
    }))
}

async fn collect(
    mut parser: multer::Multipart<'static>,
    fields: &'static [Param],
) -> Result<Parts, Rejection> {
    let (mut texts, mut uploads) = (Vec::new(), Vec::new());
    while let Some(Part {
        name,
        file_name,
        body,
    }) = next_part(&mut parser).await?
    {
        // The request's own limit bounds this.
        let body = body.buffered(u64::MAX).await?;
        if fields.iter().any(|field| read::claims(field, &name)) {
            let text = String::from_utf8(body.whole().to_vec());
            let text =
                text.map_err(|_| Rejection::invalid(Location::Body, &name, "it is not UTF-8"))?;
            texts.push((name, text));
        } else {
            uploads.push((name, Upload { body, file_name }));
        }
    }
    let pairs: Vec<Pair<'_>> = texts
        .iter()
        .map(|(name, text)| (name.into(), &**text))
        .collect();
    Ok(Parts {
        values: read::form(fields, &pairs, Escaping::None)?,
        uploads,
        failure: None,
    })
}

fn body_error(error: multer::Error) -> BodyError {
    match error {
        multer::Error::StreamReadFailed(cause) => match cause.downcast::<multer::Error>() {
            Ok(inner) => body_error(*inner),
            Err(cause) => cause.into(),
        },
        _ => BodyError::Invalid(format!("the body is not a valid multipart form: {error}")),
    }
}

impl<F> fmt::Debug for Multipart<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Multipart").finish_non_exhaustive()
    }
}
