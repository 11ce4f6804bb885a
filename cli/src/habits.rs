//! Answers the commands and flags of Helm, Kustomize, kubectl and Carvel that `pkg` lacks with what to do instead.

use clap::CommandFactory;
use clap::error::{ContextKind, ErrorKind};
use pkg_document::Diagnostic;

use crate::args::Cli;

/// Other tools' commands, and advice.
const COMMANDS: &[(&str, &str)] = &[
    ("version", "write `pkg --version`; `pkg versions PACKAGE` lists a package's"),
    (
        "dependency dependencies dep",
        "what a chart lacks is fetched when needed; `pkg build --update-lock` renews its lock",
    ),
    ("registry", "write `pkg login HOST` or `pkg logout HOST`"),
    ("env", "pkg keeps its files in ~/.config/pkg, ~/.cache/pkg and ~/.local/share/pkg, or where XDG's variables say"),
    ("plugin", "there are no plugins; `pkg diff` is built in, and --overlay stands in for a post-renderer"),
    ("deploy", "write `pkg upgrade --install NAME ./DIRECTORY`"),
    ("inspect", "`pkg status NAME` shows a release, and `pkg show PACKAGE` a package"),
    ("kustomize", "write `pkg render ./DIRECTORY --raw`"),
    ("edit", "edit the kustomization's file, or pass --overlay"),
];

const DEPLOYS: &str = "install upgrade diff apply rollback uninstall";
const RENDERS: &str = "render install upgrade diff lint compare explain";
const CONNECTS: &str = "install upgrade diff apply rollback uninstall list status history get test";
const FETCHES: &str = "render install upgrade diff show pull push versions search repo login";

/// Our commands, other tools' flags that get typed after them, and advice.
const FLAGS: &[(&str, &str, &str)] = &[
    (
        DEPLOYS,
        "--force --force-replace",
        "--recreate replaces what cannot change in place, and --adopt takes objects over",
    ),
    (
        DEPLOYS,
        "--force-conflicts --server-side",
        "leave it out: every write is a server-side apply that puts drift back",
    ),
    (
        DEPLOYS,
        "--cleanup-on-fail",
        "leave it out: the next run prunes what a failed one made; see --rollback-on-failure",
    ),
    (DEPLOYS, "--wait", "a run waits unless you pass --no-wait"),
    (DEPLOYS, "--prune", "leave it out: what the package no longer renders is always pruned"),
    (DEPLOYS, "--diff-changes --diff-run -c", "a run always shows its plan; --dry-run stops there"),
    (
        "apply rollback uninstall",
        "--description --labels",
        "only `install` and `upgrade` describe and label a revision",
    ),
    (DEPLOYS, "--render-subchart-notes", "leave it out: a run prints the top chart's notes, as does `pkg get notes`"),
    ("install upgrade diff uninstall status", "-a --app", "the release's name is the first argument"),
    ("install", "-g --generate-name", "a release is named after its package, unless you give a name first"),
    (
        "render install upgrade diff apply",
        "-k --kustomize",
        "the directory is the package: `pkg upgrade --install NAME ./DIRECTORY`",
    ),
    ("render install", "-f", "the package, such as ./DIRECTORY, is an argument; -f gives it values"),
    (RENDERS, "--post-renderer --post-renderer-args", "change the rendered objects with --overlay FILE"),
    (RENDERS, "--disable-openapi-validation", "objects are always checked"),
    (RENDERS, "--data-value", "write --set-string PATH=VALUE"),
    (RENDERS, "--data-value-yaml", "write --set PATH=VALUE or --set-json PATH=JSON"),
    (RENDERS, "--data-value-file", "write --set-file PATH=FILE"),
    (RENDERS, "--data-values-file", "write -f FILE"),
    (
        RENDERS,
        "--data-values-env --data-values-env-yaml",
        "templates do not see the environment; write --set PATH=\"$NAME\"",
    ),
    (
        RENDERS,
        "--data-values-inspect --data-values-schema-inspect",
        "write `pkg show values PACKAGE` or `pkg schema PACKAGE`",
    ),
    (
        RENDERS,
        "--ignore-unknown-comments",
        "a directory with a package.yaml may have ordinary comments; elsewhere write `#!`",
    ),
    (
        RENDERS,
        "--enable-helm --helm-command",
        "leave it out: a kustomization's charts are always rendered, by pkg itself",
    ),
    (
        RENDERS,
        "--enable-alpha-plugins --enable-exec",
        "run the plugin beforehand, and list its output under `resources`",
    ),
    ("render install upgrade build", "--dependency-update -u", "leave it out: what a chart lacks is fetched"),
    ("build", "--enable-helm", "`pkg build` writes an archive; `pkg render` prints the objects"),
    ("build", "--sign", "push the package, and then run `pkg sign`"),
    ("render", "--release-name", "the release's name comes before the package, or after --name"),
    ("render", "--validate", "`pkg lint` checks without a cluster, and `pkg diff NAME PACKAGE` with one"),
    (FETCHES, "--devel", "ask for a range that admits pre-releases, as in `NAME@>=0.0.0-0`"),
    (FETCHES, "--username --password", "log in first, with `pkg login` or `pkg repo add --username`"),
    (
        FETCHES,
        "--insecure --insecure-skip-tls-verify",
        "trust the authority with --ca-file, or pass --plain-http for no TLS; for the cluster, write --kube-insecure-skip-tls-verify",
    ),
    (FETCHES, "--verify --keyring", "run `pkg verify`, or require signatures with `trust` in the config file"),
    (
        CONNECTS,
        "--burst-limit --qps",
        "leave it out: pkg sends 16 requests at a time, and slows down when the server asks",
    ),
    (
        CONNECTS,
        "--insecure-skip-tls-verify",
        "for the cluster, write --kube-insecure-skip-tls-verify or --certificate-authority",
    ),
    ("search", "--versions -l", "write `pkg versions PACKAGE`"),
    ("pull", "--untar --untardir", "leave it out: a package is always unpacked, and -d names its directory"),
    (
        "list",
        "--filter --deployed --failed --pending",
        "every release is listed, with its status; filter -q or -o json",
    ),
    ("status", "--revision", "write `pkg get all NAME --revision N`"),
];

/// What to say in place of the parser's error, if a habit explains it.
pub(crate) fn explain(error: &clap::Error) -> Option<Diagnostic> {
    let has = |list: &str, word: &str| list.split(' ').any(|it| it == word);
    let typed: Vec<String> = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect();
    let cli = Cli::command();
    let command = typed.iter().find_map(|word| cli.find_subcommand(word)).map(clap::Command::get_name);
    let about_flag = |flag: &str, problem: String| {
        let command = command?;
        let (.., advice) = FLAGS.iter().find(|(commands, flags, _)| has(commands, command) && has(flags, flag))?;
        Some(Diagnostic::error(format!("`pkg {command}` {problem}")).hint(*advice))
    };
    let flag = error.get(ContextKind::InvalidArg).map(ToString::to_string).unwrap_or_default();
    match error.kind() {
        ErrorKind::InvalidSubcommand => {
            let word = error.get(ContextKind::InvalidSubcommand)?.to_string();
            // After one of our commands, such as `repo`, the word means something else.
            let is_first = !typed.iter().take_while(|it| **it != word).any(|it| cli.find_subcommand(it).is_some());
            let (_, advice) = COMMANDS.iter().find(|(words, _)| is_first && has(words, &word))?;
            Some(Diagnostic::error(format!("pkg has no command `{word}`")).hint(*advice))
        }
        ErrorKind::UnknownArgument => about_flag(&flag, format!("has no flag {flag}")),
        ErrorKind::TooManyValues => about_flag(&flag, format!("takes no value after {flag}")),
        ErrorKind::MissingRequiredArgument if typed.iter().any(|word| word == "-f") => {
            about_flag("-f", "needs a package".into())
        }
        _ => None,
    }
}
