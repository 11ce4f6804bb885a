//! The operations on releases.

use std::path::Path;

use pkg_report::Result;

use crate::*;

impl Pkg {
    forward! { pkg_release, |pkg| &pkg.connector;
        /// The chain that made a field of `object`, which is `KIND/NAME`; without a field, each of its fields.
        /// `subject` is a package, or the name of a release, which is rendered again as it was recorded and as `inputs`
        /// amend it.
        fn explain(subject: &str, object: &str, field: Option<&str>, inputs: &Inputs, options: &ExplainOptions)
            -> Result<Explanation>;
        /// Which layer gives the value at `path`, and which fields it reaches.
        fn explain_value(subject: &str, path: &str, inputs: &Inputs, options: &ExplainOptions) -> Result<Explanation>;
    }

    forward! { pkg_release, |pkg| &pkg.connector.session().await?;
        /// Tells what [`Pkg::adopt`] would do. It writes nothing, and takes no lock.
        fn preview_adoption(name: &str, options: &RunOptions) -> Result<Adoption>;
        /// Takes over Helm's release of this name, or finishes doing so. `review` sees it first, and may decline.
        fn adopt(name: &str, options: &RunOptions, review: impl FnOnce(&Adoption) -> bool + Send)
            -> Result<Adoption>;
        /// Gives a release of a chart wholly to Helm, and returns its revision. Only the objects' metadata changes.
        /// `review` may decline.
        fn give_back(name: &str, options: &RunOptions, review: impl FnOnce() -> bool + Send) -> Result<u32>;
        /// The latest revision of each release.
        fn list(all_namespaces: bool) -> Result<Vec<RevisionInfo>>;
        /// As [`Pkg::list`], for the releases that the options ask for.
        fn list_with(options: &ListOptions) -> Result<Vec<RevisionInfo>>;
        /// As [`Pkg::list`], with each release's stack, and with the releases whose record cannot be read.
        fn list_records(all_namespaces: bool) -> Result<Vec<ListedRelease>>;
        /// The revisions that a release keeps, the oldest first.
        fn history(name: &str) -> Result<Vec<RevisionInfo>>;
        /// Whether there is a release of this name, or anything left of one whose uninstall was cut short.
        fn has_release(name: &str) -> Result<bool>;
        /// Whether a release of this name has kept data, which an uninstall with [`Allow::delete_data`](crate::Allow)
        /// finds.
        fn has_kept_data(name: &str) -> Result<bool>;
        /// One revision, by default the latest.
        fn revision(name: &str, revision: Option<u32>) -> Result<RevisionInfo>;
        /// What a chart's `NOTES.txt` gave for a revision, by default for the latest. Secret values are not hidden.
        fn notes(name: &str, revision: Option<u32>) -> Result<Option<String>>;
        /// A part of a revision, by default of the latest. Secret values are not hidden.
        fn get(name: &str, revision: Option<u32>, part: Part) -> Result<Documents>;
        /// How the revision `to`, by default the latest, differs from `from`. No live object takes part.
        fn compare_revisions(name: &str, from: u32, to: Option<u32>, show_secrets: bool) -> Result<Comparison>;
        /// Walks from `KIND/NAME` through its owners to what produced it.
        fn who(object: &str) -> Result<Owner>;
        /// The resource by which the controller manages a release, if there is one that this user may read.
        fn managed(name: &str) -> Result<Option<Managed>>;
        /// All such resources, also those whose release is not installed yet.
        fn list_managed(all_namespaces: bool) -> Result<Vec<Managed>>;
        /// Has the controller fetch and apply a release now, and waits until it has. If its status shows a pending
        /// diff, that very diff is applied, or nothing.
        fn sync(name: &str, options: &RunOptions) -> Result<Managed>;
        /// As [`Pkg::sync`], but it approves only the diff of `shown`, and nothing if that has none. The controller
        /// needs no approval for a resource that is not manual.
        fn sync_shown(shown: &Managed, options: &RunOptions) -> Result<Managed>;
        /// Has the controller look at the source of a manual `Release` now, approves nothing, and waits for what is then
        /// pending. Any other resource is only read, and so is one that has failed or is being worked on.
        fn refresh(name: &str, options: &RunOptions) -> Result<Managed>;
        /// Has the controller leave a release alone, so that it can be changed from elsewhere.
        fn suspend(name: &str) -> Result<Managed>;
        /// Hands a suspended release back to the controller. It does not wait.
        fn resume(name: &str) -> Result<Managed>;
        /// A monitor that is not yet started.
        fn monitor(all_namespaces: bool) -> Result<Monitor>;
        /// What the package of the latest revision has to say to its user, without secret values.
        fn masked_notes(name: &str) -> Result<Option<String>>;
        /// Plans a run. It writes nothing, and takes no lock.
        fn diff(intent: &Intent) -> Result<Plan>;
        /// Plans an upgrade from what the release's record says, even if a `Release` resource says otherwise.
        fn diff_recorded(name: &str) -> Result<Plan>;
        /// Whether the cluster lets the namespace's records be read now. It sends one small request, once.
        fn ping() -> Result<()>;
        /// How a release is doing. It succeeds whenever it can report, healthy or not.
        fn status(name: &str) -> Result<Status>;
    }

    /// Plans a run and carries it out. `review` sees the plan first, also one that has problems, and may decline it.
    pub async fn deploy(
        &self,
        intent: &Intent,
        options: &RunOptions,
        mut review: impl FnMut(&Plan) -> bool + Send,
    ) -> Result<Outcome> {
        pkg_release::deploy(&self.connector.session().await?, intent, options, &mut review).await
    }

    forward! { pkg_release, |pkg| &pkg.connector.fetcher;
        /// One intent for each request in a file of `Release`, `PackageInstall` or `App` documents. `-` is standard
        /// input.
        fn read_requests(path: &Path) -> Result<Vec<Intent>>;
    }

    /// Runs a release's test hooks, and returns how many there were.
    pub async fn test(&self, name: &str, options: &RunOptions) -> Result<usize> {
        pkg_release::run_tests(&self.connector.session().await?, name, options, None).await
    }

    /// As [`Pkg::test`], with the logs of the tests that are Pods, whether they pass or not.
    pub async fn test_with_logs(&self, name: &str, options: &RunOptions) -> (Result<usize>, Vec<TestLog>) {
        let mut logs = Vec::new();
        let run =
            async { pkg_release::run_tests(&self.connector.session().await?, name, options, Some(&mut logs)).await };
        (run.await, logs)
    }

    /// The API server's address.
    pub async fn server(&self) -> Result<String> {
        Ok(self.connector.session().await?.cluster.server().to_owned())
    }
}
