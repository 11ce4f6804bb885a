//! The command that carries a package to another registry.

use clap::Args;

use super::{Context, Result};

#[derive(Args)]
#[command(after_help = "\
If a copy breaks off, run it again: what has arrived is not sent twice.

Examples:
  pkg copy logging@1.2 mirror.example.com/team
  pkg copy logging@1.2 logging.tar
  pkg copy logging.tar registry.internal/team")]
pub(crate) struct CopyPackage {
    /// A package in a registry, or a .tar file that this command wrote
    source: String,
    /// A registry (host[:port][/prefix] or a directory), or a .tar file
    destination: String,
    /// Replace the file, or a version that the registry has with other content
    #[arg(long)]
    force: bool,
}

impl CopyPackage {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let copied = pkg.copy(&self.source, &self.destination, self.force).await?;
        terminal.result(&copied, || {
            format!(
                "Copied to {}\nDigest: {}\nImages: {}\nBlobs: {} copied, {} already there\n",
                copied.reference, copied.digest, copied.images, copied.blobs_copied, copied.blobs_skipped
            )
        })
    }
}
