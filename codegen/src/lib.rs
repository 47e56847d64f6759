//! Generates lossless Rust from OpenAPI, JSON Schema and rulings on their conflicts.
