//! The command that says why a field has its value.

use clap::Args;
use pkg_core::ExplainOptions;

use super::{Context, Result};
use crate::flags::InputFlags;
use crate::output::explain::text;

#[derive(Args)]
#[command(after_help = "\
A release is rendered again from what it recorded, and compared with the live object.

Examples:
  pkg explain logging deployment/collector spec.replicas
  pkg explain ./logging deployment/collector 'spec.template.spec.containers[0].image' -f values.yaml
  pkg explain logging --value image.tag")]
pub(crate) struct Explain {
    /// A release, or a package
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
}

impl Explain {
    pub(crate) async fn run(self, Context { pkg, terminal, arguments }: &Context<'_>) -> Result {
        let mut options = ExplainOptions::default();
        (options.name, options.kube_version, options.show_secrets) = (self.name, self.kube_version, self.show_secrets);
        let (inputs, object) = (self.inputs.into_inputs(arguments), self.object.unwrap_or_default());
        let explanation = match &self.value {
            Some(path) => pkg.explain_value(&self.subject, path, &inputs, &options).await?,
            None => pkg.explain(&self.subject, &object, self.field.as_deref(), &inputs, &options).await?,
        };
        terminal.result(&explanation, || text(&explanation))
    }
}
