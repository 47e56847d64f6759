//! Keeps secrets out of a turn's events, even when deltas split them.

use serde_json::Value;

const MARK: &str = "[redacted]";

/// The secrets of one turn, longest first.
#[derive(Default)]
pub(super) struct Secrets(Vec<String>);

/// The end of a stream that may turn out to be the start of a secret.
#[derive(Default)]
pub(super) struct Held {
    bytes: Vec<u8>,
    /// How many of the bytes have gone out already, and only help to match the rest.
    released: usize,
}

impl Held {
    /// Gives up waiting, but remembers the bytes in case the rest of a secret follows later.
    pub(super) fn release(&mut self) -> Vec<u8> {
        let waiting = self.bytes[self.released..].to_vec();
        self.released = self.bytes.len();
        waiting
    }
}

impl Secrets {
    pub(super) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds `secret`, and its spelling inside JSON text such as a tool's arguments.
    pub(super) fn add(&mut self, secret: &str) {
        let quoted = Value::from(secret).to_string();
        for form in [secret, secret.trim(), &quoted[1..quoted.len() - 1]] {
            if !form.is_empty() && !self.0.iter().any(|known| known == form) {
                self.0.push(form.to_owned());
            }
        }
        self.0.sort_by_key(|form| std::cmp::Reverse(form.len()));
    }

    /// Cleans text that is complete.
    pub(super) fn clean(&self, text: &mut String) {
        for secret in &self.0 {
            if text.contains(secret) {
                *text = text.replace(secret, MARK);
            }
        }
    }

    /// Cleans every string and key.
    pub(super) fn clean_json(&self, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::String(text) => self.clean(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.clean_json(item)),
            Value::Object(map) => {
                for (mut key, mut item) in std::mem::take(map) {
                    self.clean(&mut key);
                    self.clean_json(&mut item);
                    map.insert(key, item);
                }
            }
            _ => {}
        }
    }

    /// Cleans the next part of a stream and returns what is safe to send.
    ///
    /// Secrets are whole characters, so valid UTF-8 is cut only between characters.
    pub(super) fn pass(&self, held: &mut Held, more: &[u8]) -> Vec<u8> {
        held.bytes.extend_from_slice(more);
        let mut safe = Vec::with_capacity(held.bytes.len());
        let mut at = 0;
        while at < held.bytes.len() {
            let rest = &held.bytes[at..];
            let mut forms = self.0.iter().map(String::as_bytes);
            if let Some(secret) = forms.clone().find(|secret| rest.starts_with(secret)) {
                safe.extend_from_slice(MARK.as_bytes());
                at += secret.len();
            } else if forms.any(|secret| secret.starts_with(rest)) {
                break;
            } else {
                if at >= held.released {
                    safe.push(rest[0]);
                }
                at += 1;
            }
        }
        held.bytes.drain(..at);
        held.released = held.released.saturating_sub(at);
        safe
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(secret: &str, text: &str, expected: &str) {
        let mut secrets = Secrets::default();
        secrets.add(secret);
        for size in 1..=text.len() {
            let mut held = Held::default();
            let parts = text.as_bytes().chunks(size);
            let mut sent: Vec<u8> = parts.flat_map(|part| secrets.pass(&mut held, part)).collect();
            sent.extend(held.release());
            assert_eq!(String::from_utf8(sent).unwrap(), expected, "in parts of {size}");
        }
    }

    #[test]
    fn a_secret_is_found_however_it_is_split() {
        check("aab", "aaab aa", "a[redacted] aa");
        check("密码", "密密码码", "密[redacted]码");
        check("a\"b", r#"{"key":"a\"b"} a"b"#, r#"{"key":"[redacted]"} [redacted]"#);
    }

    #[test]
    fn the_rest_of_a_secret_is_withheld_after_its_start_was_released() {
        let (mut secrets, mut held) = (Secrets::default(), Held::default());
        secrets.add("hunter2");
        assert_eq!(secrets.pass(&mut held, b"a hun"), b"a ");
        assert_eq!(held.release(), b"hun");
        assert_eq!(secrets.pass(&mut held, b"ter2 hun"), b"[redacted] ");
        assert_eq!(held.release(), b"hun");
        assert_eq!(secrets.pass(&mut held, b"gry"), b"gry");
    }
}
