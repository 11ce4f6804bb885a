//! When and as whom a release is deployed, and what its plan may do. A `Release` and Carvel's resources all give this.

use std::time::Duration;

use pkg_document::{Diagnostic, Node};
use pkg_plan::Allow;

use crate::carvel::EXTENSION;
use crate::spec::{Dependency, Drift, OnDelete, OnFailure, Permissions, Spec, SyncMode, Webhook};

const FIVE_MINUTES: Duration = Duration::from_secs(300);

#[derive(Clone, Default)]
pub struct SyncPolicy {
    pub account: Option<String>,
    pub interval: Option<Duration>,
    pub timeout: Option<Duration>,
    pub is_manual: bool,
    pub corrects_drift: bool,
    pub is_suspended: bool,
    /// Whether the release stays when the resource goes.
    pub is_kept: bool,
    /// Whether a revision that fails is undone, and not tried again.
    pub rolls_back: bool,
    pub webhooks: Vec<Webhook>,
    pub dependencies: Vec<Dependency>,
    pub allow: Allow,
    /// The Secrets and ConfigMaps that it reads, whose changes are worth a reconcile.
    pub secrets: Vec<String>,
    pub config_maps: Vec<String>,
    /// Why it cannot be deployed. The rest still serves to uninstall it.
    pub problem: Option<Diagnostic>,
}

impl SyncPolicy {
    /// The policy of a `Release`, or of a PackageInstall, App or PackageRepository.
    pub fn of(kind: &str, resource: &Node) -> Self {
        let mut policy = Self { corrects_drift: true, ..Self::default() };
        match kind {
            "Release" => match resource["spec"].to_serde() {
                Ok(spec) => policy.read_release(spec),
                Err(error) => policy.problem = Some(Diagnostic::error(format!("`spec` is invalid: {error}"))),
            },
            _ => policy.read_carvel(kind, resource),
        }
        policy.account.take_if(|account| account.is_empty());
        policy
    }

    pub fn interval(&self) -> Duration {
        self.interval.unwrap_or(FIVE_MINUTES)
    }

    pub fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(FIVE_MINUTES)
    }

    fn read_release(&mut self, spec: Spec) {
        self.account = spec.service_account_name;
        self.interval = self.duration("interval", spec.interval.as_deref());
        self.timeout = self.duration("timeout", spec.timeout.as_deref());
        self.is_manual = spec.sync == Some(SyncMode::Manual);
        self.corrects_drift = spec.drift.map_or(!self.is_manual, |drift| drift == Drift::Correct);
        self.is_suspended = spec.suspend == Some(true);
        self.is_kept = self.is_suspended || spec.on_delete == Some(OnDelete::Keep);
        self.rolls_back = spec.on_failure == Some(OnFailure::Rollback);
        self.webhooks = spec.notify.unwrap_or_default();
        // A URL that was put there by mistake is secret, so the message does not quote it.
        if self.webhooks.extract_if(.., |webhook| !is_name(&webhook.secret)).count() > 0 {
            let error = Diagnostic::error("an entry of `notify` does not name a Secret");
            self.problem = Some(error.hint("name a Secret of the Release's namespace, whose key `url` has the URL"));
        }
        self.secrets.extend(self.webhooks.iter().map(|webhook| webhook.secret.clone()));
        self.secrets.extend(spec.sops_keys_from.into_iter().flatten().map(|keys| keys.secret));
        self.dependencies = spec.depends_on.unwrap_or_default();
        if let Some(text) =
            self.dependencies.iter().flat_map(|it| it.namespace.iter().chain([&it.name])).find(|it| !is_name(it))
        {
            let error = Diagnostic::error(format!("{text:?} in `dependsOn` is not a name"));
            self.problem = Some(error.hint("give a Release's `name`, and its `namespace` if that is another"));
        }
        let Permissions { adopt, recreate, delete_data } = spec.allow.unwrap_or_default();
        [self.allow.adopt, self.allow.recreate, self.allow.delete_data] =
            [adopt, recreate, delete_data].map(|flag| flag == Some(true));
        self.secrets.extend(spec.credentials_from.into_iter().flatten().map(|credentials| credentials.secret));
        for input in spec.values_from.into_iter().chain(spec.overlays).flatten() {
            self.secrets.extend(input.secret);
            self.config_maps.extend(input.config_map);
        }
    }

    fn read_carvel(&mut self, kind: &str, resource: &Node) {
        let (spec, annotations) = (&resource["spec"], &resource["metadata"]["annotations"]);
        let account = match kind {
            // It has no field for the service account that reads its Secret.
            "PackageRepository" => annotations["packaging.pkg/service-account"].as_str().or(Some("default")),
            _ => spec["serviceAccountName"].as_str(),
        };
        self.account = account.map(str::to_owned);
        // These are kapp-controller's defaults, and it too takes a period of zero for none.
        let period = self.duration("syncPeriod", spec["syncPeriod"].as_str().filter(|it| *it != "0s"));
        self.interval = period.or(Some(Duration::from_secs(if kind == "App" { 30 } else { 600 })));
        let is_set = |flag: &str| spec[flag].as_bool() == Some(true);
        self.is_suspended = is_set("paused") || is_set("canceled");
        self.is_kept = self.is_suspended || is_set("noopDelete");
        // kapp takes over what exists, and what it deployed itself must pass to us.
        self.allow.adopt = true;
        self.collect_inputs(spec);
        let attaches = |key: &str| key.starts_with(EXTENSION) && key.contains("-secret-name");
        self.secrets.extend(annotations.fields().filter(|(key, _)| attaches(key)).map(|(_, it)| it.text().to_owned()));
    }

    fn collect_inputs(&mut self, node: &Node) {
        self.secrets.extend(node["secretRef"]["name"].as_str().map(str::to_owned));
        self.config_maps.extend(node["configMapRef"]["name"].as_str().map(str::to_owned));
        node.fields().map(|(_, child)| child).chain(node.items()).for_each(|child| self.collect_inputs(child));
    }

    fn duration(&mut self, field: &str, text: Option<&str>) -> Option<Duration> {
        let parsed = text?.parse::<jiff::SignedDuration>().ok().and_then(|duration| Duration::try_from(duration).ok());
        let duration = parsed.filter(|duration| (1..=366 * 24 * 3600).contains(&duration.as_secs()));
        if duration.is_none() {
            let error = Diagnostic::error(format!("`{field}` must be between a second and a year, and is {:?}", text?));
            self.problem = Some(error.hint("write it with its unit, such as 90s, 5m or 1h30m"));
        }
        duration
    }
}

/// Whether the text can stand for an object in a request's path, and for nothing else there.
pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
}
