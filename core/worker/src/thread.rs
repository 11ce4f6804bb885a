//! Runs a render away from the runtime's threads.

use pkg_document::Diagnostic;
use tokio::sync::oneshot;

/// Templates recurse. Their limits on depth are set for a stack of this size, all of which counts against a
/// cap on memory. Frames are several times larger without optimisation.
const RENDER_STACK: usize = if cfg!(debug_assertions) { 128 << 20 } else { 64 << 20 };

pub(crate) fn render_thread() -> std::thread::Builder {
    std::thread::Builder::new().name("render".into()).stack_size(RENDER_STACK)
}

/// Runs pure work that may take long or recurse deeply on a thread of its own.
pub async fn compute<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, Diagnostic> + Send + 'static,
) -> Result<T, Diagnostic> {
    let (sender, receiver) = oneshot::channel();
    render_thread()
        .spawn(move || {
            pkg_document::free_after(|| _ = sender.send(pkg_document::Budget::new().enter(work)));
        })
        .map_err(|error| Diagnostic::error(format!("cannot start a thread: {error}")))?;
    receiver
        .await
        .unwrap_or_else(|_| Err(Diagnostic::error("rendering failed on a fault in pkg itself; please report it")))
}

/// How many renders are worth running at once.
pub fn cores() -> usize {
    std::thread::available_parallelism().map_or(2, usize::from)
}
