//! Commands that find and fetch packages.

use std::path::PathBuf;

use clap::Args;
use pkg_document::Diagnostic;
use serde_json::json;

use super::{Context, Result};
use crate::flags::{RepoFlag, versioned};
use crate::output::{branches, table};

#[derive(Args)]
pub(crate) struct Versions {
    /// A package in a registry or an added source; a range narrows the list
    package: String,
    #[command(flatten)]
    repo: RepoFlag,
}

impl Versions {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let versions = pkg.versions(&self.repo.place(self.package)?).await?;
        terminal.result(&versions, || versions.iter().map(|version| format!("{version}\n")).collect())
    }
}

#[derive(Args)]
#[command(
    override_usage = "pkg show [values|readme] PACKAGE [OPTIONS]",
    after_help = "\
Examples:
  pkg show logging@1.2
  pkg show values logging@1.2                      each with its type, default and description
  pkg show values logging@1.2 --raw > values.yaml"
)]
pub(crate) struct Show {
    /// The package, after the word `values` or `readme` if you like
    #[arg(value_name = "PACKAGE", num_args = 1..=2, required = true)]
    words: Vec<String>,
    /// With `values`: print the package's values.yaml as it is
    #[arg(long)]
    raw: bool,
    /// The version or range, in place of @RANGE
    #[arg(long, value_name = "RANGE")]
    version: Option<String>,
    #[command(flatten)]
    repo: RepoFlag,
}

impl Show {
    pub(crate) async fn run(mut self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let package = self.repo.place(versioned(self.words.pop().unwrap_or_default(), self.version.as_deref()))?;
        match self.words.pop().as_deref() {
            Some("values") if self.raw => {
                let text = pkg.package_file(&package, &["values.yaml", "values.yml"]).await?;
                terminal.result(&json!({"text": text}), || text.clone())
            }
            Some("readme") => {
                let text = pkg.package_file(&package, &["README.md", "README.txt", "README"]).await?;
                terminal.result(&json!({"text": text}), || text.clone())
            }
            None | Some("chart") if self.raw => {
                Err(Diagnostic::error("--raw is for values").hint("write `pkg show values PACKAGE --raw`").into())
            }
            Some("values") => {
                let values = pkg.values(&package).await?;
                let row = |value: &pkg_core::Value| {
                    [
                        value.path.clone(),
                        value.type_name.clone(),
                        shorten(value.default.to_string()),
                        value.description.replace('\n', " "),
                    ]
                };
                terminal.result(&values, || table(["VALUE", "TYPE", "DEFAULT", "DESCRIPTION"], values.iter().map(row)))
            }
            None | Some("chart") => {
                let details = pkg.show(&package).await?;
                let (package, margin) = (&details.package, format!("\n{:13}", ""));
                let lines = [
                    ("Name", &package.name),
                    ("Version", &package.version),
                    ("Kind", &details.kind),
                    ("Description", &details.description),
                    ("Digest", &package.digest),
                    ("Profiles", &details.profiles.join(", ")),
                    ("Made of", &tree(&details.components).trim_end().replace('\n', &margin)),
                    ("Files", &details.files.join(&margin)),
                ];
                let lines = lines.iter().filter(|(_, text)| !text.is_empty());
                terminal.result(&details, || {
                    lines.map(|(name, text)| format!("{:13}{text}\n", format!("{name}:"))).collect()
                })
            }
            Some(other) => Err(Diagnostic::error(format!("cannot show `{other}`"))
                .hint("write `pkg show PACKAGE`, `pkg show values PACKAGE` or `pkg show readme PACKAGE`")
                .hint(
                    "`pkg render PACKAGE --only CustomResourceDefinition` prints its CRDs, and `pkg pull` fetches all",
                )
                .into()),
        }
    }
}

fn tree(components: &[pkg_core::Component]) -> String {
    let describe = |it: &pkg_core::Component| {
        let after = |lead: &str, text: &str| if text.is_empty() { String::new() } else { format!("{lead}{text}") };
        let title = format!("{}{}{}", it.name, after(": ", &it.package), after(" ", &it.version));
        let (from, condition) = (after(", from ", &it.from), after(", if ", &it.condition));
        format!("{title} ({}{from}{condition})\n{}", it.kind, tree(&it.components))
    };
    branches(components.iter().map(describe).collect())
}

pub(super) fn shorten(mut text: String) -> String {
    const LONGEST: usize = 50;
    if text.len() > LONGEST {
        text.replace_range(text.floor_char_boundary(LONGEST - 1).., "…");
    }
    text
}

#[derive(Args)]
pub(crate) struct Pull {
    /// A package (name@1.2, oci://host/name@1.2, source/name@1.2)
    package: String,
    /// The version or range, in place of @RANGE
    #[arg(long, value_name = "RANGE")]
    version: Option<String>,
    /// A directory that is absent or empty [default: the package's name]
    #[arg(short, long, value_name = "DIRECTORY")]
    destination: Option<PathBuf>,
    #[command(flatten)]
    repo: RepoFlag,
}

impl Pull {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let reference = self.repo.place(versioned(self.package, self.version.as_deref()))?;
        let (package, directory) = pkg.pull(&reference, self.destination.as_deref()).await?;
        let result =
            json!({"name": package.name, "version": package.version, "digest": package.digest, "directory": directory});
        terminal
            .result(&result, || format!("Pulled {package} into {}\nDigest: {}\n", directory.display(), package.digest))
    }
}
