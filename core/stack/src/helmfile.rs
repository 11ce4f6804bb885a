//! The members that a helmfile declares.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_fetch::Fetcher;
use pkg_helmfile::{Content, DeployOptions, Helmfile, Machine, Release};
use pkg_plan::{Allow, ReleaseId};
use pkg_release::Session;
use pkg_spec::{File, FromHelmfile, Request, Requested};
use pkg_worker::compute;

use crate::StackOptions;
use crate::charts::ChartSource;
use crate::member::{Declarations, Member, Settings};
use crate::packages::PackageSource;

/// A file that has none of these lists no release.
const KEYS: [&str; 3] = ["releases", "helmfiles", "bases"];

/// Whether the path is a helmfile, or a directory that holds one and is no package.
pub fn is_helmfile(path: &Path) -> bool {
    let heads = ["package.yaml", "package.yml", "Chart.yaml", "kustomization.yaml", "kustomization.yml"];
    if path.is_dir() {
        return pkg_helmfile::find(path).is_some() && !heads.iter().any(|name| path.join(name).exists());
    }
    let extension = path.extension().unwrap_or_default();
    if pkg_helmfile::find(path).is_some() || extension == "gotmpl" {
        return path.exists();
    }
    let is_yaml = (extension == "yaml" || extension == "yml") && !heads.iter().any(|name| path.ends_with(name));
    is_yaml && path.is_file() && File::read(path).is_ok_and(|file| lists_releases(&file.text))
}

fn lists_releases(text: &str) -> bool {
    if !KEYS.iter().any(|key| text.contains(key)) || text.contains("#@") {
        return false;
    }
    let documents = yaml::parse(&Sources::new().add("", text)).map(|parsed| parsed.documents);
    let has = |key: &str| match &documents {
        Ok(documents) => documents.iter().any(|document| document.get(key).is_some()),
        Err(_) => text.lines().any(|line| line.strip_prefix(key).is_some_and(|rest| rest.starts_with(':'))),
    };
    KEYS.into_iter().any(has) && !has("kind")
}

/// What a helmfile is read with. `command` is helmfile's name for what the run does.
pub fn helmfile_options(options: &StackOptions, command: &str) -> pkg_helmfile::Options {
    pkg_helmfile::Options {
        environment: options.environment.clone(),
        selectors: options.selectors.clone(),
        include_needs: options.include_needs,
        state_values: options.state_values.clone(),
        namespace: options.namespace.clone(),
        allow_exec: options.allow_exec,
        command: command.to_owned(),
        skip_content: matches!(command, "status" | "destroy"),
    }
}

pub(crate) async fn read_helmfile(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    path: &Path,
    options: &StackOptions,
    command: &str,
) -> Result<Helmfile, Diagnostic> {
    let options = helmfile_options(options, command);
    let (path, host, sources) =
        (pkg_helmfile::find(path).unwrap_or(path.into()), Machine::new(fetcher.keys()), sources.clone());
    compute(move || pkg_helmfile::read(&path, &options, &host, &sources)).await
}

/// Adds the releases that are meant for the session's cluster. `path` is the index of the helmfile among the paths.
pub(crate) fn declare(
    session: &Session,
    helmfile: Helmfile,
    path: usize,
    declarations: &mut Declarations,
) -> Result<(), Diagnostic> {
    declarations.warnings.extend(helmfile.warnings);
    declarations.hooks.extend(helmfile.hooks);
    let id_of =
        |id: &pkg_helmfile::ReleaseId| ReleaseId::new(&id.name, id.namespace.as_deref().unwrap_or(session.namespace()));
    let is_here = |id: &pkg_helmfile::ReleaseId| {
        id.kube_context.is_none() || id.kube_context.as_deref() == session.cluster.context()
    };
    for release in helmfile.releases {
        let at = |error: Diagnostic| error.or_at(release.origin).without_excerpt();
        let depends_on = release.needs.iter().filter(|id| is_here(id)).filter_map(|id| id_of(id).ok()).collect();
        if release.selected && is_here(&release.id) {
            let member = Member::new(id_of(&release.id).map_err(at)?, release.origin, depends_on);
            declarations.members.push(with_content(member, release, path));
            continue;
        }
        if release.selected {
            declarations.warnings.push(for_other_context(session, &release).map_err(at)?);
        }
        // Another context may be another name for this cluster, so such a release is never taken for one that has left.
        let depends_on =
            if release.enabled && release.installed && is_here(&release.id) { depends_on } else { Vec::new() };
        declarations.unselected.extend(id_of(&release.id).ok().map(|id| (id, depends_on)));
    }
    Ok(())
}

/// A user who has named a context means only its releases, and gets a warning. Anyone else may be on the wrong cluster.
fn for_other_context(session: &Session, release: &Release) -> Result<Diagnostic, Diagnostic> {
    let (name, context) = (&release.id.name, release.id.kube_context.as_deref().unwrap_or_default());
    if session.is_context_given {
        let warning = Diagnostic::warning(format!("`{name}` is left out, because it is for the context `{context}`"));
        return Ok(warning.at(release.origin).without_excerpt());
    }
    let here = session.cluster.context().map_or("another cluster".into(), |here| format!("`{here}`"));
    Err(Diagnostic::error(format!("the `kubeContext` of `{name}` is `{context}`, and this run is on {here}"))
        .hint("name a context with --context: the run then takes the releases for it, and those that name none"))
}

fn with_content(member: Member, release: Release, path: usize) -> Member {
    let options = &release.options;
    let mut allow = Allow::default();
    (allow.adopt, allow.create_namespace) = (options.take_ownership, options.create_namespace);
    let settings = Settings {
        allow,
        timeout: options.timeout,
        wait: options.wait,
        rollback_on_failure: options.atomic,
        history: options.history_max.map(|count| count as usize),
        description: options.description.clone(),
        allows_unknown_kinds: options.disable_validation,
    };
    let (request, package) = release.content.map(|content| request_of(content, options)).unzip();
    let requested = release.installed.then(|| Requested {
        name: member.id.name.clone(),
        namespace: Some(member.id.namespace.clone()),
        origin: release.origin,
        labels: Node::default(),
        request: request.unwrap_or_default(),
        policy: Default::default(),
    });
    Member { requested, package, stage: (path, release.file_order), settings, hooks: release.hooks, ..member }
}

pub(crate) fn request_of(content: Content, options: &DeployOptions) -> (Request, PackageSource) {
    let Content { chart, dependencies, values, settings, mut secrets, patches, post_renderer: program } = content;
    secrets.extend(values.iter().flat_map(|file| file.secrets.iter().cloned()));
    let post_renderer = program.as_ref().map(|program| program.program().to_owned());
    let own = FromHelmfile { patches, post_renderer, program, secrets };
    let request = Request {
        values_files: values.into_iter().map(|file| File::inline(file.name, file.text.to_string())).collect(),
        settings,
        skip_crds: options.skip_crds,
        skip_schema_validation: options.skip_schema_validation,
        helmfile: (own != FromHelmfile::default()).then(|| own.into()),
        ..Request::default()
    };
    let keyring = options.verify.then(|| options.keyring.clone().unwrap_or_else(helms_keyring));
    (request, PackageSource::Chart(ChartSource { chart, dependencies, keyring }.into()))
}

fn helms_keyring() -> PathBuf {
    let home = std::env::var_os("GNUPGHOME").map(PathBuf::from);
    home.unwrap_or_else(|| std::env::home_dir().unwrap_or_default().join(".gnupg")).join("pubring.gpg")
}
