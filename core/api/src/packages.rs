//! The operations on packages, which need no cluster.

use std::path::{Path, PathBuf};

use pkg_report::Result;

use crate::*;

impl Pkg {
    forward! { pkg_fetch, |pkg| &pkg.connector.fetcher;
        /// Checks a source and its login, which is a user's name and a password, and adds it to the config file. A
        /// chart repository also keeps the [`Config`](crate::Config)'s certificates and `pass_credentials`. Only
        /// `replace` gives a name to another source. Returns whether the file changed.
        fn add_repo(repo: &Repo, login: Option<(&str, &str)>, replace: bool) -> Result<bool>;
        /// Fetches a source's list of packages anew, and returns how long it is. A registry has no such list.
        fn update_repo(name: &str) -> Result<Option<usize>>;
        /// The packages that have every word in their name, description or keywords; matches in the name come first.
        /// `source/words` looks in one source. A source that cannot be read is a warning, unless none can be.
        fn search(query: &str) -> Result<Vec<Found>>;
    }

    forward! { pkg_pipeline, |pkg| &pkg.connector.fetcher;
        /// Renders two variants of a package, or two packages, and tells how their objects differ. It asks the cluster
        /// only for the Secrets that the inputs name.
        fn compare(package: &str, inputs: &Inputs, options: &CompareOptions) -> Result<Comparison>;
        /// The YAML of [`Pkg::render`], with a comment on each field that says where it came from.
        fn render_with_origins(package: &str, inputs: &Inputs, options: &RenderOptions) -> Result<String>;
        /// As [`Pkg::render`], into one file below `directory` for each file that makes objects. Returns their paths.
        fn render_into(directory: &Path, package: &str, inputs: &Inputs, options: &RenderOptions)
            -> Result<Vec<PathBuf>>;
        /// Renders a package. It asks the cluster only for the Secrets that the inputs name.
        fn render(package: &str, inputs: &Inputs, options: &RenderOptions) -> Result<Documents>;
    }

    forward! { pkg_author, |pkg| &pkg.connector.fetcher;
        /// Makes the lock files of the package in `directory` anew, and returns those that changed.
        fn update_lock(directory: &Path) -> Result<Vec<PathBuf>>;
        /// Writes a package's archive to `output`: a file, or a directory to put `NAME-VERSION.tgz` in.
        fn build(directory: &Path, naming: &Naming, output: &Path) -> Result<Built>;
        /// Publishes a directory or an archive in the default registry. Only `force` replaces a version with other
        /// content.
        fn push(directory: &Path, naming: &Naming, force: bool) -> Result<Pushed>;
        /// Copies a package in a registry, or a `.tar` file, to a registry or a `.tar` file. It keeps its name, tag and
        /// digest. Only `force` replaces a file, or a version with other content.
        fn copy(source: &str, destination: &str, force: bool) -> Result<Copied>;
        /// Checks a login against a registry and stores it as Docker does. With a path after the host, it is for that
        /// path alone. Returns the file or helper that has it.
        fn login(registry: &str, username: &str, password: &str) -> Result<String>;
        /// Returns whether there was a login.
        fn logout(registry: &str) -> Result<bool>;
        /// A package's versions, the highest first. A range in the reference narrows them.
        fn versions(package: &str) -> Result<Vec<String>>;
        /// The packages that can be listed: those of added sources, and of a default registry that is a directory.
        fn known_packages() -> Vec<String>;
        /// Fetches a package and describes it, without rendering it.
        fn show(package: &str) -> Result<PackageDetails>;
        /// The text of the first of these files that a package has. Case does not count.
        fn package_file(package: &str, names: &[&str]) -> Result<String>;
        /// Each value of a package, with its type, default and description.
        fn values(package: &str) -> Result<Vec<Value>>;
        /// Writes a package's files to a directory, which must be absent or empty. The default is the package's name.
        fn pull(package: &str, directory: Option<&Path>) -> Result<(PackageVersion, PathBuf)>;
        /// Checks each directory, archive or file of objects with every profile, or with the one that `inputs` name. A
        /// package that does not render is a finding, not an error. Only Secrets that the inputs name need a cluster.
        fn lint(paths: &[PathBuf], inputs: &Inputs, options: &LintOptions) -> Result<Lint>;
        /// The package's `values.schema.json`, or else a schema inferred from its ytt schema, defaults and comments.
        fn values_schema(package: &str) -> Result<serde_json::Value>;
        /// Signs a package in a registry with cosign's private key, and stores the signature beside it.
        fn sign(package: &str, key: &Path, password: &str, format: SignatureFormat) -> Result<Signed>;
        /// Checks a package's signature, and its content against what was signed.
        fn verify(package: &str, verifier: &Verifier) -> Result<Verified>;
    }

    /// The added sources, in the order in which they were added.
    pub fn repos(&self) -> Result<Vec<Repo>> {
        pkg_fetch::repos(&self.connector.fetcher)
    }

    /// Forgets sources, and the passwords of those that are chart repositories. Releases from them are not affected.
    pub fn remove_repos(&self, names: &[String]) -> Result<()> {
        pkg_fetch::remove_repos(&self.connector.fetcher, names)
    }

    /// What the cache holds.
    pub fn cache_usage(&self) -> CacheUsage {
        self.connector.fetcher.client.cache_usage()
    }

    /// Empties the cache, and returns the bytes that this has freed. Releases are not affected.
    pub fn clear_cache(&self) -> Result<u64> {
        Ok(self.connector.fetcher.client.clear_cache()?)
    }

    /// Writes a small package that is named after `directory`, which must be absent or empty. Returns the name.
    pub fn init(&self, directory: &Path) -> Result<String> {
        pkg_author::init(directory)
    }

    /// Formats each file, and the YAML files of each package's directory, but for Helm's templates. Returns those that
    /// change. It writes nothing if `check` is set, or if any file cannot be formatted.
    pub fn format(&self, paths: &[PathBuf], check: bool) -> Result<Vec<PathBuf>> {
        pkg_author::format(paths, check)
    }

    /// Writes `index.yaml` for the packaged charts in `directory` and one level below. Their URLs begin with `url`, or
    /// are relative. It also lists the other versions of the index `merge`, if that exists.
    pub fn index_repo(&self, directory: &Path, url: Option<&str>, merge: Option<&Path>) -> Result<Indexed> {
        pkg_author::index_repo(&self.connector.fetcher, directory, url, merge)
    }

    /// The JSON Schema of `package.yaml`.
    pub fn manifest_schema(&self) -> serde_json::Value {
        pkg_author::manifest_schema()
    }
}
