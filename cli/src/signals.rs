//! Ctrl-C and SIGTERM. The first asks for an orderly stop; a second ends the process, which is safe too.

use std::io;

use pkg_core::RunOptions;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

/// Listens from now on. The result ends at the first signal.
fn first_signal() -> io::Result<impl Future<Output = SignalKind>> {
    let (mut interrupts, mut terminations) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut next = async move || {
        tokio::select! {
            _ = interrupts.recv() => SignalKind::interrupt(),
            _ = terminations.recv() => SignalKind::terminate(),
        }
    };
    let (ask, asked) = oneshot::channel();
    tokio::spawn(async move {
        let first = next().await;
        // At a prompt there is no run to wind down.
        if !crate::output::is_asking() {
            _ = ask.send(first);
            next().await;
        }
        std::process::exit(1);
    });
    Ok(async { asked.await.unwrap_or(SignalKind::interrupt()) })
}

/// Listens from now on, for either signal alike.
pub(crate) fn asked_to_stop() -> io::Result<impl Future<Output = ()>> {
    first_signal().map(|signal| async { _ = signal.await })
}

/// At the first signal, runs with these options record where they are and free their locks. SIGTERM, which a
/// pipeline sends when it cancels a job, counts as a failure.
pub(crate) fn stop_on_signals(options: &RunOptions) {
    let (Ok(asked), options) = (first_signal(), options.clone()) else { return };
    tokio::spawn(async move {
        if asked.await == SignalKind::terminate() { options.terminate() } else { options.interrupt() }
    });
}
