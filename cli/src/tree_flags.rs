//! The flags of the commands that take a whole repository.

use std::path::PathBuf;

use clap::{ArgMatches, Args};
use pkg_core::{Inputs, TreeOptions};

use crate::stack_flags::ChoiceFlags;

#[derive(Args)]
#[command(next_help_heading = "A whole repository")]
pub(crate) struct TreeFlags {
    /// Also render what each Release, Flux Kustomization or HelmRelease, and Argo CD Application or ApplicationSet deploys
    #[arg(long)]
    pub(crate) follow: bool,
    /// The repository, which then stands for every Git URL that no --source names [default: the Git work tree]
    #[arg(long, value_name = "DIR")]
    root: Option<PathBuf>,
    /// A directory that stands for a URL, which is then not fetched
    #[arg(long, value_name = "URL=DIR", value_parser = source)]
    source: Vec<(String, PathBuf)>,
    /// A file of objects that exist only in the cluster, such as a Secret with variables, or Argo CD's clusters
    #[arg(long, value_name = "FILE")]
    given: Vec<PathBuf>,
}

fn source(text: &str) -> Result<(String, PathBuf), &'static str> {
    text.rsplit_once('=').map(|(url, directory)| (url.to_owned(), directory.into())).ok_or("write URL=DIR")
}

impl TreeFlags {
    pub(crate) fn options(
        self,
        path: PathBuf,
        inputs: Inputs,
        choice: &ChoiceFlags,
        arguments: &ArgMatches,
    ) -> TreeOptions {
        let mut options = TreeOptions::default();
        (options.path, options.follow, options.root) = (path, self.follow, self.root);
        (options.sources, options.given, options.inputs) = (self.source, self.given, inputs);
        options.kube_version = arguments.get_one::<String>("kube_version").cloned();
        options.helmfile = choice.options(Vec::new(), arguments);
        options
    }
}
