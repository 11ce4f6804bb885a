//! The resources that are followed, and the terms on which each is reconciled.

use std::time::Duration;

use kube::api::{ApiResource, DynamicObject, GroupVersionKind};
use pkg_core::control::{self, Manager, SYNC_REQUEST, SyncRequest};
use pkg_core::{Allow, Error};
use serde::{Deserialize, Serialize};

use crate::release::{Drift, Mode, OnDelete, Spec};

const FIVE_MINUTES: Duration = Duration::from_secs(300);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) enum Kind {
    Release,
    PackageInstall,
    App,
    PackageRepository,
    Package,
    PackageMetadata,
}

impl Kind {
    pub(crate) fn resource(self) -> ApiResource {
        let (group, version, plural) = match self {
            Self::Release => (Manager::Release.group(), "v1", "releases"),
            Self::PackageInstall => (Manager::PackageInstall.group(), "v1alpha1", "packageinstalls"),
            Self::App => (Manager::App.group(), "v1alpha1", "apps"),
            Self::PackageRepository => ("packaging.carvel.dev", "v1alpha1", "packagerepositories"),
            Self::Package => ("data.packaging.carvel.dev", "v1alpha1", "packages"),
            Self::PackageMetadata => ("data.packaging.carvel.dev", "v1alpha1", "packagemetadatas"),
        };
        ApiResource::from_gvk_with_plural(&GroupVersionKind::gvk(group, version, &format!("{self:?}")), plural)
    }

    /// `None` for a kind that stands for no release.
    pub(crate) fn manager(self) -> Option<Manager> {
        match self {
            Self::Release => Some(Manager::Release),
            Self::PackageInstall => Some(Manager::PackageInstall),
            Self::App => Some(Manager::App),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub(crate) struct Key {
    pub(crate) kind: Kind,
    pub(crate) namespace: String,
    pub(crate) name: String,
}

impl Key {
    pub(crate) fn new(kind: Kind, namespace: &str, name: &str) -> Self {
        Self { kind, namespace: namespace.to_owned(), name: name.to_owned() }
    }

    pub(crate) fn of(kind: Kind, object: &DynamicObject) -> Self {
        let metadata = &object.metadata;
        Self::new(kind, metadata.namespace.as_deref().unwrap_or_default(), metadata.name.as_deref().unwrap_or_default())
    }
}

pub(crate) fn sync_request(object: &DynamicObject) -> Option<SyncRequest> {
    object.metadata.annotations.as_ref()?.get(SYNC_REQUEST).cloned().map(SyncRequest)
}

/// Whether the text can stand for an object in a request's path, and for nothing else there.
fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c))
}

/// All of a resource that says when and as whom, and not what.
#[derive(Default)]
pub(crate) struct Terms {
    pub(crate) account: Option<String>,
    pub(crate) interval: Duration,
    pub(crate) timeout: Duration,
    pub(crate) is_manual: bool,
    pub(crate) corrects_drift: bool,
    pub(crate) is_suspended: bool,
    /// Whether the release stays when the resource goes.
    pub(crate) is_kept: bool,
    pub(crate) dependencies: Vec<Key>,
    pub(crate) allow: Allow,
    pub(crate) secrets: Vec<String>,
    pub(crate) config_maps: Vec<String>,
    /// Why it cannot be deployed. The rest still serves to uninstall it.
    pub(crate) problem: Option<Error>,
}

impl Terms {
    pub(crate) fn of(key: &Key, object: &DynamicObject) -> Self {
        let mut terms = Self { interval: FIVE_MINUTES, timeout: FIVE_MINUTES, corrects_drift: true, ..Self::default() };
        match key.kind {
            Kind::Release => match Spec::deserialize(&object.data["spec"]) {
                Ok(spec) => terms.read(&key.namespace, spec),
                Err(error) => terms.problem = Some(control::error(format!("`spec` is invalid: {error}"), None)),
            },
            kind => crate::carvel::read_terms(&mut terms, kind, object),
        }
        terms.account.take_if(|account| account.is_empty());
        terms
    }

    fn read(&mut self, namespace: &str, spec: Spec) {
        self.account = spec.service_account_name;
        self.interval = self.duration("interval", spec.interval.as_deref(), FIVE_MINUTES);
        self.timeout = self.duration("timeout", spec.timeout.as_deref(), FIVE_MINUTES);
        self.is_manual = spec.sync == Some(Mode::Manual);
        self.corrects_drift = spec.drift.map_or(!self.is_manual, |drift| drift == Drift::Correct);
        self.is_suspended = spec.suspend == Some(true);
        self.is_kept = self.is_suspended || spec.on_delete == Some(OnDelete::Keep);
        for dependency in spec.depends_on.into_iter().flatten() {
            let key = Key::new(Kind::Release, dependency.namespace.as_deref().unwrap_or(namespace), &dependency.name);
            if let Some(text) = [&key.name, &key.namespace].into_iter().find(|text| !is_name(text)) {
                let hint = "give a Release's `name`, and its `namespace` if that is another";
                self.problem = Some(control::error(format!("{text:?} in `dependsOn` is not a name"), Some(hint)));
            }
            self.dependencies.push(key);
        }
        let allow = spec.allow.unwrap_or_default();
        self.allow.adopt = allow.adopt == Some(true);
        self.allow.recreate = allow.recreate == Some(true);
        self.allow.delete_data = allow.delete_data == Some(true);
        self.secrets.extend(spec.credentials_from.into_iter().flatten().map(|credentials| credentials.secret));
        let overlays = spec.overlays.into_iter().flatten().map(|overlay| overlay.attached);
        for attached in spec.values_from.into_iter().flatten().chain(overlays) {
            self.secrets.extend(attached.secret);
            self.config_maps.extend(attached.config_map);
        }
    }

    pub(crate) fn duration(&mut self, field: &str, text: Option<&str>, default: Duration) -> Duration {
        const RANGE: std::ops::RangeInclusive<Duration> = Duration::from_secs(1)..=Duration::from_secs(366 * 24 * 3600);
        let Some(text) = text else { return default };
        let parsed = text.parse::<jiff::SignedDuration>().ok().and_then(|duration| Duration::try_from(duration).ok());
        parsed.filter(|duration| RANGE.contains(duration)).unwrap_or_else(|| {
            let hint = "write it with its unit, such as 90s, 5m or 1h30m";
            self.problem = Some(control::error(
                format!("`{field}` must be between a second and a year, and is {text:?}"),
                Some(hint),
            ));
            default
        })
    }
}
