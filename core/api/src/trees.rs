//! The operations on a whole repository, which need no cluster.

use pkg_report::Result;

use crate::*;

impl Pkg {
    forward! { pkg_tree, |pkg| &pkg.connector.fetcher;
        /// Renders a path and all that it leads to. It fails on what it cannot follow.
        fn render_tree(tree: &TreeOptions) -> Result<Documents>;
        /// Compares the work tree with the Git ref `base`. What cannot be followed is listed, and the rest is compared.
        fn review(tree: &TreeOptions, base: &str, show_secrets: bool) -> Result<Review>;
        /// As [`Pkg::explain`], for an object of any release of a tree.
        fn explain_tree(tree: &TreeOptions, object: &str, field: Option<&str>, options: &ExplainOptions)
            -> Result<Explanation>;
        /// Checks each object of a tree, and what its releases say of each other.
        fn lint_tree(tree: &TreeOptions, options: &LintOptions) -> Result<Lint>;
    }

    /// The objects that the options' `only`, `no_hooks` and `skip_tests` leave.
    pub fn pick_objects(&self, documents: Documents, options: &RenderOptions) -> Result<Documents> {
        Ok(Documents(pkg_pipeline::pick_objects(documents.0, options)?))
    }
}
