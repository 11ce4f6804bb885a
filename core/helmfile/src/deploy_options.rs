//! How a release is to be deployed: its own fields over `helmDefaults`.

use std::path::PathBuf;
use std::time::Duration;

use pkg_document::{Diagnostic, Node};

use crate::merge::{either, is_empty};
use crate::reader::Reader;
use crate::state::State;
use crate::text::given;
use crate::{Result, paths};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeployOptions {
    /// `None` if the helmfile does not say, and then helmfile does not wait.
    pub wait: Option<bool>,
    pub timeout: Option<Duration>,
    /// `atomic` or `rollbackOnFailure`.
    pub atomic: bool,
    /// On unless the helmfile turns it off.
    pub create_namespace: bool,
    pub skip_crds: bool,
    pub skip_schema_validation: bool,
    /// `disableValidation`, `disableValidationOnInstall` or `disableOpenAPIValidation`.
    pub disable_validation: bool,
    pub take_ownership: bool,
    /// 0 keeps every revision.
    pub history_max: Option<u32>,
    /// One that is made of a secret is dropped, because a release's history shows it.
    pub description: Option<String>,
    /// Whether the chart's provenance must be checked.
    pub verify: bool,
    pub keyring: Option<PathBuf>,
    /// For a render without a cluster. A version from the command line comes first.
    pub kube_version: Option<String>,
    /// Added to the built-in ones in a render without a cluster.
    pub api_versions: Vec<String>,
}

/// Keys that would change what is deployed, each with what to do instead.
const REFUSED: [(&str, &str); 4] = [
    ("reuseValues", "list all the release's values in the helmfile"),
    ("enableDNS", "pass the address as a value"),
    ("adopt", "take the objects over with --adopt"),
    ("forceGoGetter", "give the chart as a path, a URL or REPOSITORY/NAME"),
];

/// Keys that only tune how Helm, its plugins or kubedog go about their work.
const WITHOUT_EFFECT: &str = "force recreatePods cleanupOnFail forceConflicts updateStrategy waitRetries cascade \
    serverSide deleteWait deleteTimeout syncReleaseLabels suppressDiff suppressOutputLineRegex diffArgs unitTests \
    disableAutoDetectedKubeVersionForDiff trackMode trackTimeout trackLogs trackFailedLogs trackFailOnError trackKinds \
    skipKinds trackResources kubedogQPS kubedogBurst helmStuckGrace helmBinary kustomizeBinary llm";

/// Helm's flags that `args` may hold, and the keys that they stand for.
const FLAGS: [(&str, &str); 12] = [
    ("--wait", "wait"),
    ("--wait-for-jobs", "waitForJobs"),
    ("--atomic", "atomic"),
    ("--create-namespace", "createNamespace"),
    ("--skip-crds", "skipCRDs"),
    ("--skip-schema-validation", "skipSchemaValidation"),
    ("--take-ownership", "takeOwnership"),
    ("--rollback-on-failure", "rollbackOnFailure"),
    ("--force", "force"),
    ("--force-conflicts", "forceConflicts"),
    ("--cleanup-on-fail", "cleanupOnFail"),
    ("--recreate-pods", "recreatePods"),
];

/// Helm's flags that only change what it prints, or that ask for what pkg always does.
const IDLE_FLAGS: [&str; 5] = ["--debug", "--hide-notes", "--install", "--reset-values", "--dependency-update"];

pub(crate) fn read(reader: &Reader, state: &State, release: &Node) -> Result<DeployOptions> {
    let helmfile = &state.spec;
    let defaults = with_arguments(&helmfile["helmDefaults"])?;
    let field = |key: &str| release.get(key).unwrap_or(&defaults[key]);
    let is_on = |key: &str| field(key).as_bool() == Some(true);

    if let Some((key, instead)) = REFUSED.iter().find(|(key, _)| !is_empty(field(key))) {
        return Err(Diagnostic::error(format!("`{key}` is not supported")).at(field(key).origin).hint(*instead));
    }
    for key in WITHOUT_EFFECT.split(' ') {
        let node = either(field(key), &helmfile[key]);
        if !is_empty(node) {
            reader.warn(
                Diagnostic::warning(format!("`{key}` has no effect, because pkg does not run Helm")).at(node.origin),
            );
        }
    }
    if field("waitForJobs").as_bool() == Some(false) && field("wait").as_bool() != Some(false) {
        let warning =
            Diagnostic::warning("`waitForJobs: false` has no effect: a release is ready once its Jobs are done");
        reader.warn(warning.at(field("waitForJobs").origin).hint("`wait: false` waits for nothing"));
    }
    let api_versions = either(&release["apiVersions"], &helmfile["apiVersions"]).items();
    let seconds = field("timeout").as_i64().and_then(|seconds| u64::try_from(seconds).ok());
    Ok(DeployOptions {
        wait: field("wait").as_bool(),
        timeout: seconds.filter(|seconds| *seconds > 0).map(Duration::from_secs),
        atomic: is_on("atomic") || is_on("rollbackOnFailure"),
        create_namespace: field("createNamespace").as_bool() != Some(false),
        skip_crds: is_on("skipCRDs"),
        skip_schema_validation: is_on("skipSchemaValidation"),
        disable_validation: ["disableValidation", "disableValidationOnInstall", "disableOpenAPIValidation"]
            .into_iter()
            .any(is_on),
        take_ownership: is_on("takeOwnership"),
        history_max: field("historyMax").as_i64().and_then(|count| count.try_into().ok()),
        description: given(&release["description"]).filter(|_| !release["description"].origin.is_secret()),
        verify: is_on("verify"),
        keyring: given(field("keyring")).map(|path| paths::join(&state.directory, &path)),
        kube_version: given(either(&release["kubeVersion"], &helmfile["kubeVersion"])),
        api_versions: api_versions.iter().filter_map(given).collect(),
    })
}

/// `helmDefaults`, with the flags that it passes to Helm turned into keys.
fn with_arguments(defaults: &Node) -> Result<Node> {
    let mut result = defaults.clone();
    for list in ["args", "syncArgs", "templateArgs"] {
        let entries = defaults[list].items().iter();
        let mut words = entries.flat_map(|entry| entry.text().split_whitespace().map(|word| (word, entry.origin)));
        while let Some((word, origin)) = words.next() {
            let (flag, value) = word.split_once('=').map_or((word, None), |(flag, value)| (flag, Some(value)));
            let error = |problem: &str| {
                Diagnostic::error(format!("Helm's flag `{flag}` in `{list}` {problem}")).at(origin).without_excerpt()
            };
            if let Some((_, key)) = FLAGS.iter().find(|(known, _)| *known == flag) {
                result.set(&[key], Node::new(value != Some("false"), origin));
            } else if flag == "--timeout" {
                let seconds = value.or_else(|| Some(words.next()?.0)).and_then(seconds);
                result.set(&["timeout"], Node::new(seconds.ok_or_else(|| error("needs a time such as 5m"))?, origin));
            } else if !IDLE_FLAGS.contains(&flag) {
                let hint = "use the helmfile's own key for it, such as `kubeContext` or a release's `set`";
                return Err(error("is not supported").hint(hint));
            }
        }
    }
    Ok(result)
}

/// Reads a time such as `90s` or `1h30m`. A number alone is in seconds.
fn seconds(text: &str) -> Option<i64> {
    let part = |part: &str| {
        let unit = if part.ends_with('h') {
            3600
        } else if part.ends_with('m') {
            60
        } else {
            1
        };
        part.trim_end_matches(['h', 'm', 's']).parse::<u32>().ok().map(|count| i64::from(count) * unit)
    };
    text.split_inclusive(['h', 'm', 's']).try_fold(0i64, |sum, next| sum.checked_add(part(next)?))
}
