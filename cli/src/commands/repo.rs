//! Commands for added sources.

use std::path::PathBuf;

use clap::{Args, Subcommand, ValueEnum};
use pkg_core::RepoKind;
use serde_json::json;

use super::login::credentials;
use super::{Context, Result};
use crate::output::{one_line, table};

#[derive(Args)]
#[command(after_help = "\
Examples:
  pkg repo add charts https://charts.example.com
  pkg repo add team oci://registry.example.com/team
  pkg repo add platform oci://registry.example.com/platform/repository:1.4.0
  pkg install charts/web@1")]
pub(crate) struct Repo {
    #[command(subcommand)]
    action: Action,
}

#[derive(Subcommand)]
enum Action {
    /// Add a chart repository, a prefix in a registry, or a Carvel package repository
    Add(Add),
    /// List the added sources
    #[command(alias = "ls")]
    List,
    /// Fetch the sources' lists of packages anew
    #[command(alias = "up")]
    Update {
        /// The default is all of them
        names: Vec<String>,
    },
    /// Forget sources; releases from them are not affected
    #[command(alias = "rm")]
    Remove {
        #[arg(required = true)]
        names: Vec<String>,
    },
    /// Write the index.yaml of a directory of packaged charts
    Index {
        /// The directory; charts one level below it count too
        directory: PathBuf,
        /// The repository's URL [default: the charts' URLs are relative]
        #[arg(long)]
        url: Option<String>,
        /// Also list the other versions of this index
        #[arg(long, value_name = "FILE")]
        merge: Option<PathBuf>,
    },
}

#[derive(Args)]
struct Add {
    name: String,
    url: String,
    /// What the URL names [default: chart for HTTP, carvel with a tag or digest, else oci]
    #[arg(long = "type", value_enum, value_name = "TYPE")]
    kind: Option<Kind>,
    #[arg(short, long)]
    username: Option<String>,
    /// The password, where other users of this machine can see it; prefer --password-stdin
    #[arg(long, requires = "username", conflicts_with = "password_stdin")]
    password: Option<String>,
    /// Read the password from standard input
    #[arg(long, requires = "username")]
    password_stdin: bool,
    /// Replace a source that has this name
    #[arg(long, alias = "force-update")]
    force: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Kind {
    Chart,
    Oci,
    Carvel,
}

impl Repo {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result {
        let Context { pkg, terminal, .. } = context;
        match self.action {
            Action::Add(add) => add.run(context).await,
            Action::List => {
                let repos = pkg.repos()?;
                let row = |repo: &pkg_core::Repo| [repo.name.clone(), repo.kind.to_string(), repo.url.clone()];
                terminal.result(&repos, || table(["NAME", "TYPE", "URL"], repos.iter().map(row)))
            }
            Action::Update { names } => update(context, names).await,
            Action::Index { directory, url, merge } => {
                let index = pkg.index_repo(&directory, url.as_deref(), merge.as_deref())?;
                terminal.result(&index, || format!("Wrote {}; versions: {}\n", index.file.display(), index.versions))
            }
            Action::Remove { names } => {
                pkg.remove_repos(&names)?;
                terminal.result(&json!({"removed": names}), || format!("Removed {}\n", names.join(", ")))
            }
        }
    }
}

impl Add {
    async fn run(self, context: &Context<'_>) -> Result {
        let kind = self.kind.map(|kind| match kind {
            Kind::Chart => RepoKind::Chart,
            Kind::Oci => RepoKind::Oci,
            Kind::Carvel => RepoKind::Carvel,
        });
        let repo = pkg_core::Repo::new(&self.name, &self.url, kind)?;
        let login = self.username.map(|name| credentials(context, Some(name), self.password, self.password_stdin));
        let login = login.transpose()?;
        let login = login.as_ref().map(|(username, password)| (username.as_str(), password.as_str()));
        let verb = if context.pkg.add_repo(&repo, login, self.force).await? { "Added" } else { "Already there:" };
        context.terminal.result(&repo, || format!("{verb} {} ({}) {}\n", repo.name, repo.kind, repo.url))
    }
}

/// One source that fails does not keep the others from being updated.
async fn update(Context { pkg, terminal, .. }: &Context<'_>, mut names: Vec<String>) -> Result {
    if names.is_empty() {
        names = pkg.repos()?.into_iter().map(|repo| repo.name).collect();
    }
    let (mut updated, mut text, mut failure) = (Vec::new(), String::new(), None);
    for name in names {
        match pkg.update_repo(&name).await {
            Ok(count) => {
                text += &match count {
                    Some(count) => format!("Updated {name}; packages: {count}\n"),
                    None => format!("{name} is a registry, which has no list to update\n"),
                };
                updated.push(json!({"name": name, "packages": count}));
            }
            Err(error) => failure.replace(error).iter().for_each(|earlier| terminal.error(earlier)),
        }
    }
    terminal.result(&updated, || text)?;
    failure.map_or(Ok(()), Err)
}

#[derive(Args)]
#[command(after_help = "Examples:\n  pkg search postgres operator\n  pkg search charts/")]
pub(crate) struct Search {
    /// Words that a package's name, description or keywords must all have; SOURCE/ before them looks in one source
    words: Vec<String>,
}

impl Search {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        // Helm's command is `search repo`.
        let skipped = usize::from(self.words.first().is_some_and(|first| first == "repo"));
        let found = pkg.search(&self.words[skipped..].join(" ")).await?;
        let row = |entry: &pkg_core::Found| {
            let description = super::find::shorten(one_line(&entry.description));
            [one_line(&entry.name), one_line(&entry.version), one_line(&entry.app_version), description]
        };
        terminal.result(&found, || table(["NAME", "VERSION", "APP VERSION", "DESCRIPTION"], found.iter().map(row)))
    }
}
