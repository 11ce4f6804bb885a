//! Shows and clears the cache.

use clap::{Args, Subcommand};
use indicatif::BinaryBytes;
use serde_json::json;

use super::{Context, Result};
use crate::output::table;

#[derive(Args)]
#[command(after_help = "\
`cacheLimit` in the config file sets its size, such as 500Mi. The default is 1Gi.

Examples:
  pkg cache
  pkg cache clear")]
pub(crate) struct Cache {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(Subcommand)]
enum Action {
    /// Delete all that is cached; releases are not affected
    #[command(alias = "clean")]
    Clear,
}

impl Cache {
    pub(crate) fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        if let Some(Action::Clear) = self.action {
            let freed = pkg.clear_cache()?;
            return terminal.result(&json!({"freed": freed}), || format!("Freed {}\n", BinaryBytes(freed)));
        }
        let usage = pkg.cache_usage();
        terminal.result(&usage, || {
            let (bytes, limit) = (BinaryBytes(usage.bytes), BinaryBytes(usage.limit));
            let mut text = format!("{} holds {bytes}, of at most {limit}\n", usage.directory.display());
            if !usage.parts.is_empty() {
                let rows = usage
                    .parts
                    .iter()
                    .map(|it| [it.name.clone(), it.files.to_string(), BinaryBytes(it.bytes).to_string()]);
                text += &format!("\n{}", table(["DIRECTORY", "FILES", "SIZE"], rows));
            }
            text
        })
    }
}
