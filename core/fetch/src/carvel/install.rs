//! From a PackageInstall to the App that kapp-controller would make of it.

use pkg_bundle::Selector;
use pkg_document::{Diagnostic, Node, Sources};
use pkg_report::PackageVersion;
use pkg_resource::ObjectId;
use pkg_spec::RepoKind;
use pkg_spec::carvel::{Carvel, EXTENSION, kind, name, shape};
use pkg_versions::Version;
use serde_json::json;

use super::Installed;
use super::app::App;
use super::listing::carvel_repository;
use super::listing::{Listing, Selection, rank};
use super::store::Store;
use crate::repos::store::read_repos;
use crate::{Fetched, Fetcher};

/// The annotation that names the repository of a PackageInstall's Package, so that no source need be added.
const REPOSITORY: &str = "packaging.pkg/repository";
const DOWNGRADABLE: &str = "packaging.carvel.dev/downgradable";
const ANY_KUBERNETES: &str = "packaging.carvel.dev/ignore-kubernetes-version-selection";

/// `detached` are Secrets that the request is about to lose.
pub(super) async fn fetch_carvel(
    fetcher: &Fetcher,
    sources: &Sources,
    carvel: &mut Carvel,
    detached: &[String],
    (release, deployed): Installed<'_>,
    may_downgrade: bool,
) -> Result<Fetched, Diagnostic> {
    let namespace = release.namespace.as_str();
    let is_app = kind(&carvel.document) == "App";
    let mut warnings = Vec::new();
    shape::check(&carvel.document, if is_app { &shape::APP } else { &shape::INSTALL }, &mut warnings)?;
    let app = if is_app {
        let (document, info) = (&carvel.document, PackageVersion::default());
        let info = PackageVersion { name: name(document).to_owned(), ..info };
        let (spec, metadata) = (document["spec"].clone(), document["metadata"].clone());
        App { spec, metadata, info, value_secrets: Vec::new(), is_users_own: true }
    } else {
        let listing = find_packages(fetcher, sources, carvel, namespace).await?;
        let mut install = carvel.clone();
        detached.iter().for_each(|secret| _ = install.detach(secret));
        let annotations = &install.document["metadata"]["annotations"];
        let kubernetes = match annotations.get(ANY_KUBERNETES) {
            Some(_) => None,
            None => Some(fetcher.cluster.version().await?),
        };
        let mut app = choose(&listing, &install.document["spec"]["packageRef"], kubernetes.as_deref(), &mut warnings)?;
        if !may_downgrade && annotations.get(DOWNGRADABLE).is_none() {
            refuse_downgrade(&app.info, deployed)?;
        }
        if fetcher.is_confined() {
            // A repository's other versions would make a revision whenever they change.
            carvel.companions.retain(|package| package["spec"]["version"].text() == app.info.version);
        }
        app.is_users_own =
            !fetcher.is_confined() && carvel.companions.iter().any(|document| kind(document) == "Package");
        app.extend(&install.document, &mut warnings)?;
        app
    };
    fetcher.warn(&warnings, sources);
    let fetched = app.fetch(sources, &Store { fetcher, namespace, companions: &carvel.companions }).await;
    let mut fetched = fetched.map_err(|error| error.context(carvel.reference()))?;
    fetched.reference = carvel.reference();
    Ok(fetched)
}

/// A Package of a repository, as `source/refName@range` names it.
pub(crate) async fn fetch_carvel_package(
    fetcher: &Fetcher,
    sources: &Sources,
    url: &str,
    ref_name: &str,
    selector: &Selector,
) -> Result<Fetched, Diagnostic> {
    let constraints = match selector {
        Selector::Stable => "",
        Selector::Range(range) => range.as_str(),
        _ => return Err(Diagnostic::error(format!("`{ref_name}` has only versions")).hint("write one after `@`")),
    };
    let wanted = Node::from(json!({"refName": ref_name, "versionSelection": {"constraints": constraints}}));
    let mut warnings = Vec::new();
    let mut app = choose(&carvel_repository(fetcher, sources, url).await?, &wanted, None, &mut warnings)?;
    fetcher.warn(&warnings, sources);
    // The rest is the publisher's domain, and too much for a release's name.
    app.info.name.truncate(ref_name.find('.').unwrap_or(ref_name.len()));
    let namespace = fetcher.cluster.namespace();
    app.fetch(sources, &Store { fetcher, namespace: &namespace, companions: &[] }).await
}

/// The first place that has the Package: the file, a repository that the file names, the cluster, an added source.
async fn find_packages(
    fetcher: &Fetcher,
    sources: &Sources,
    carvel: &mut Carvel,
    namespace: &str,
) -> Result<Listing, Diagnostic> {
    let ref_name = carvel.document["spec"]["packageRef"]["refName"].text().to_owned();
    let place = if fetcher.is_confined() { "the cluster" } else { "the request's file" };
    let own = Listing { place: place.into(), documents: carvel.companions.clone() };
    if own.has(&ref_name) {
        return Ok(own);
    }
    if let Some(url) = carvel.document["metadata"]["annotations"][REPOSITORY].as_str() {
        return carvel_repository(fetcher, sources, url).await;
    }
    if fetcher.is_confined() {
        let error = Diagnostic::error(format!("there is no Package `{ref_name}` in this namespace or the global one"));
        return Err(error.hint("add a PackageRepository that has it"));
    }
    for repository in carvel.companions.iter().filter(|document| kind(document) == "PackageRepository") {
        let listing = carvel_repository(fetcher, sources, &repository_url(repository)?).await?;
        if listing.has(&ref_name) {
            return Ok(listing);
        }
    }
    let all = ObjectId::new("data.packaging.carvel.dev", "Package", namespace, "");
    let list = fetcher.cluster.read("data.packaging.carvel.dev/v1alpha1", &all).await?.unwrap_or_default();
    let served = Listing { place: "the cluster".into(), documents: list["items"].items().to_vec() };
    if served.has(&ref_name) {
        return Ok(served);
    }
    for repo in read_repos(&fetcher.settings, sources)?.into_iter().filter(|repo| repo.kind == RepoKind::Carvel) {
        let listing = carvel_repository(fetcher, sources, &repo.url).await?;
        if listing.has(&ref_name) {
            carvel.document.set(&["metadata", "annotations", REPOSITORY], repo.url);
            return Ok(listing);
        }
    }
    Err(Diagnostic::error(format!("there is no Package `{ref_name}` in the file, the cluster or an added source"))
        .hint("add its repository with `pkg repo add NAME oci://HOST/PATH:TAG`"))
}

fn repository_url(repository: &Node) -> Result<String, Diagnostic> {
    let fetch = &repository["spec"]["fetch"];
    let only = |step: &str, key: &str| fetch[step][key].as_str().filter(|_| fetch[step].fields().count() == 1);
    let image = only("imgpkgBundle", "image").or(only("image", "url")).ok_or_else(|| {
        Diagnostic::error(format!("the `fetch` of the PackageRepository `{}` is not supported", name(repository)))
            .hint("give only `imgpkgBundle.image` or `image.url`; for a login, use `pkg login`")
    })?;
    super::fetch::image_reference(image).map(|(repository, selector)| format!("{repository}{selector}"))
}

/// The App of the highest version that a `packageRef` admits, and that runs on this version of Kubernetes.
fn choose(
    listing: &Listing,
    wanted: &Node,
    kubernetes: Option<&str>,
    warnings: &mut Vec<Diagnostic>,
) -> Result<App, Diagnostic> {
    let ref_name = wanted["refName"].text();
    let (versions, selection) = (listing.versions(ref_name)?, Selection::read(&wanted["versionSelection"])?);
    let kubernetes = kubernetes.and_then(|text| Version::of_kubernetes(text).ok());
    let mut unfit = None;
    for (version, package) in versions.iter().rev().filter(|(version, _)| selection.admits(version)) {
        let needs = &package["spec"]["kubernetesVersionSelection"];
        if let Some(kubernetes) = &kubernetes
            && !Selection::read(needs)?.admits(kubernetes)
        {
            let needs = needs["constraints"].text();
            unfit.get_or_insert(format!("{ref_name} {version} needs Kubernetes `{needs}`, and this is {kubernetes}"));
            continue;
        }
        shape::check(package, &shape::PACKAGE, warnings)?;
        let info =
            PackageVersion { name: ref_name.to_owned(), version: version.original().to_owned(), digest: String::new() };
        let spec = package["spec"]["template"]["spec"].clone();
        return Ok(App { spec, metadata: Node::empty_map(), info, value_secrets: Vec::new(), is_users_own: false });
    }
    Err(match unfit {
        Some(message) => {
            Diagnostic::error(message).hint(format!("to install it anyway, annotate with {ANY_KUBERNETES}"))
        }
        None => selection.no_match(ref_name, versions.iter().rev().map(|(version, _)| version)),
    })
}

fn refuse_downgrade(next: &PackageVersion, deployed: Option<&PackageVersion>) -> Result<(), Diagnostic> {
    let Some(last) = deployed else { return Ok(()) };
    match (Version::parse(&last.version), Version::parse(&next.version)) {
        (Ok(old), Ok(new)) if last.name == next.name && rank(&new) < rank(&old) => {
            let error = Diagnostic::error(format!("{} would go down from {old} to {new}", next.name));
            Err(error.hint(format!("to allow that, annotate the PackageInstall with {DOWNGRADABLE}")))
        }
        _ => Ok(()),
    }
}

impl App {
    /// Adds a PackageInstall's values, and what its annotations attach.
    fn extend(&mut self, install: &Node, warnings: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        self.metadata = install["metadata"].clone();
        if let Some(namespace) = install["spec"]["defaultNamespace"].as_str() {
            self.spec.set(&["defaultNamespace"], namespace);
        }
        let annotations = install["metadata"]["annotations"].fields();
        let mut extensions: Vec<(&str, &Node)> =
            annotations.filter_map(|(key, value)| Some((key.strip_prefix(EXTENSION)?, value))).collect();
        // As text, so that `.10` comes before `.2`.
        extensions.sort_by_key(|(key, _)| *key);
        for (key, value) in &extensions {
            if let Some(why) = self.apply_extension(key, value)? {
                warnings.push(Diagnostic::warning(format!("the annotation {EXTENSION}{key} has no effect: {why}")));
            }
        }
        let as_overlays = extensions.iter().any(|(key, _)| *key == "ytt-data-values-overlays");
        let takes_values = |step: &Node| ["ytt", "helmTemplate"].into_iter().find(|tool| !step[*tool].is_null());
        let tool = self.spec["template"].items().iter().find_map(takes_values);
        for entry in install["spec"]["values"].items() {
            let secret = entry["secretRef"]["name"].text();
            self.value_secrets.push(secret.to_owned());
            match tool {
                Some("ytt") if as_overlays => _ = self.attach("ytt", &["inline", "pathsFrom"], secret),
                Some(tool) => _ = self.attach(tool, &["valuesFrom"], secret),
                None => warnings.push(Diagnostic::warning(format!("no template step takes the values in `{secret}`"))),
            }
        }
        Ok(())
    }

    /// Returns why it does nothing, if so.
    fn apply_extension(&mut self, key: &str, value: &Node) -> Result<Option<&'static str>, Diagnostic> {
        const NO_HELM: &str = "the package has no helmTemplate step";
        if key == "ytt-data-values-overlays" {
            return Ok(None);
        }
        let text = value.as_str().filter(|text| !text.is_empty());
        let text =
            text.ok_or_else(|| Diagnostic::error(format!("the annotation {EXTENSION}{key} must hold a name")))?;
        let fetch_step =
            key.strip_prefix("fetch-").and_then(|rest| rest.strip_suffix("-secret-name")?.parse::<usize>().ok());
        let (is_done, why) = match (key.split_once('.').map_or(key, |(stem, _)| stem), fetch_step) {
            ("ytt-paths-from-secret-name", _) => {
                (self.attach("ytt", &["inline", "pathsFrom"], text), "the package has no ytt step")
            }
            ("helm-template-values-from-secret-name", _) => {
                (self.attach("helmTemplate", &["valuesFrom"], text), NO_HELM)
            }
            ("helm-template-name" | "helm-template-namespace", _) if !key.contains('.') => {
                let field = key.trim_start_matches("helm-template-");
                (self.first_step("helmTemplate").map(|step| step.set(&[field], text)).is_some(), NO_HELM)
            }
            (_, Some(index)) => (self.set_login(index, text), "the package has no such fetch step that takes a login"),
            _ => (false, "kapp-controller does not know it either"),
        };
        Ok((!is_done).then_some(why))
    }

    fn first_step(&mut self, tool: &str) -> Option<&mut Node> {
        let steps = self.spec.get_mut("template")?.as_seq_mut()?;
        steps.iter_mut().find_map(|step| step.get_mut(tool).filter(|step| !step.is_null()))
    }

    /// Adds a Secret to a list in the first step of a tool. Returns whether there is such a step.
    fn attach(&mut self, tool: &str, list: &[&str], secret: &str) -> bool {
        let Some(step) = self.first_step(tool) else { return false };
        let mut entries = list.iter().fold(&*step, |node, key| &node[*key]).items().to_vec();
        entries.push(json!({"secretRef": {"name": secret}}).into());
        step.set(list, entries);
        true
    }

    fn set_login(&mut self, index: usize, secret: &str) -> bool {
        let steps = self.spec.get_mut("fetch").and_then(Node::as_seq_mut);
        let Some(step) = steps.and_then(|steps| steps.get_mut(index)) else { return false };
        let holders: [&[&str]; 4] = [&["image"], &["imgpkgBundle"], &["http"], &["helmChart", "repository"]];
        let Some(holder) = holders.into_iter().find(|holder| !step[holder[0]].is_null()) else { return false };
        step.set(&[holder, &["secretRef", "name"][..]].concat(), secret);
        true
    }
}
