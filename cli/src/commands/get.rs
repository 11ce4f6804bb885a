//! `pkg get`: the parts of a revision.

use clap::{Args, ValueEnum};
use pkg_core::{Part, RevisionInfo};
use serde_json::json;

use super::{Context, Result};

#[derive(Args)]
#[command(after_help = "Secret values are printed as they are.")]
pub(crate) struct Get {
    /// The part to print
    what: What,
    /// The release
    name: String,
    /// The revision [default: the latest]
    #[arg(long)]
    revision: Option<u32>,
    /// With `values` or `all`: the package's defaults too
    #[arg(short, long)]
    all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum What {
    /// The values that were given
    Values,
    /// The objects that were deployed
    Manifest,
    /// The hooks
    Hooks,
    /// The Release document, for `pkg apply`
    Request,
    /// What a chart's NOTES.txt gave
    Notes,
    /// The package, the status and the time
    Metadata,
    /// All of these but the request
    All,
}

impl Get {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result {
        let Context { pkg, terminal, .. } = context;
        let part = match self.what {
            What::Values => self.values(),
            What::Manifest => Part::Manifest,
            What::Hooks => Part::Hooks,
            What::Request => Part::Request,
            What::Notes => {
                let notes = pkg.notes(&self.name, self.revision).await?;
                if notes.is_none() {
                    terminal.note(&format!("{} has no notes", self.name));
                }
                return terminal.result(&json!({"notes": notes}), || notes_text(notes.as_deref()));
            }
            What::Metadata => {
                let info = pkg.revision(&self.name, self.revision).await?;
                return terminal.result(&info, || metadata_text(&info));
            }
            What::All => return self.print_all(context).await,
        };
        let documents = pkg.get(&self.name, self.revision, part).await?;
        terminal.documents(&documents, matches!(self.what, What::Values | What::Request))
    }

    fn values(&self) -> Part {
        if self.all { Part::AllValues } else { Part::Values }
    }

    async fn print_all(&self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let info = pkg.revision(&self.name, self.revision).await?;
        // By its number, so that the parts belong together though a run is under way.
        let revision = Some(info.revision);
        let values = pkg.get(&self.name, revision, self.values()).await?;
        let hooks = pkg.get(&self.name, revision, Part::Hooks).await?;
        let manifest = pkg.get(&self.name, revision, Part::Manifest).await?;
        let notes = pkg.notes(&self.name, revision).await?;
        let all = json!({
            "metadata": info,
            "values": values.to_json().first(),
            "hooks": hooks.to_json(),
            "manifest": manifest.to_json(),
            "notes": notes,
        });
        terminal.result(&all, || {
            let sections = [
                ("Values", values.to_yaml()),
                ("Hooks", hooks.to_yaml()),
                ("Manifest", manifest.to_yaml()),
                ("Notes", notes_text(notes.as_deref())),
            ];
            let filled = sections.iter().filter(|(_, text)| !text.is_empty());
            filled.fold(metadata_text(&info), |above, (title, text)| format!("{above}\n{title}:\n{text}"))
        })
    }
}

fn notes_text(notes: Option<&str>) -> String {
    notes.map(|notes| format!("{}\n", notes.trim())).unwrap_or_default()
}

fn metadata_text(info: &RevisionInfo) -> String {
    let RevisionInfo { name, namespace, package, revision, status, updated, .. } = info;
    format!(
        "Name:      {name}\nNamespace: {namespace}\nPackage:   {package}\nRevision:  {revision}\n\
         Status:    {status}\nUpdated:   {updated}\n"
    )
}
