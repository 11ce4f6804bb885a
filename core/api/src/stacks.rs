//! The operations on stacks, which are many releases under one plan.

use std::path::Path;

use pkg_report::Result;

use crate::*;

impl Pkg {
    forward! { pkg_stack, |pkg| &pkg.connector;
        /// Plans a run of all the stack's releases. It writes nothing, and takes no lock.
        fn diff_stack(stack: &StackOptions) -> Result<StackPlan>;
        /// Plans a run and carries it out. `review` sees the plan first, also one that has problems, and may decline
        /// it. Once the run has begun there is an outcome, whose [`error`](StackOutcome::error) says what failed.
        fn deploy_stack(stack: &StackOptions, options: &RunOptions, review: impl FnOnce(&StackPlan) -> bool + Send)
            -> Result<StackOutcome>;
        /// How each release is doing. It succeeds whenever it can report, healthy or not.
        fn stack_status(stack: &StackOptions) -> Result<StackStatus>;
        /// The releases whose packages have newer versions. Packages on disk have none.
        fn outdated(stack: &StackOptions) -> Result<Vec<Outdated>>;
        /// Renders the releases of helmfiles, without a cluster. `inputs` lie over each release's own.
        fn render_helmfile(stack: &StackOptions, inputs: &Inputs, options: &RenderOptions) -> Result<Documents>;
    }

    /// Whether the path is a helmfile, or a directory that holds one and is no package.
    pub fn is_helmfile(&self, path: &Path) -> bool {
        pkg_stack::is_helmfile(path)
    }
}
