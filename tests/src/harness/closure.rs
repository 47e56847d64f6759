//! A driver made from a closure.

use specloom_runtime::driver::{
    Cancel, Capabilities, Context, Driver, Failure, Model, Outcome, Sink, async_trait,
};

/// A driver that takes a workspace, tools, skills and mounts.
pub struct Closure<F> {
    /// Its base.
    pub base: &'static str,
    /// The models that it runs. With none, it takes any.
    pub models: &'static [&'static str],
    /// What it does in a turn.
    pub turn: F,
}

#[async_trait]
impl<F, T> Driver for Closure<F>
where
    F: Fn(Context, Sink, Cancel) -> T + Send + Sync + 'static,
    T: Future<Output = Result<Outcome, Failure>> + Send + 'static,
{
    fn base(&self) -> &str {
        self.base
    }

    fn models(&self) -> Vec<Model> {
        self.models.iter().map(|id| Model::new(*id)).collect()
    }

    fn capabilities(&self) -> Capabilities {
        Capabilities {
            workspace: true,
            tools: true,
            skills: true,
            mounts: true,
            ..Capabilities::default()
        }
    }

    async fn run(&self, context: Context, sink: Sink, cancel: Cancel) -> Result<Outcome, Failure> {
        (self.turn)(context, sink, cancel).await
    }
}
