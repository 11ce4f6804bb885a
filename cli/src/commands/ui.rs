//! The web view.

use std::net::SocketAddr;

use clap::Args;
use pkg_document::Diagnostic;
use pkg_web::{Options, Server};

use super::{Context, Result};
use crate::flags::LockFlag;
use crate::signals::{asked_to_stop, stop_on_signals};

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
    /// Offer sync, stop and rollback
    #[arg(long)]
    allow_changes: bool,
    #[command(flatten)]
    lock: LockFlag,
}

impl Ui {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let stop = asked_to_stop().map_err(|error| Diagnostic::error(format!("cannot start: {error}")))?;
        let Self { all_namespaces, listen, allow_changes, lock } = self;
        let run = lock.options();
        stop_on_signals(&run);
        let options = Options { listen, all_namespaces, changes: allow_changes.then_some(run) };
        let server = Server::bind(pkg.clone(), options).await?;
        terminal.result(&serde_json::json!({"url": server.url()}), || format!("{}\n", server.url()))?;
        terminal.check_written()?;
        terminal.note("the link works once; Ctrl-C stops the server");
        server.serve(stop).await;
        Ok(())
    }
}
