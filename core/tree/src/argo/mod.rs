//! What Argo CD would apply.

mod application;
mod application_set;
mod generators;
mod kustomize;
mod template;

use pkg_document::Node;

pub(crate) use application::application;
pub(crate) use application_set::application_set;

use crate::Result;
use crate::fields::given;
use crate::files::Place;
use crate::job::Job;

/// The files of a Git repository, at a revision as Argo CD writes one.
fn git_source(job: &Job, url: &Node, revision: &Node) -> Result<Place> {
    let revision = given(revision).filter(|revision| *revision != "HEAD");
    let range = revision.filter(|revision| revision.contains(['*', '>', '<', '^', '~']));
    job.repository.git_source(&job.root, url.text(), revision, range)
}
