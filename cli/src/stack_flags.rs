//! The flags of the commands that take a stack.

use std::path::PathBuf;

use clap::parser::ValueSource;
use clap::{ArgMatches, Args};
use pkg_core::{Error, StackOptions};
use pkg_document::Diagnostic;

/// A release's name has no `/`, and does not begin with a dot.
pub(crate) fn is_path(word: &str) -> bool {
    word.contains('/') || word.starts_with('.')
}

#[derive(Args)]
#[command(next_help_heading = "Which releases of a stack")]
pub(crate) struct ChoiceFlags {
    /// A helmfile's environment [default: default]
    #[arg(short, long, value_name = "NAME")]
    environment: Option<String>,
    /// Take only the releases whose labels, name or namespace match: a=b or a!=b, with commas between; may be repeated
    #[arg(long, value_name = "KEY=VALUE")]
    selector: Vec<String>,
    /// Also take what the selected releases depend on
    #[arg(long, alias = "include-transitive-needs")]
    include_needs: bool,
    /// Set one of a helmfile's state values
    #[arg(long, value_name = "PATH=VALUE")]
    state_values_set: Vec<String>,
    /// Let a helmfile run programs: its hooks, post-renderers and `exec`
    #[arg(long)]
    allow_exec: bool,
}

impl ChoiceFlags {
    pub(crate) fn options(&self, paths: Vec<PathBuf>, arguments: &ArgMatches) -> StackOptions {
        let mut options = StackOptions::default();
        options.paths = paths;
        options.environment.clone_from(&self.environment);
        options.selectors.clone_from(&self.selector);
        options.state_values.clone_from(&self.state_values_set);
        (options.include_needs, options.allow_exec) = (self.include_needs, self.allow_exec);
        // Only the flag moves a helmfile's releases. HELM_NAMESPACE is the default for those that name none.
        options.namespace = arguments.get_one::<String>("namespace").cloned();
        options.timeout = arguments.get_one("timeout").copied().filter(|_| is_typed(arguments, "timeout"));
        options
    }
}

#[derive(Args)]
#[command(next_help_heading = "A named stack")]
pub(crate) struct MembershipFlags {
    /// Mark the releases as the members of this stack, and report those that have left it
    #[arg(long, value_name = "NAME")]
    pub(crate) stack: Option<String>,
    /// Uninstall the members that have left
    #[arg(long, requires = "stack")]
    pub(crate) prune: bool,
}

fn is_typed(arguments: &ArgMatches, id: &str) -> bool {
    arguments.value_source(id) == Some(ValueSource::CommandLine)
}

/// An error if the user typed one of the flags of `T`, which have no meaning for `what` the command was given.
pub(crate) fn refuse<T: Args>(arguments: &ArgMatches, what: &str, hint: &str) -> Result<(), Error> {
    let flags = T::augment_args(clap::Command::new("flags"));
    let Some(flag) =
        flags.get_arguments().filter(|flag| is_typed(arguments, flag.get_id().as_str())).find_map(clap::Arg::get_long)
    else {
        return Ok(());
    };
    Err(Diagnostic::error(format!("--{flag} has no meaning for {what}")).hint(hint).into())
}

/// Adds to the error of a command that took `name` for a release's, if there is a file or a directory of that name.
pub(crate) fn may_be_path(error: Error, name: &str) -> Error {
    let path = std::path::Path::new(name);
    match path.exists() && !["Chart.yaml", "package.yaml"].iter().any(|head| path.join(head).exists()) {
        true => {
            error.note(format!("`{name}` is taken for a release's name; for the stack at that path, write ./{name}"))
        }
        false => error,
    }
}

/// As [`refuse`], for the flags that choose among a stack's releases.
pub(crate) fn refuse_choice(arguments: &ArgMatches, what: &str) -> Result<(), Error> {
    refuse::<ChoiceFlags>(arguments, what, "it is for a helmfile or a stack, whose path has a `/`, as in ./prod")
}
