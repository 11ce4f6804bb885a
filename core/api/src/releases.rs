//! The operations on releases.

use std::path::Path;

use pkg_report::Result;

use crate::*;

impl Pkg {
    /// The chain that made a field of `object`, which is `KIND/NAME`; without a field, each of its fields. `subject`
    /// is a package, or the name of a release, which is rendered again as it was recorded and as `inputs` amend it.
    pub async fn explain(
        &self,
        subject: &str,
        object: &str,
        field: Option<&str>,
        inputs: &Inputs,
        options: &ExplainOptions,
    ) -> Result<Explanation> {
        pkg_release::explain(&self.connector, subject, object, field, inputs, options).await
    }

    /// Which layer gives the value at `path`, and which fields it reaches.
    pub async fn explain_value(
        &self,
        subject: &str,
        path: &str,
        inputs: &Inputs,
        options: &ExplainOptions,
    ) -> Result<Explanation> {
        pkg_release::explain_value(&self.connector, subject, path, inputs, options).await
    }

    /// Tells what [`Pkg::adopt`] would do. It writes nothing, and takes no lock.
    pub async fn preview_adoption(&self, name: &str, options: &RunOptions) -> Result<Adoption> {
        pkg_release::preview_adoption(&self.connector.session().await?, name, options).await
    }

    /// Takes over Helm's release of this name, or finishes doing so. `review` sees it first, and may decline.
    pub async fn adopt(
        &self,
        name: &str,
        options: &RunOptions,
        review: impl FnOnce(&Adoption) -> bool + Send,
    ) -> Result<Adoption> {
        pkg_release::adopt(&self.connector.session().await?, name, options, review).await
    }

    /// Gives a release of a chart wholly to Helm, and returns its revision. Only the objects' metadata changes.
    /// `review` may decline.
    pub async fn give_back(
        &self,
        name: &str,
        options: &RunOptions,
        review: impl FnOnce() -> bool + Send,
    ) -> Result<u32> {
        pkg_release::give_back(&self.connector.session().await?, name, options, review).await
    }

    /// Plans a run and carries it out. `review` sees the plan first, also one that has problems, and may decline it.
    pub async fn deploy(
        &self,
        intent: &Intent,
        options: &RunOptions,
        review: impl FnMut(&Plan) -> bool + Send,
    ) -> Result<Outcome> {
        pkg_release::deploy(&self.connector.session().await?, intent, options, review).await
    }

    /// Runs a release's test hooks, and returns how many there were.
    pub async fn test(&self, name: &str, options: &RunOptions) -> Result<usize> {
        pkg_release::test(&self.connector.session().await?, name, options).await
    }

    /// As [`Pkg::test`], with the logs of the tests that are Pods, whether they pass or not.
    pub async fn test_with_logs(&self, name: &str, options: &RunOptions) -> (Result<usize>, Vec<TestLog>) {
        match self.connector.session().await {
            Ok(session) => pkg_release::test_with_logs(&session, name, options).await,
            Err(error) => (Err(error.into()), Vec::new()),
        }
    }

    /// The latest revision of each release.
    pub async fn list(&self, all_namespaces: bool) -> Result<Vec<RevisionInfo>> {
        pkg_release::list(&self.connector.session().await?, all_namespaces).await
    }

    /// As [`Pkg::list`], for the releases that the options ask for.
    pub async fn list_with(&self, options: &ListOptions) -> Result<Vec<RevisionInfo>> {
        pkg_release::list_with(&self.connector.session().await?, options).await
    }

    /// The revisions that a release keeps, the oldest first.
    pub async fn history(&self, name: &str) -> Result<Vec<RevisionInfo>> {
        pkg_release::history(&self.connector.session().await?, name).await
    }

    /// Whether there is a release of this name, or anything left of one whose uninstall was cut short.
    pub async fn has_release(&self, name: &str) -> Result<bool> {
        pkg_release::has_release(&self.connector.session().await?, name).await
    }

    /// Whether a release of this name has kept data, which an uninstall with [`Allow::delete_data`](crate::Allow) finds.
    pub async fn has_kept_data(&self, name: &str) -> Result<bool> {
        pkg_release::has_kept_data(&self.connector.session().await?, name).await
    }

    /// One revision, by default the latest.
    pub async fn revision(&self, name: &str, revision: Option<u32>) -> Result<RevisionInfo> {
        pkg_release::revision(&self.connector.session().await?, name, revision).await
    }

    /// What a chart's `NOTES.txt` gave for a revision, by default for the latest. Secret values are not hidden.
    pub async fn notes(&self, name: &str, revision: Option<u32>) -> Result<Option<String>> {
        pkg_release::notes(&self.connector.session().await?, name, revision).await
    }

    /// A part of a revision, by default of the latest. Secret values are not hidden.
    pub async fn get(&self, name: &str, revision: Option<u32>, part: Part) -> Result<Documents> {
        pkg_release::get(&self.connector.session().await?, name, revision, part).await
    }

    /// Walks from `KIND/NAME` through its owners to what produced it.
    pub async fn who(&self, object: &str) -> Result<Owner> {
        pkg_release::who(&self.connector.session().await?, object).await
    }

    /// One intent for each request in a file of `Release`, `PackageInstall` or `App` documents. `-` is standard input.
    pub async fn read_requests(&self, path: &Path) -> Result<Vec<Intent>> {
        pkg_release::read_requests(&self.connector.fetcher, path).await
    }

    /// The resource by which the controller manages a release, if there is one that this user may read.
    pub async fn managed(&self, name: &str) -> Result<Option<Managed>> {
        pkg_release::managed(&self.connector.session().await?, name).await
    }

    /// All such resources, also those whose release is not installed yet.
    pub async fn list_managed(&self, all_namespaces: bool) -> Result<Vec<Managed>> {
        pkg_release::list_managed(&self.connector.session().await?, all_namespaces).await
    }

    /// Has the controller fetch and apply a release now, and waits until it has. If its status shows a pending diff,
    /// that very diff is applied, or nothing.
    pub async fn sync(&self, name: &str, options: &RunOptions) -> Result<Managed> {
        pkg_release::sync(&self.connector.session().await?, name, options).await
    }

    /// Has the controller leave a release alone, so that it can be changed from elsewhere.
    pub async fn suspend(&self, name: &str) -> Result<Managed> {
        pkg_release::suspend(&self.connector.session().await?, name).await
    }

    /// Hands a suspended release back to the controller. It does not wait.
    pub async fn resume(&self, name: &str) -> Result<Managed> {
        pkg_release::resume(&self.connector.session().await?, name).await
    }

    /// A monitor that is not yet started.
    pub async fn monitor(&self, all_namespaces: bool) -> Result<Monitor> {
        pkg_release::monitor(&self.connector.session().await?, all_namespaces).await
    }

    /// The API server's address.
    pub async fn server(&self) -> Result<String> {
        Ok(self.connector.session().await?.cluster.server().to_owned())
    }

    /// What the package of the latest revision has to say to its user, without secret values.
    pub async fn masked_notes(&self, name: &str) -> Result<Option<String>> {
        pkg_release::masked_notes(&self.connector.session().await?, name).await
    }

    /// Plans a run. It writes nothing, and takes no lock.
    pub async fn diff(&self, intent: &Intent) -> Result<Plan> {
        pkg_release::diff(&self.connector.session().await?, intent).await
    }

    /// It succeeds whenever it can report, healthy or not.
    pub async fn status(&self, name: &str) -> Result<Status> {
        pkg_release::status(&self.connector.session().await?, name).await
    }
}
