//! Shell completion. The shell calls `pkg` itself for each word, which lets it offer releases and packages by name.

use std::ffi::OsStr;
use std::time::Duration;

use clap::{Arg, Command, CommandFactory};
use clap_complete::engine::{ArgValueCompleter, CompletionCandidate, PathCompleter, ValueCompleter};
use clap_complete::env::{CompleteEnv, Shells};
use pkg_core::{Config, Pkg};

use crate::args::Cli;

/// The shell's script sets this when it asks.
const VARIABLE: &str = "PKG_COMPLETE";
/// A cluster that is slow to answer must not hang the shell.
const PATIENCE: Duration = Duration::from_secs(2);

/// If a shell is asking, answers it and exits.
pub(crate) fn answer_shell() {
    CompleteEnv::with_factory(|| Cli::command().mut_subcommands(with_completers)).var(VARIABLE).complete();
}

pub(crate) fn script(shell: clap_complete::Shell) -> String {
    let mut script = Vec::new();
    if let Some(completer) = Shells::builtins().completer(&shell.to_string()) {
        completer.write_registration(VARIABLE, "pkg", "pkg", "pkg", &mut script).expect("memory takes every write");
    }
    String::from_utf8_lossy(&script).into_owned()
}

fn with_completers(command: Command) -> Command {
    let takes_a_release = !matches!(command.get_name(), "adopt" | "repo");
    command.mut_args(|argument: Arg| match argument.get_id().as_str() {
        _ if !argument.is_positional() => argument,
        "name" | "names" | "release" if takes_a_release => argument.add(ArgValueCompleter::new(releases)),
        "package" | "words" => argument.add(ArgValueCompleter::new(packages)),
        _ => argument,
    })
}

fn releases(typed: &OsStr) -> Vec<CompletionCandidate> {
    ask(typed, async |pkg| pkg.list(false).await.unwrap_or_default().into_iter().map(|release| release.name).collect())
}

fn packages(typed: &OsStr) -> Vec<CompletionCandidate> {
    if typed.to_string_lossy().starts_with(['.', '/']) {
        return PathCompleter::any().complete(typed);
    }
    ask(typed, async |pkg| pkg.known_packages().await)
}

/// The names that begin as `typed` does, in the cluster and the registry that the line so far chooses.
fn ask(typed: &OsStr, names: impl AsyncFnOnce(Pkg) -> Vec<String>) -> Vec<CompletionCandidate> {
    let words: Vec<String> = std::env::args_os().map(|word| word.to_string_lossy().into_owned()).collect();
    let flag = |names: &[&str]| {
        let spelled: Vec<&str> =
            words.iter().flat_map(|word| word.splitn(2, '=')).filter(|word| !word.is_empty()).collect();
        spelled.windows(2).rfind(|pair| names.contains(&pair[0])).map(|pair| pair[1].to_owned())
    };
    let mut config = Config::from_environment().unwrap_or_default();
    config.namespace = flag(&["-n", "--namespace"]).or(config.namespace);
    config.context = flag(&["--context", "--kube-context"]).or(config.context);
    config.kubeconfig = flag(&["--kubeconfig"]).map(Into::into);
    config.registry = flag(&["--registry"]).or(config.registry);

    let Ok(runtime) = tokio::runtime::Runtime::new() else { return Vec::new() };
    let found = runtime.block_on(async { tokio::time::timeout(PATIENCE, names(Pkg::new(config, |_| {}))).await });
    runtime.shutdown_background();
    let fitting = found.unwrap_or_default().into_iter().filter(|name| name.starts_with(&*typed.to_string_lossy()));
    fitting.map(CompletionCandidate::new).collect()
}
