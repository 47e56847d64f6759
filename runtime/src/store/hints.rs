//! Hints: word that something was committed. They can be lost; the database is the truth.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use tokio::sync::broadcast;

type Topics = HashMap<String, broadcast::Sender<Option<Arc<str>>>>;

/// This node's listeners.
pub(super) struct Hints {
    /// Tells this node's own notifications from those of others.
    pub(super) origin: u32,
    topics: Mutex<Topics>,
}

impl Hints {
    pub(super) fn new() -> Self {
        Self { origin: rand::random(), topics: Mutex::default() }
    }

    pub(super) fn listen(self: &Arc<Self>, topic: String, room: usize) -> Listener {
        let mut topics = self.topics.lock();
        let sender = topics.entry(topic.clone()).or_insert_with(|| broadcast::Sender::new(room));
        Listener { hints: self.clone(), topic, receiver: Some(sender.subscribe()) }
    }

    pub(super) fn deliver<'a>(&self, hints: impl IntoIterator<Item = &'a (String, String)>) {
        let topics = self.topics.lock();
        for (topic, payload) in hints {
            if let Some(sender) = topics.get(topic) {
                sender.send(Some(payload.as_str().into())).ok();
            }
        }
    }

    /// Tells every listener that it may have missed something.
    #[cfg(feature = "postgres")]
    pub(super) fn missed(&self) {
        for sender in self.topics.lock().values() {
            sender.send(None).ok();
        }
    }
}

/// Hears the hints on one topic.
pub struct Listener {
    hints: Arc<Hints>,
    topic: String,
    receiver: Option<broadcast::Receiver<Option<Arc<str>>>>,
}

impl Listener {
    /// Waits for the next payload. `None` means that some may have been missed: read again.
    ///
    /// Dropping the future loses nothing.
    pub async fn next(&mut self) -> Option<Arc<str>> {
        self.receiver.as_mut()?.recv().await.ok().flatten()
    }

    /// Waits for any hint and forgets those behind it, for a listener that then reads everything.
    pub async fn changed(&mut self) {
        self.next().await;
        self.receiver = self.receiver.as_ref().map(broadcast::Receiver::resubscribe);
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        let mut topics = self.hints.topics.lock();
        // Under the lock, so that of two listeners leaving together one is the last.
        self.receiver = None;
        if topics.get(&self.topic).is_some_and(|sender| sender.receiver_count() == 0) {
            topics.remove(&self.topic);
        }
    }
}
