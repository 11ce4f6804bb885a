//! The fetch steps of an App, and the images of a bundle that was copied to another registry.

use pkg_bundle::{Artifact, ChartRepository, Client, Digest, GitSource, Registry, Repository, Selector};
use pkg_document::{Diagnostic, FileSet, Node, Sources, yaml};
use pkg_render::carvel::{LOCK, relative_path};
use pkg_spec::bundle_reference;

use super::listing::{Selection, rank};
use super::store::Store;
use crate::repos::access::chart_repository;

/// Files, and the digest or commit that stands for them.
type Content = (FileSet, String);

impl Store<'_> {
    pub(super) async fn fetch(
        &self,
        sources: &Sources,
        step: &Node,
        may_read_disk: bool,
    ) -> Result<(Vec<FileSet>, String), Diagnostic> {
        let (tool, given) = step.fields().find(|(key, given)| *key != "path" && !given.is_null()).unwrap_or(("", step));
        let (files, digest) = match tool {
            "image" => self.image(sources, given["url"].text(), given, false).await?,
            "imgpkgBundle" => self.image(sources, given["image"].text(), given, true).await?,
            "http" => self.http(given).await?,
            "helmChart" => self.chart(given).await?,
            "git" => return self.git(given, may_read_disk).await.map(|(files, commit)| (vec![files], commit)),
            _ => {
                let sets = self.inline(given).await?.into_iter().map(|inline| inline.files).collect();
                return Ok((sets, Digest::of(given.to_json().as_bytes()).to_string()));
            }
        };
        let directory = relative_path(given["subPath"].text())?;
        let files = files.subdirectory(&directory);
        if files.is_empty() {
            return Err(Diagnostic::error(format!("{} holds no files", files.label())));
        }
        Ok((vec![files], digest))
    }

    /// The user's own logins serve, unless the step names a Secret that has one for the registry.
    async fn client_for(&self, repository: &Repository, step: &Node) -> Result<Client, Diagnostic> {
        let Repository::Server { host, .. } = repository else {
            return Err(Diagnostic::error(format!("{repository} is not in a registry")));
        };
        Ok(self.fetcher_for(step, host).await?.client)
    }

    async fn image(&self, sources: &Sources, image: &str, step: &Node, is_bundle: bool) -> Result<Content, Diagnostic> {
        let (repository, mut selector) = image_reference(image)?;
        let client = self.client_for(&repository, step).await?;
        if !step["tagSelection"].is_null() {
            let (selection, versions) =
                (Selection::read(&step["tagSelection"]["semver"])?, client.versions(&repository).await?);
            let highest =
                versions.iter().filter(|version| selection.admits(version)).max_by_key(|version| rank(version));
            let highest = highest.ok_or_else(|| selection.no_match(image, versions.iter()))?;
            selector = Selector::Tag(highest.original().replace('+', "_"));
        }
        let mut pulled = client.pull(&repository, &selector).await?;
        if is_bundle {
            if pulled.artifact != Artifact::Imgpkg && !pulled.files.contains(LOCK) {
                return Err(Diagnostic::error(format!("{image} is not an imgpkg bundle")).hint("fetch it with `image`"));
            }
            relocate(&client, sources, &repository, &mut pulled.files).await?;
        }
        Ok((pulled.files, pulled.digest.to_string()))
    }

    async fn http(&self, step: &Node) -> Result<Content, Diagnostic> {
        let url = step["url"].text();
        let digest = step["sha256"].as_str().filter(|hex| !hex.is_empty()).map(Digest::parse).transpose()?;
        let content = self.fetcher_for(step, url).await?.client.download(url, digest).await?;
        let name = url.split(['?', '#']).next().and_then(|place| place.rsplit('/').next()).unwrap_or_default();
        let digest = Digest::of(&content).to_string();
        if content.starts_with(b"\x1f\x8b") {
            return Ok((pkg_bundle::unpack(&content, name)?, digest));
        }
        if content.starts_with(b"PK\x03\x04") || name.ends_with(".tar") {
            let error = Diagnostic::error(format!("{name} is an archive of a form that is not supported"));
            return Err(error.hint("publish it as tar+gzip"));
        }
        if relative_path(name)?.is_empty() {
            return Err(Diagnostic::error("the URL must end in a file's name"));
        }
        let mut files = FileSet::new("");
        files.insert(name, content);
        Ok((files, digest))
    }

    async fn git(&self, step: &Node, may_read_disk: bool) -> Result<Content, Diagnostic> {
        let url = GitSource::url_of(step["url"].text());
        if url.starts_with("file:") && !may_read_disk {
            return Err(Diagnostic::error(
                "a Package from a repository or cluster cannot fetch from this machine's disk",
            ));
        }
        let reference = step["ref"].as_str().map(|name| name.strip_prefix("origin/").unwrap_or(name));
        let (directory, selection) = (step["subPath"].text(), &step["refSelection"]["semver"]);
        let source = match selection.is_null() {
            true => GitSource::new(&url, directory, reference)?,
            false => GitSource::in_range(&url, directory, selection["constraints"].as_str().unwrap_or("*"))?,
        };
        let client = self.fetcher_for(step, &url).await?.client.with_deadline();
        let (mut checkout, keeps_pointers) = (client.fetch_git_tree(&source).await?, step["lfsSkipSmudge"].as_bool());
        client.fetch_external(&mut checkout, |it| it.lfs_pointer().is_none() || keeps_pointers != Some(true)).await?;
        for external in &checkout.external {
            checkout.files.insert(external.path(), external.lfs_pointer().unwrap_or_default().as_bytes());
        }
        Ok((checkout.files, checkout.commit))
    }

    async fn chart(&self, step: &Node) -> Result<Content, Diagnostic> {
        let (name, holder) = (step["name"].text(), &step["repository"]);
        let version = step["version"].as_str().filter(|version| !version.is_empty());
        let (url, selector) = (holder["url"].text(), version.map(Selector::parse).transpose()?.unwrap_or_default());
        let chart = if url.starts_with("oci://") {
            let repository = Registry::parse(url)?.repository(name)?;
            self.client_for(&repository, holder).await?.pull(&repository, &selector).await?
        } else {
            let repository = match holder["secretRef"].is_null() {
                false => ChartRepository::new(url, None)?,
                true => chart_repository(self.fetcher, url)?,
            };
            self.fetcher_for(holder, url).await?.client.pull_chart(&repository, name, &selector).await?
        };
        Ok((chart.files, chart.digest.to_string()))
    }
}

/// Reads a reference as Docker does: without a host it is Docker Hub's, and without a tag it is `latest`.
pub fn image_reference(image: &str) -> Result<(Repository, Selector), Diagnostic> {
    let whole = match image.split_once('/') {
        Some((host, _)) if host.contains(['.', ':']) || host == "localhost" => image.to_owned(),
        Some(_) => format!("docker.io/{image}"),
        None => format!("docker.io/library/{image}"),
    };
    let (repository, selector) = bundle_reference(&format!("oci://{whole}"))?;
    Ok((repository, if selector == Selector::Stable { Selector::Tag("latest".into()) } else { selector }))
}

/// As `imgpkg pull` does, points the lock at the bundle's own repository if every image has been copied there.
pub(crate) async fn relocate(
    client: &Client,
    sources: &Sources,
    repository: &Repository,
    files: &mut FileSet,
) -> Result<(), Diagnostic> {
    let Repository::Server { host, path } = repository else { return Ok(()) };
    if !files.contains(LOCK) {
        return Ok(());
    }
    let mut lock = yaml::parse_one(&files.source(sources, LOCK)?)?;
    let mut images = lock["images"].items().to_vec();
    for entry in &mut images {
        // A faulty entry is reported when the lock is applied.
        let digest = entry["image"].text().split_once('@').and_then(|(_, digest)| Digest::parse(digest).ok());
        let Some(digest) = digest else { return Ok(()) };
        let moved = format!("{host}/{path}@{digest}");
        if moved != entry["image"].text() && !client.holds(repository, digest).await? {
            return Ok(());
        }
        entry.set(&["image"], moved);
    }
    if images != lock["images"].items() {
        lock.set(&["images"], images);
        files.insert(LOCK, yaml::emit(&lock).into_bytes());
    }
    Ok(())
}
