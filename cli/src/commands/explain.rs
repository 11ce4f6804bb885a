//! The command that says why a field has its value.

use std::path::PathBuf;

use clap::Args;
use pkg_core::ExplainOptions;
use pkg_document::Diagnostic;

use super::{Context, Result};
use crate::flags::InputFlags;
use crate::output::explain::text;
use crate::stack_flags::{ChoiceFlags, refuse, refuse_choice};
use crate::tree_flags::TreeFlags;

#[derive(Args)]
#[command(after_help = "\
A release is rendered again from what it recorded, and compared with the live object.

Examples:
  pkg explain logging deployment/collector spec.replicas
  pkg explain ./logging deployment/collector 'spec.template.spec.containers[0].image' -f values.yaml
  pkg explain logging --value image.tag
  pkg explain ./clusters/prod deployment/shop/web spec.replicas --follow")]
pub(crate) struct Explain {
    /// A release, a package or a helmfile; with --follow, any path in a repository
    #[arg(value_name = "NAME|PACKAGE")]
    subject: String,
    /// One of its objects
    #[arg(value_name = "KIND/NAME", required_unless_present = "value")]
    object: Option<String>,
    /// The path of a field [default: all of them]
    field: Option<String>,
    /// Explain a value: which layer gives it, and which fields it reaches
    #[arg(long, value_name = "PATH", conflicts_with = "object")]
    value: Option<String>,
    /// The release's name, for a package [default: the package's]
    #[arg(long)]
    name: Option<String>,
    /// The Kubernetes version that a package's templates see
    #[arg(long, value_name = "VERSION")]
    kube_version: Option<String>,
    /// Show secret values
    #[arg(long)]
    show_secrets: bool,
    #[command(flatten)]
    inputs: InputFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
    #[command(flatten)]
    tree: TreeFlags,
}

impl Explain {
    pub(crate) async fn run(self, Context { pkg, terminal, arguments }: &Context<'_>) -> Result {
        let mut options = ExplainOptions::default();
        (options.name, options.kube_version, options.show_secrets) = (self.name, self.kube_version, self.show_secrets);
        let (inputs, object) = (self.inputs.into_inputs(arguments), self.object.unwrap_or_default());
        let path = PathBuf::from(&self.subject);
        let is_helmfile = pkg.is_helmfile(&path);
        if !is_helmfile {
            refuse_choice(arguments, "anything but a helmfile")?;
        }
        let is_tree = is_helmfile || self.tree.follow;
        if !is_tree {
            refuse::<TreeFlags>(arguments, "an explanation without --follow", "pass --follow")?;
        }
        let explanation = match &self.value {
            _ if is_tree && (self.value.is_some() || options.name.is_some()) => {
                let error = Diagnostic::error("--value and --name are for one package, and this is a whole tree");
                return Err(error.hint("name an object and one of its fields").into());
            }
            None if is_tree => {
                let tree = self.tree.options(path, inputs, &self.choice, arguments);
                pkg.explain_tree(&tree, &object, self.field.as_deref(), &options).await?
            }
            Some(path) => pkg.explain_value(&self.subject, path, &inputs, &options).await?,
            None => pkg.explain(&self.subject, &object, self.field.as_deref(), &inputs, &options).await?,
        };
        terminal.result(&explanation, || text(&explanation))
    }
}
