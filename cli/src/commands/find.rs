//! Commands that find and fetch packages.

use std::io::{IsTerminal, stdin};
use std::path::PathBuf;

use clap::Args;
use pkg_document::Diagnostic;
use serde_json::json;

use super::{Context, Result};
use crate::flags::{RepoFlag, versioned};
use crate::output::{branches, table};

#[derive(Args)]
#[command(after_help = "Example:\n  echo \"$TOKEN\" | pkg login registry.example.com -u ci --password-stdin")]
pub(crate) struct Login {
    /// The registry's host[:port]; with /PATH after it, the login is for that path alone
    host: String,
    /// The user to log in as [default: ask]
    #[arg(short, long)]
    username: Option<String>,
    /// The password, where other users of this machine can see it; prefer --password-stdin
    #[arg(short, long, conflicts_with = "password_stdin")]
    password: Option<String>,
    /// Read the password from standard input
    #[arg(long, requires = "username")]
    password_stdin: bool,
}

/// A username and a password from flags, standard input or the terminal.
pub(super) fn credentials(
    context: &Context,
    username: Option<String>,
    password: Option<String>,
    from_stdin: bool,
) -> Result<(String, String)> {
    if (username.is_none() || password.is_none() && !from_stdin) && !stdin().is_terminal() {
        return Err(Diagnostic::error("there is no terminal to ask on")
            .hint("pass --username and --password-stdin")
            .into());
    }
    let username = username.unwrap_or_else(|| context.terminal.ask("Username: "));
    let password = match password {
        Some(password) => Ok(password),
        None if from_stdin => {
            std::io::read_to_string(stdin()).map(|text| text.trim_end_matches(['\r', '\n']).to_owned())
        }
        None => rpassword::prompt_password("Password: "),
    };
    Ok((username, password.map_err(|error| Diagnostic::error(format!("cannot read the password: {error}")))?))
}

impl Login {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result {
        let (username, password) = credentials(context, self.username, self.password, self.password_stdin)?;
        let store = context.pkg.login(&self.host, &username, &password).await?;
        context.terminal.result(&json!({"registry": self.host, "store": store}), || {
            format!("Logged in to {}; stored in {store}\n", self.host)
        })
    }
}

#[derive(Args)]
pub(crate) struct Logout {
    /// The registry's host[:port], with the path if the login has one
    host: String,
}

impl Logout {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let removed = pkg.logout(&self.host).await?;
        let said = if removed { "Logged out of" } else { "There was no login for" };
        terminal.result(&json!({"registry": self.host, "removed": removed}), || format!("{said} {}\n", self.host))
    }
}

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
