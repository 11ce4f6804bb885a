//! The files of `core/tree` that read Flux's and Argo CD's objects, with stand-ins for the two modules that fetch.

#[path = "../../../core/tree/src/argo/mod.rs"]
pub(crate) mod argo;
#[path = "../../../core/tree/src/envsubst.rs"]
pub(crate) mod envsubst;
#[path = "../../../core/tree/src/fields.rs"]
pub(crate) mod fields;
#[path = "../../../core/tree/src/files.rs"]
pub(crate) mod files;
#[path = "../../../core/tree/src/flux/mod.rs"]
pub(crate) mod flux;
#[path = "../../../core/tree/src/index.rs"]
pub(crate) mod index;
#[path = "../../../core/tree/src/job.rs"]
pub(crate) mod job;
#[path = "../../../core/tree/src/kustomize.rs"]
pub(crate) mod kustomize;

use std::sync::Arc;

use pkg_document::Diagnostic;

use crate::go_templates::Offline;

pub(crate) type Result<T, E = Diagnostic> = std::result::Result<T, E>;

pub(crate) const DEFAULT_KUBE_VERSION: &str = "1.34.0";

impl Offline {
    #[allow(clippy::self_named_constructors, reason = "it stands for `Host::offline`")]
    pub(crate) fn offline() -> Arc<Self> {
        Arc::new(Self)
    }
}

/// Every Git URL stands for the input's own files, and nothing else can be fetched.
pub(crate) mod repository {
    use pkg_document::{Diagnostic, FileSet, Sources};
    use pkg_render::RemoteBase;
    use pkg_sops::Keys;

    use super::Result;
    use super::files::Place;

    #[derive(Default)]
    pub(crate) struct Options {
        pub(crate) kube_version: Option<String>,
        pub(crate) api_versions: Vec<String>,
    }

    pub(crate) struct Repository {
        pub(crate) options: Options,
        pub(crate) sources: Sources,
    }

    impl Repository {
        pub(crate) fn settings(&self) -> &Self {
            self
        }

        pub(crate) fn keys(&self) -> Keys {
            Keys::default()
        }

        pub(crate) fn given_directory(&self, _: &Place, _: &str) -> Option<Place> {
            None
        }

        pub(crate) fn git_source(&self, root: &Place, _: &str, _: Option<&str>, _: Option<&str>) -> Result<Place> {
            Ok(root.clone())
        }

        pub(crate) fn network_for(&self, _: &RemoteBase) -> Network {
            Network
        }
    }

    pub(crate) struct Network;

    impl Network {
        pub(crate) fn fetch(&self, _: &RemoteBase) -> Result<(FileSet, String)> {
            Err(Diagnostic::error("nothing is fetched"))
        }

        pub(crate) fn fetch_more(&self, _: &RemoteBase, _: &str, _: bool) -> Result<Option<FileSet>> {
            Ok(None)
        }
    }
}

/// A repository's chart is the directory of its name, or else `chart`.
pub(crate) mod packages {
    use pkg_render::Package;

    use super::Result;
    use super::files::Place;
    use super::job::Job;

    pub(crate) fn package_at(job: &Job, place: &Place) -> Result<Package> {
        Package::open(job.sources(), place.load()?)
    }

    pub(crate) fn chart(job: &Job, _: &str, name: Option<&str>, _: Option<&str>) -> Result<Package> {
        package_at(job, &job.root.join(name.unwrap_or("chart")))
    }
}
