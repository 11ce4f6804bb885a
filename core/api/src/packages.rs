//! The operations on packages, which need no cluster.

use std::path::{Path, PathBuf};

use pkg_report::Result;

use crate::*;

impl Pkg {
    /// The added sources, in the order in which they were added.
    pub fn repos(&self) -> Result<Vec<Repo>> {
        pkg_fetch::repos(&self.connector.fetcher)
    }

    /// Checks a source and its login, which is a user's name and a password, and adds it to the config file.
    /// A chart repository also keeps the [`Config`](crate::Config)'s certificates and `pass_credentials`.
    /// Only `replace` gives a name to another source. Returns whether the file changed.
    pub async fn add_repo(&self, repo: &Repo, login: Option<(&str, &str)>, replace: bool) -> Result<bool> {
        pkg_fetch::add_repo(&self.connector.fetcher, repo, login, replace).await
    }

    /// Forgets sources, and the passwords of those that are chart repositories. Releases from them are not affected.
    pub fn remove_repos(&self, names: &[String]) -> Result<()> {
        pkg_fetch::remove_repos(&self.connector.fetcher, names)
    }

    /// Fetches a source's list of packages anew, and returns how long it is. A registry has no such list.
    pub async fn update_repo(&self, name: &str) -> Result<Option<usize>> {
        pkg_fetch::update_repo(&self.connector.fetcher, name).await
    }

    /// The packages that have every word in their name, description or keywords; matches in the name come first.
    /// `source/words` looks in one source. A source that cannot be read is a warning, unless none can be.
    pub async fn search(&self, query: &str) -> Result<Vec<Found>> {
        pkg_fetch::search(&self.connector.fetcher, query).await
    }

    /// Renders two variants of a package, or two packages, and tells how their objects differ. It asks the cluster
    /// only for the Secrets that the inputs name.
    pub async fn compare(&self, package: &str, inputs: &Inputs, options: &CompareOptions) -> Result<Comparison> {
        pkg_pipeline::compare(&self.connector.fetcher, package, inputs, options).await
    }

    /// The YAML of [`Pkg::render`], with a comment on each field that says where it came from.
    pub async fn render_with_origins(&self, package: &str, inputs: &Inputs, options: &RenderOptions) -> Result<String> {
        pkg_pipeline::render_with_origins(&self.connector.fetcher, package, inputs, options).await
    }

    /// As [`Pkg::render`], into one file below `directory` for each file that makes objects. Returns their paths.
    pub async fn render_into(
        &self,
        directory: &Path,
        package: &str,
        inputs: &Inputs,
        options: &RenderOptions,
    ) -> Result<Vec<PathBuf>> {
        pkg_pipeline::render_into(&self.connector.fetcher, directory, package, inputs, options).await
    }

    /// Renders a package. It asks the cluster only for the Secrets that the inputs name.
    pub async fn render(&self, package: &str, inputs: &Inputs, options: &RenderOptions) -> Result<Documents> {
        pkg_pipeline::render(&self.connector.fetcher, package, inputs, options).await
    }

    /// Writes a small package that is named after `directory`, which must be absent or empty. Returns the name.
    pub fn init(&self, directory: &Path) -> Result<String> {
        pkg_author::init(directory)
    }

    /// Makes the lock files of the package in `directory` anew, and returns those that changed.
    pub async fn update_lock(&self, directory: &Path) -> Result<Vec<PathBuf>> {
        pkg_author::update_lock(&self.connector.fetcher, directory).await
    }

    /// Writes a package's archive to `output`: a file, or a directory to put `NAME-VERSION.tgz` in.
    pub async fn build(&self, directory: &Path, naming: &Naming, output: &Path) -> Result<Built> {
        pkg_author::build(&self.connector.fetcher, directory, naming, output).await
    }

    /// Publishes a directory or an archive in the default registry. Only `force` replaces a version with other content.
    pub async fn push(&self, directory: &Path, naming: &Naming, force: bool) -> Result<Pushed> {
        pkg_author::push(&self.connector.fetcher, directory, naming, force).await
    }

    /// Copies a package in a registry, or a `.tar` file, to a registry or a `.tar` file. It keeps its name, tag and
    /// digest. Only `force` replaces a file, or a version with other content.
    pub async fn copy(&self, source: &str, destination: &str, force: bool) -> Result<Copied> {
        pkg_author::copy(&self.connector.fetcher, source, destination, force).await
    }

    /// Checks a login against a registry and stores it as Docker does. With a path after the host, it is for that path
    /// alone. Returns the file or helper that has it.
    pub async fn login(&self, registry: &str, username: &str, password: &str) -> Result<String> {
        pkg_author::login(&self.connector.fetcher, registry, username, password).await
    }

    /// Returns whether there was a login.
    pub async fn logout(&self, registry: &str) -> Result<bool> {
        pkg_author::logout(&self.connector.fetcher, registry).await
    }

    /// A package's versions, the highest first. A range in the reference narrows them.
    pub async fn versions(&self, package: &str) -> Result<Vec<String>> {
        pkg_author::versions(&self.connector.fetcher, package).await
    }

    /// The packages that can be listed: those of added sources, and of a default registry that is a directory.
    pub async fn known_packages(&self) -> Vec<String> {
        pkg_author::known_packages(&self.connector.fetcher).await
    }

    /// Fetches a package and describes it, without rendering it.
    pub async fn show(&self, package: &str) -> Result<PackageDetails> {
        pkg_author::show(&self.connector.fetcher, package).await
    }

    /// The text of the first of these files that a package has. Case does not count.
    pub async fn package_file(&self, package: &str, names: &[&str]) -> Result<String> {
        pkg_author::package_file(&self.connector.fetcher, package, names).await
    }

    /// Each value of a package, with its type, default and description.
    pub async fn values(&self, package: &str) -> Result<Vec<Value>> {
        pkg_author::values(&self.connector.fetcher, package).await
    }

    /// Writes a package's files to a directory, which must be absent or empty. The default is the package's name.
    pub async fn pull(&self, package: &str, directory: Option<&Path>) -> Result<(PackageVersion, PathBuf)> {
        pkg_author::pull(&self.connector.fetcher, package, directory).await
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

    /// Checks each directory, archive or file of objects with every profile, or with the one that `inputs` name. A
    /// package that does not render is a finding, not an error. Only Secrets that the inputs name need a cluster.
    pub async fn lint(&self, paths: &[PathBuf], inputs: &Inputs, options: &LintOptions) -> Result<Lint> {
        pkg_author::lint(&self.connector.fetcher, paths, inputs, options).await
    }

    /// The JSON Schema of `package.yaml`.
    pub fn manifest_schema(&self) -> serde_json::Value {
        pkg_author::manifest_schema()
    }

    /// The package's `values.schema.json`, or else a schema inferred from its ytt schema, defaults and comments.
    pub async fn values_schema(&self, package: &str) -> Result<serde_json::Value> {
        pkg_author::values_schema(&self.connector.fetcher, package).await
    }

    /// Signs a package in a registry with cosign's private key, and stores the signature beside it.
    pub async fn sign(&self, package: &str, key: &Path, password: &str, format: SignatureFormat) -> Result<Signed> {
        pkg_author::sign(&self.connector.fetcher, package, key, password, format).await
    }

    /// Checks a package's signature, and its content against what was signed.
    pub async fn verify(&self, package: &str, verifier: &Verifier) -> Result<Verified> {
        pkg_author::verify(&self.connector.fetcher, package, verifier).await
    }
}
