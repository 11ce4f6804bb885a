//! What is asked of a stack.

use std::path::PathBuf;
use std::time::Duration;

use pkg_plan::Allow;

/// Which releases a stack has, and what is to become of them.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct StackOptions {
    /// Files of `Release` documents, directories that hold some, and helmfiles. `-` is standard input.
    pub paths: Vec<PathBuf>,
    /// Marks the releases as the members of a stack of this name, so that a later run notices those that have left.
    pub name: Option<String>,
    /// Uninstalls the members that have left.
    pub prune: bool,
    /// Uninstalls the releases in place of applying them.
    pub uninstall: bool,
    /// A helmfile's environment.
    pub environment: Option<String>,
    /// Each is `K=V` or `K!=V`, with commas between those that must all hold. A release needs to match only one.
    pub selectors: Vec<String>,
    /// Also selects what the selected releases depend on.
    pub include_needs: bool,
    /// A helmfile's state values, each as `PATH=VALUE`.
    pub state_values: Vec<String>,
    /// Replaces the namespace of each of a helmfile's releases.
    pub namespace: Option<String>,
    /// Whether a helmfile's hooks, post-renderers and `exec` may run.
    pub allow_exec: bool,
    /// What every release's plan may do. `adopt` also takes over the releases that Helm installed.
    pub allow: Allow,
    /// Releases outside the stack whose objects its releases may take over, each as `NAME` or `NAMESPACE/NAME`.
    pub adopt_from: Vec<String>,
    /// Makes the charts' generated values anew.
    pub regenerate: bool,
    /// Takes the place of each release's own timeout.
    pub timeout: Option<Duration>,
    /// Reads a file as `pkg apply -f` does. A `package` that is a path starts from the working directory if it is
    /// there, and if no document has `dependsOn`, each release waits for the one before it.
    pub as_list: bool,
}
