//! Commands that sign packages and verify their signatures.

use std::env::{self, VarError};
use std::io::{IsTerminal, stdin};
use std::path::PathBuf;

use clap::{Args, ValueEnum};
use pkg_core::{SignatureFormat, Verifier};
use pkg_document::Diagnostic;

use super::{Context, Result};

#[derive(Args)]
#[command(after_help = "\
The key's password comes from COSIGN_PASSWORD, or is asked for.

Examples:
  pkg sign logging@1.2.0 --key cosign.key
  pkg sign oci://registry.example.com/team/logging@sha256:… --key cosign.key --format tag")]
pub(crate) struct Sign {
    /// A package in a registry
    package: String,
    /// The private key, as `cosign generate-key-pair` writes it
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// How the signature is stored
    #[arg(long = "format", value_enum, default_value = "bundle", value_name = "FORMAT")]
    layout: Layout,
}

#[derive(Clone, Copy, ValueEnum)]
enum Layout {
    /// As cosign 3 does
    Bundle,
    /// As cosign 2 does
    Tag,
}

/// Without the variable and a terminal, the password is empty, which is a password that cosign allows.
fn password() -> Result<String> {
    let password = match env::var("COSIGN_PASSWORD") {
        Ok(password) => Ok(password),
        Err(VarError::NotUnicode(_)) => Err("COSIGN_PASSWORD is not UTF-8".to_owned()),
        Err(_) if stdin().is_terminal() => {
            rpassword::prompt_password("Password of the key: ").map_err(|error| error.to_string())
        }
        Err(_) => Ok(String::new()),
    };
    password.map_err(|error| Diagnostic::error(format!("cannot read the password: {error}")).into())
}

impl Sign {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let format = match self.layout {
            Layout::Bundle => SignatureFormat::Bundle,
            Layout::Tag => SignatureFormat::Tag,
        };
        let signed = pkg.sign(&self.package, &self.key, &password()?, format).await?;
        let verb = if signed.changed { "Signed" } else { "Already signed:" };
        terminal.result(&signed, || format!("{verb} {}\n", signed.reference))
    }
}

#[derive(Args)]
#[command(after_help = "\
Without --key or --keyring, `trust` in the config file names the key.

Examples:
  pkg verify logging@1.2 --key cosign.pub
  pkg verify ./shop-1.0.0.tgz --keyring pubring.gpg")]
pub(crate) struct Verify {
    /// A package in a registry, or a chart that has a provenance file
    package: String,
    /// cosign's public key
    #[arg(long, value_name = "FILE", conflicts_with = "keyring")]
    key: Option<PathBuf>,
    /// OpenPGP keys, as `gpg --export` writes them
    #[arg(long, value_name = "FILE")]
    keyring: Option<PathBuf>,
}

impl Verify {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let verifier = self.key.map(Verifier::Key).or(self.keyring.map(Verifier::Keyring)).unwrap_or_default();
        let verified = pkg.verify(&self.package, &verifier).await?;
        terminal.result(&verified, || format!("Verified {}\nDigest: {}\n", verified.reference, verified.digest))
    }
}
