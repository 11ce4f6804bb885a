//! The command that takes a release over from Helm.

use std::io::{IsTerminal, stderr, stdin};
use std::time::Duration;

use clap::Args;
use pkg_core::Adoption;

use super::{Context, Result};
use crate::duration;
use crate::flags::LockFlag;
use crate::signals::stop_on_signals;

#[derive(Args)]
#[command(after_help = "\
It takes the values, history and objects from Helm's record, and then hides that record from Helm. Only the objects'
metadata changes, so no Pod restarts. An adoption that was interrupted is finished by running it again.

Examples:
  pkg adopt blog -n web
  pkg diff blog bitnami/wordpress@24 -n web        the first diff or upgrade names the package")]
pub(crate) struct Adopt {
    /// Helm's name for the release
    name: String,
    /// Do not ask before changing anything
    #[arg(short, long)]
    yes: bool,
    /// Show what would be taken over, and stop
    #[arg(long)]
    dry_run: bool,
    /// Give the release to Helm, with its present revision and values
    #[arg(long, conflicts_with = "dry_run")]
    undo: bool,
    /// How long to wait for the lock
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    timeout: Duration,
    /// How many revisions to import; 0 imports all
    #[arg(long, default_value_t = 10, value_name = "COUNT")]
    history_max: u16,
    #[command(flatten)]
    lock: LockFlag,
}

impl Adopt {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let mut options = self.lock.options();
        options.timeout = self.timeout;
        options.history = self.history_max.into();
        if self.dry_run {
            let adoption = pkg.preview_adoption(&self.name, &options).await?;
            return terminal.result(&adoption, || describe(&adoption));
        }
        options.interactive = !self.yes && stdin().is_terminal() && stderr().is_terminal();
        stop_on_signals(&options);
        if self.undo {
            let name = &self.name;
            let review = || {
                !options.interactive
                    || terminal.confirm(&format!("Give {name} to Helm, and delete pkg's history of it?"))
            };
            let revision = pkg.give_back(name, &options, review).await?;
            let result = serde_json::json!({"name": name, "revision": revision});
            return terminal.result(&result, || format!("Gave {name} to Helm (revision {revision}).\n"));
        }
        let review =
            |adoption: &Adoption| !options.interactive || terminal.confirm(&format!("{}Go on?", describe(adoption)));
        let adoption = pkg.adopt(&self.name, &options, review).await?;
        terminal.clear_progress();
        terminal.result(&adoption, || {
            let Adoption { name, namespace, revision, .. } = &adoption;
            let shown = if options.interactive && adoption.has_changes() { String::new() } else { describe(&adoption) };
            match adoption.has_changes() {
                true => format!(
                    "{shown}Adopted {name} in namespace {namespace} (revision {revision}). \
                     Name its package at the first upgrade: `pkg upgrade {name} PACKAGE`.\n"
                ),
                false => shown,
            }
        })
    }
}

fn describe(adoption: &Adoption) -> String {
    let Adoption { name, namespace, package, revision, .. } = adoption;
    if !adoption.has_changes() {
        return format!("{name} in namespace {namespace} is already adopted (revision {revision}).\n");
    }
    let mut text = format!("Adopt {name} in namespace {namespace} from Helm: {package}\n");
    text.extend(adoption.objects.iter().map(|object| format!("  take     {}\n", object.seen_from(namespace))));
    text.extend(adoption.imported.iter().map(|number| format!("  import   revision {number}\n")));
    text.extend(adoption.archived.iter().map(|secret| format!("  archive  Secret/{secret}\n")));
    text
}
