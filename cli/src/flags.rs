//! The flags that several commands share.

use std::path::PathBuf;
use std::time::Duration;

use clap::{ArgMatches, Args};
use pkg_core::{Allow, Config, HelmVersion, Inputs, Intent, Reuse, RunOptions, SetKind};
use pkg_document::Diagnostic;

use crate::cluster_flags::ClusterFlags;
use crate::duration;
use crate::output::Format;

const UNRESTRICTED: &str = "LoadRestrictionsNone";

#[derive(Args)]
#[command(next_help_heading = "Global options", next_display_order = 100)]
pub(crate) struct Global {
    /// The release's namespace [default: the context's]
    #[arg(short, long, global = true)]
    namespace: Option<String>,
    /// The kubeconfig context to use
    #[arg(long, alias = "kube-context", global = true)]
    context: Option<String>,
    /// The kubeconfig file to use [default: KUBECONFIG, else ~/.kube/config]
    #[arg(long, value_name = "FILE", global = true)]
    kubeconfig: Option<PathBuf>,
    /// The default registry: host[:port][/prefix], or a directory [default: PKG_REGISTRY, else the config file]
    #[arg(long, global = true)]
    registry: Option<String>,
    /// Let a registry that is not on loopback speak HTTP without TLS
    #[arg(long, global = true)]
    plain_http: bool,
    /// Also trust this authority, or this self-signed certificate, for registries, chart repositories and Git
    #[arg(long, value_name = "FILE", global = true)]
    ca_file: Vec<PathBuf>,
    /// A client certificate, for the registries, chart repositories and Git servers that ask for one
    #[arg(long, value_name = "FILE", global = true, hide_short_help = true)]
    cert_file: Option<PathBuf>,
    /// The key of that certificate [default: the same file]
    #[arg(long, value_name = "FILE", global = true, requires = "cert_file", hide_short_help = true)]
    key_file: Option<PathBuf>,
    /// Send a chart repository's login also to the other hosts that its index names
    #[arg(long, global = true, hide_short_help = true)]
    pass_credentials: bool,
    // A command that has a `--timeout` of its own keeps it, and clap passes its value up to here.
    /// How long fetching a package, a push or a copy may take [default: 10m]
    #[arg(long, value_parser = duration, value_name = "DURATION", global = true, hide_short_help = true)]
    timeout: Option<Duration>,
    /// With LoadRestrictionsNone, a kustomization on your disk may read files outside its directory
    #[arg(long, value_name = "RULE", value_parser = ["LoadRestrictionsRootOnly", UNRESTRICTED], global = true, hide_short_help = true)]
    load_restrictor: Option<String>,
    /// Evaluate KCL that is not from your own disk; it can read your files
    #[arg(long, global = true)]
    allow_kcl: bool,
    /// How long a KCL module may run [default: 60s]
    #[arg(long, value_parser = duration, value_name = "DURATION", global = true, hide_short_help = true)]
    kcl_timeout: Option<Duration>,
    /// The form of the result; markdown is for plans, sarif for lint
    #[arg(short, long, value_enum, default_value_t, value_name = "FORMAT", global = true)]
    pub(crate) output: Format,
    /// Show each change and each warning whole, and fold none
    #[arg(long, global = true, hide_short_help = true)]
    pub(crate) full: bool,
    /// Report every write and every request
    #[arg(short, long, alias = "debug", global = true)]
    pub(crate) verbose: bool,
    #[command(flatten)]
    cluster: ClusterFlags,
}

impl Global {
    pub(crate) fn apply_to(self, config: &mut Config) {
        config.namespace = self.namespace.or(config.namespace.take());
        config.context = self.context.or(config.context.take());
        self.cluster.apply_to(&mut config.cluster);
        config.kubeconfig = self.kubeconfig;
        config.registry = self.registry.or(config.registry.take());
        config.plain_http = self.plain_http;
        config.ca_files = self.ca_file;
        (config.cert_file, config.key_file) = (self.cert_file, self.key_file);
        (config.pass_credentials, config.fetch_timeout) = (self.pass_credentials, self.timeout);
        config.allow_outside_files = self.load_restrictor.as_deref() == Some(UNRESTRICTED);
        (config.allow_kcl, config.kcl_timeout) = (self.allow_kcl, self.kcl_timeout);
    }
}

#[derive(Args)]
#[command(next_help_heading = "Values and overlays")]
pub(crate) struct InputFlags {
    /// A file of values; later files win
    #[arg(short = 'f', long, value_name = "FILE", value_delimiter = ',')]
    values: Vec<PathBuf>,
    /// Set values, above all files: a.b=1,c={x,y}
    #[arg(long, value_name = "PATH=VALUE")]
    set: Vec<String>,
    /// As --set, and every value is a string
    #[arg(long, value_name = "PATH=VALUE")]
    set_string: Vec<String>,
    /// Set one string, with its commas, braces and backslashes as they are
    #[arg(long, value_name = "PATH=VALUE")]
    set_literal: Vec<String>,
    /// As --set, with values in JSON
    #[arg(long, value_name = "PATH=JSON")]
    set_json: Vec<String>,
    /// As --set, with values read from files
    #[arg(long, value_name = "PATH=FILE")]
    set_file: Vec<String>,
    /// Set one top-level value, as KCL's -D sets an option: JSON if it can be read so, else text
    #[arg(short = 'D', long, value_name = "KEY=VALUE")]
    define: Vec<String>,
    /// A Secret in the release's namespace whose keys are files of values, below -f
    #[arg(long, value_name = "NAME")]
    values_secret: Vec<String>,
    /// An overlay file: a ytt overlay, a strategic-merge patch or a JSON patch
    #[arg(long, value_name = "FILE")]
    overlay: Vec<PathBuf>,
    /// A Secret in the release's namespace whose keys are overlays; it is read again on each upgrade
    #[arg(long, value_name = "NAME")]
    overlay_secret: Vec<String>,
    /// One of the package's profiles
    #[arg(long)]
    profile: Option<String>,
    /// Render charts as Helm 3.19 or 4.2 does; a release remembers which [default: 4]
    #[arg(long, value_name = "3|4", value_parser = ["3", "4"], hide_possible_values = true)]
    helm_version: Option<String>,
    /// Have a kustomization's patches merge all keyed lists of custom resources, or none, and not only those of Pod templates; a release remembers it
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    merge_crds: Option<bool>,
    /// Leave out a chart's crds/; a release remembers it
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    skip_crds: Option<bool>,
    /// Do not check values against a chart's values.schema.json; a release remembers it until an upgrade names the chart
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    skip_schema_validation: Option<bool>,
}

impl InputFlags {
    /// The `--set` flags of all kinds count in the order in which they were typed.
    pub(crate) fn into_inputs(self, arguments: &ArgMatches) -> Inputs {
        let kinds = [
            ("set", SetKind::Auto, self.set),
            ("set_string", SetKind::String, self.set_string),
            ("set_literal", SetKind::String, self.set_literal.into_iter().map(escape_value).collect()),
            ("set_json", SetKind::Json, self.set_json),
            ("set_file", SetKind::File, self.set_file),
            ("define", SetKind::Define, self.define),
        ];
        let mut set = Vec::new();
        for (id, kind, texts) in kinds {
            set.extend(arguments.indices_of(id).into_iter().flatten().zip(texts).map(|(at, text)| (at, (kind, text))));
        }
        set.sort_by_key(|(at, _)| *at);

        let mut inputs = Inputs::default();
        inputs.set = set.into_iter().map(|(_, entry)| entry).collect();
        inputs.values_files = self.values;
        inputs.values_secrets = self.values_secret;
        inputs.overlay_files = self.overlay;
        inputs.overlay_secrets = self.overlay_secret;
        inputs.profile = self.profile;
        inputs.merge_crds = self.merge_crds;
        (inputs.skip_crds, inputs.skip_schema_validation) = (self.skip_crds, self.skip_schema_validation);
        inputs.helm_version =
            self.helm_version.map(|it| if it == "3" { HelmVersion::Three } else { HelmVersion::Four });
        inputs
    }
}

/// `PATH=VALUE`, spelled so that `--set-string` takes the value as it is.
fn escape_value(entry: String) -> String {
    let Some((path, value)) = entry.split_once('=') else { return entry };
    format!("{path}={}", value.replace('\\', "\\\\").replace(',', "\\,").replace('{', "\\{"))
}

#[derive(Args)]
#[command(next_help_heading = "What the release remembers")]
pub(crate) struct AmendFlags {
    /// Forget a value that --set gave
    #[arg(long, value_name = "PATH", value_delimiter = ',')]
    unset: Vec<String>,
    /// Detach an overlay file, an overlay Secret or a values Secret
    #[arg(long, value_name = "NAME")]
    detach: Vec<String>,
    /// Forget all remembered values
    #[arg(long, conflicts_with_all = ["reuse_values", "reset_then_reuse_values"])]
    reset_values: bool,
    /// Add -f files to the remembered values, over the previous version's defaults
    #[arg(long, conflicts_with = "reset_then_reuse_values")]
    reuse_values: bool,
    /// Add -f files to the remembered values, over the new version's defaults
    #[arg(long)]
    reset_then_reuse_values: bool,
    /// Make a chart's generated passwords and certificates anew
    #[arg(long)]
    regenerate: bool,
}

impl AmendFlags {
    pub(crate) fn apply_to(self, inputs: &mut Inputs) {
        inputs.unset = self.unset;
        inputs.detach = self.detach;
        inputs.regenerate = self.regenerate;
        let flags = [
            (self.reset_values, Reuse::Reset),
            (self.reuse_values, Reuse::Everything),
            (self.reset_then_reuse_values, Reuse::UserValues),
        ];
        inputs.reuse = flags.into_iter().find(|(given, _)| *given).map(|(_, reuse)| reuse).unwrap_or_default();
    }
}

#[derive(Args)]
#[command(next_help_heading = "What the revision says")]
pub(crate) struct RemarkFlags {
    /// A description of the revision, for `pkg history`
    #[arg(long, value_name = "TEXT")]
    description: Option<String>,
    /// Label the release, for `pkg list -l`; labels stay until KEY=null removes one
    #[arg(short, long, value_name = "KEY=VALUE", value_delimiter = ',', value_parser = label)]
    labels: Vec<(String, String)>,
}

impl RemarkFlags {
    pub(crate) fn apply_to(self, inputs: &mut Inputs) {
        (inputs.description, inputs.labels) = (self.description, self.labels);
    }
}

fn label(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write KEY=VALUE")
}

#[derive(Args, Clone)]
#[command(next_help_heading = "What the plan may do")]
pub(crate) struct AllowFlags {
    /// Create the release's namespace if it does not exist
    #[arg(long)]
    create_namespace: bool,
    /// Take over objects that exist and are no release's, as from kubectl or kapp; in a stack, Helm's releases too
    #[arg(long, alias = "take-ownership")]
    adopt: bool,
    /// Move the objects that another release has to this one, as they are
    #[arg(long, value_name = "[NAMESPACE/]RELEASE")]
    pub(crate) adopt_from: Vec<String>,
    /// Delete and create anew what cannot be changed in place
    #[arg(long)]
    recreate: bool,
    /// Also delete the volumes, claims, Namespaces and CRDs that are no longer wanted, or that earlier runs kept
    #[arg(long)]
    pub(crate) delete_data: bool,
    /// Write a CRD although the cluster's seems newer, or objects store a field that it drops
    #[arg(long)]
    downgrade_crds: bool,
    /// Do not run a chart's hooks
    #[arg(long)]
    no_hooks: bool,
    #[arg(skip)]
    pub(crate) keep_objects: bool,
}

impl AllowFlags {
    pub(crate) fn allow(&self) -> Allow {
        let mut allow = Allow::default();
        allow.create_namespace = self.create_namespace;
        allow.adopt = self.adopt;
        allow.recreate = self.recreate;
        allow.delete_data = self.delete_data;
        allow.downgrade_crds = self.downgrade_crds;
        allow.no_hooks = self.no_hooks;
        allow.keep_objects = self.keep_objects;
        allow
    }

    pub(crate) fn apply_to(&self, mut intent: Intent) -> Intent {
        (intent.allow, intent.adopt_from) = (self.allow(), self.adopt_from.clone());
        intent
    }
}

#[derive(Args)]
pub(crate) struct LockFlag {
    /// How long the release's lock outlives this process, should it die
    #[arg(long, default_value = "15s", env = "PKG_LOCK_DURATION", value_parser = duration, value_name = "DURATION")]
    lock_duration: Duration,
}

impl LockFlag {
    /// What every command that takes a release's lock starts from.
    pub(crate) fn options(&self) -> RunOptions {
        let mut options = RunOptions::default();
        options.lock_duration = self.lock_duration;
        options
    }
}

#[derive(Args)]
#[command(next_help_heading = "The run")]
pub(crate) struct RunFlags {
    /// Do not ask before changing anything
    #[arg(short, long)]
    pub(crate) yes: bool,
    /// Show the plan, checked by the server, and stop
    #[arg(long, num_args = 0..=1, require_equals = true, default_missing_value = "server", value_parser = ["server", "client"], hide_possible_values = true, value_name = "HOW")]
    pub(crate) dry_run: Option<String>,
    /// How long to wait for the package to be fetched, again for the lock, for each hook, and for the objects
    #[arg(long, default_value = "5m", value_parser = duration, value_name = "DURATION")]
    timeout: Duration,
    /// Do not wait for objects to be ready
    #[arg(long, conflicts_with_all = ["wait", "rollback_on_failure"])]
    no_wait: bool,
    /// Start a chart's `post-` hooks only once the objects are ready, as Helm does with this flag
    #[arg(long, alias = "wait-for-jobs", overrides_with = "wait")]
    wait: bool,
    /// On failure, go back to the last good revision; if there is none, uninstall
    #[arg(long, alias = "atomic")]
    rollback_on_failure: bool,
    /// Do not print a chart's notes
    #[arg(long)]
    pub(crate) hide_notes: bool,
    /// How many revisions to keep; 0 keeps all
    #[arg(long, default_value_t = 10, value_name = "COUNT")]
    history_max: u16,
    #[arg(skip)]
    pub(crate) keep_history: bool,
    #[command(flatten)]
    lock: LockFlag,
    #[command(flatten)]
    pub(crate) allow: AllowFlags,
}

impl RunFlags {
    pub(crate) fn options(&self) -> RunOptions {
        let mut options = self.lock.options();
        options.timeout = self.timeout;
        options.wait = !self.no_wait;
        options.hooks_wait = self.wait;
        options.rollback_on_failure = self.rollback_on_failure;
        options.history = self.history_max.into();
        options.keep_history = self.keep_history;
        options
    }
}

/// A reference with Helm's `--version` folded in.
pub(crate) fn versioned(reference: String, version: Option<&str>) -> String {
    version.map_or(reference.clone(), |version| format!("{reference}@{version}"))
}

#[derive(Args)]
pub(crate) struct RepoFlag {
    /// The URL of a repository to take the package from, which need not be added
    #[arg(long, value_name = "URL")]
    repo: Option<String>,
}

impl RepoFlag {
    /// A reference with the repository folded in.
    pub(crate) fn place(&self, package: String) -> Result<String, pkg_core::Error> {
        match &self.repo {
            Some(url) => pkg_core::Repo::reference(url, &package),
            None => Ok(package),
        }
    }
}

/// `[NAME] PACKAGE`, as Helm takes them.
#[derive(Args)]
pub(crate) struct Named {
    /// A package (name@1.2, oci://host/name@1.2, ./directory, ./name.tgz), after the release's name if you like
    #[arg(value_name = "PACKAGE", num_args = 1..=2, required = true)]
    words: Vec<String>,
    /// The release's name [default: the package's]
    #[arg(long)]
    name: Option<String>,
    /// The version or range, in place of @RANGE
    #[arg(long, value_name = "RANGE")]
    version: Option<String>,
    #[command(flatten)]
    repo: RepoFlag,
}

impl Named {
    /// The package, and the release's name if one is given.
    pub(crate) fn split(mut self) -> Result<(String, Option<String>), pkg_core::Error> {
        // ytt's `-v a=1` arrives here as --verbose and a package.
        let is_path = |path: &str| !path.contains(['/', '@', ':']) && !path.starts_with('.');
        if let Some((path, _)) = self.words.iter().filter_map(|word| word.split_once('=')).find(|it| is_path(it.0)) {
            let error = Diagnostic::error(format!("`{path}=…` is neither a package nor a release's name"));
            return Err(error.hint(format!("to set a value, write `--set {path}=…`")).into());
        }
        let package = self.repo.place(versioned(self.words.pop().unwrap_or_default(), self.version.as_deref()))?;
        match (self.words.pop(), self.name) {
            (Some(first), Some(flag)) if first != flag => {
                Err(Diagnostic::error(format!("the release is named both `{first}` and `{flag}`")).into())
            }
            (first, flag) => Ok((package, first.or(flag))),
        }
    }
}
