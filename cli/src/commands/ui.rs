//! The web view.

use std::net::SocketAddr;

use clap::Args;
use pkg_core::RunOptions;
use pkg_document::Diagnostic;
use pkg_web::{Options, Server};
use tokio::signal::unix::{SignalKind, signal};

use super::{Context, Result};

#[derive(Args)]
#[command(after_help = "\
It prints a link that works once, and serves until interrupted. It acts with your own credentials.

Examples:
  pkg ui -A
  pkg ui -n shop --allow-changes --listen 127.0.0.1:8080")]
pub(crate) struct Ui {
    /// Show the releases of every namespace
    #[arg(short = 'A', long)]
    all_namespaces: bool,
    /// A loopback address; port 0 is any free port
    #[arg(long, value_name = "ADDRESS:PORT", default_value = "127.0.0.1:0")]
    listen: SocketAddr,
    /// Offer sync and rollback
    #[arg(long)]
    allow_changes: bool,
}

impl Ui {
    pub(super) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let listen_for = |kind| signal(kind).map_err(|error| Diagnostic::error(format!("cannot start: {error}")));
        let (mut interrupts, mut terminations) =
            (listen_for(SignalKind::interrupt())?, listen_for(SignalKind::terminate())?);
        let Self { all_namespaces, listen, allow_changes } = self;
        let run = RunOptions::default();
        super::deploy::stop_on_signals(&run);
        let options = Options { listen, all_namespaces, changes: allow_changes.then_some(run) };
        let server = Server::bind(pkg.clone(), options).await?;
        terminal.result(&serde_json::json!({"url": server.url()}), || format!("{}\n", server.url()))?;
        terminal.check_written()?;
        terminal.note("the link works once; Ctrl-C stops the server");
        let stop = async {
            tokio::select! {
                _ = interrupts.recv() => {}
                _ = terminations.recv() => {}
            }
        };
        server.serve(stop).await;
        Ok(())
    }
}
