//! Fetches the chart of a helmfile's release.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pkg_author::Verifier;
use pkg_bundle::{ClientCertificate, GitSource, Login, Reference, Selector};
use pkg_document::{Diagnostic, FileSet, Sources};
use pkg_fetch::{Fetched, Fetcher, Home, Locking, complete, fetch, fetch_to_render, locate};
use pkg_helmfile::{Chart, Dependency, Machine, Repository, add_dependency, load_chart};
use pkg_report::{Located, PackageVersion, Result};
use pkg_spec::Repo;

#[derive(Debug)]
pub(crate) struct ChartSource {
    pub(crate) chart: Chart,
    pub(crate) dependencies: Vec<Dependency>,
    /// Present if the chart's provenance must be checked.
    pub(crate) keyring: Option<PathBuf>,
}

impl ChartSource {
    /// With `to_render`, the result need not be fit to store.
    pub(crate) async fn fetch(&self, fetcher: &Fetcher, sources: &Arc<Sources>, to_render: bool) -> Result<Fetched> {
        let fetched = fetch_chart(fetcher, sources, &self.chart, to_render).await.located(sources)?;
        if let Some(keyring) = &self.keyring {
            let (fetcher, reference) = locate_chart(fetcher, &self.chart)?;
            let verified =
                pkg_author::verify(&fetcher, &reference.to_string(), &Verifier::Keyring(keyring.clone())).await?;
            if verified.digest != fetched.info.digest {
                return Err(Diagnostic::error(format!("`{reference}` changed while its signature was checked")).into());
            }
        }
        if self.dependencies.is_empty() {
            return Ok(fetched);
        }
        let mut files = fetched.package.files().clone();
        for Dependency { chart, alias } in &self.dependencies {
            let subchart = fetch_chart(fetcher, sources, chart, false).await.located(sources)?;
            add_dependency(sources, &mut files, subchart.package.files(), alias.as_deref()).located(sources)?;
        }
        // No source has this chart any more, so it is stored with the release as one from disk is.
        let extended = of_files(sources, files, Path::new(".")).located(sources)?;
        Ok(Fetched { reference: fetched.reference, ..extended })
    }
}

async fn fetch_chart(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    chart: &Chart,
    to_render: bool,
) -> Result<Fetched, Diagnostic> {
    let (fetcher, reference) = &locate_chart(fetcher, chart)?;
    match chart {
        Chart::Directory(directory) => {
            let files = load_chart(directory, &Machine::new(fetcher.keys()), sources)?;
            let completed = complete(fetcher, sources, files, Home::Disk(directory.clone()), Locking::Follow).await?;
            of_files(sources, completed.files, directory)
        }
        Chart::Manifests(files) => of_files(sources, files.clone(), Path::new(files.label())),
        _ if to_render => fetch_to_render(fetcher, sources, reference).await,
        _ => fetch(fetcher, sources, reference).await,
    }
}

fn of_files(sources: &Sources, files: FileSet, path: &Path) -> Result<Fetched, Diagnostic> {
    Fetched::new(sources, files, PackageVersion::default(), "chart", &on_disk(path))
}

fn on_disk(path: &Path) -> Reference {
    Reference::Path(if path.starts_with("..") || path.starts_with(".") {
        path.to_owned()
    } else {
        Path::new(".").join(path)
    })
}

/// The chart's reference, and a fetcher with the login and the certificates that its repository has in the helmfile.
pub fn locate_chart(fetcher: &Fetcher, chart: &Chart) -> Result<(Fetcher, Reference), Diagnostic> {
    let versioned = |mut reference: Reference, version: &Option<String>, devel: bool| {
        let range = version.as_deref().or(devel.then_some(">=0.0.0-0"));
        if let Some((selector, range)) = reference.selector_mut().filter(|it| **it == Selector::Stable).zip(range) {
            *selector = Selector::parse(range)?;
        }
        Ok::<_, Diagnostic>(reference)
    };
    Ok(match chart {
        Chart::Directory(path) | Chart::Archive(path) => (fetcher.clone(), on_disk(path)),
        Chart::Manifests(files) => (fetcher.clone(), on_disk(Path::new(files.label()))),
        Chart::Kustomization(path) => {
            let settings = pkg_fetch::Settings { allow_outside_files: true, ..(*fetcher.settings).clone() };
            (Fetcher { settings: settings.into(), ..fetcher.clone() }, on_disk(path))
        }
        Chart::Repository { repository, name, version, devel } => {
            let source = Repo::checked("source", &repository.url, None)?.prefix();
            let reference = Reference::parse(&format!("{source}/{name}"))?;
            (with_access(fetcher, repository)?, versioned(reference, version, *devel)?)
        }
        Chart::Oci { reference, version, devel, repository } => {
            let fetcher = repository.as_ref().map_or(Ok(fetcher.clone()), |it| with_access(fetcher, it))?;
            (fetcher, versioned(Reference::parse(reference)?, version, *devel)?)
        }
        Chart::Undeclared { repository, name, version, devel } => {
            let reference = locate(fetcher, &format!("{repository}/{name}"));
            let reference = reference.map_err(|error| error.hint("or list it in the helmfile's `repositories`"))?;
            (fetcher.clone(), versioned(reference, version, *devel)?)
        }
        Chart::Url(url) => (fetcher.clone(), Reference::parse(url)?),
        Chart::Git { url, directory, reference } => {
            (fetcher.clone(), Reference::Git(GitSource::new(&GitSource::url_of(url), directory, reference.as_deref())?))
        }
    })
}

fn with_access(fetcher: &Fetcher, repository: &Repository) -> Result<Fetcher, Diagnostic> {
    let Repository { name, url, login, pass_credentials, ca_file, cert_file, key_file, skip_tls_verify, plain_http } =
        repository.clone();
    if skip_tls_verify {
        let error = Diagnostic::error(format!("`skipTLSVerify` of the repository `{name}` is not supported"));
        return Err(error.hint("give its certificate as `caFile`"));
    }
    let (mut client, mut settings) = (fetcher.client.settings().clone(), (*fetcher.settings).clone());
    client.ca_files.extend(ca_file);
    client.client_certificate = ClientCertificate::of(cert_file, key_file).or(client.client_certificate);
    client.plain_http |= plain_http;
    settings.pass_credentials |= pass_credentials;
    match (login, url.strip_prefix("oci://")) {
        (Some(login), Some(place)) => {
            client.logins.insert(0, (place.to_owned(), Login::password(login.username, login.password)))
        }
        (login, _) => settings.chart_login = login.map(|login| (login.username, login.password)),
    }
    Ok(Fetcher { settings: settings.into(), ..fetcher.with_client(client) })
}
