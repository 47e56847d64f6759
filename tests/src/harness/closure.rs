//! A driver made from a closure.

use specloom_runtime::driver::{
    Cancel, Capabilities, Context, Driver, Failure, Outcome, Sink, async_trait,
};

pub(super) struct Closure<F>(pub F);

#[async_trait]
impl<F, T> Driver for Closure<F>
where
    F: Fn(Context, Sink, Cancel) -> T + Send + Sync + 'static,
    T: Future<Output = Result<Outcome, Failure>> + Send + 'static,
{
    fn base(&self) -> &str {
        "closure"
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
        (self.0)(context, sink, cancel).await
    }
}
