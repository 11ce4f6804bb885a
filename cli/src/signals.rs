//! Ctrl-C and SIGTERM. The first asks for an orderly stop; a second ends the process, which is safe too.

use std::io;

use pkg_core::RunOptions;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::oneshot;

/// Listens from now on. The result ends at the first signal.
pub(crate) fn asked_to_stop() -> io::Result<impl Future<Output = ()>> {
    let (mut interrupts, mut terminations) = (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
    let mut next = async move || {
        tokio::select! {
            _ = interrupts.recv() => {}
            _ = terminations.recv() => {}
        }
    };
    let (ask, asked) = oneshot::channel();
    tokio::spawn(async move {
        next().await;
        // At a prompt there is no run to wind down.
        if !crate::output::is_asking() {
            _ = ask.send(());
            next().await;
        }
        std::process::exit(1);
    });
    Ok(async { _ = asked.await })
}

/// At the first signal, runs with these options record where they are and free their locks.
pub(crate) fn stop_on_signals(options: &RunOptions) {
    let (Ok(asked), options) = (asked_to_stop(), options.clone()) else { return };
    tokio::spawn(async move {
        asked.await;
        options.interrupt();
    });
}
