//! Reads a request from a `Release` document.

use std::path::Path;
use std::sync::LazyLock;

use pkg_document::{Diagnostic, Node, Source, Sources, yaml};
use pkg_render::HelmVersion;

use crate::carvel::kind;
use crate::carvel_file::{is_request, read_carvel_file, read_carvel_resource};
use crate::paths::tidy;
use crate::spec::{Input, Spec};
use crate::{CONFIG_MAP, File, Manager, PackageBase, Repo, Request, Requested, SyncPolicy, check_schema, schema_of};

pub(crate) const API_VERSION: &str = "packaging.pkg/v1";

/// The fields that only the controller acts on.
const CONTROLLER_FIELDS: [&str; 8] =
    ["serviceAccountName", "interval", "sync", "drift", "suspend", "onDelete", "onFailure", "notify"];

/// The requests in a file, in order.
pub fn read_file(
    source: &Source,
    sources: &Sources,
    base: PackageBase,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Requested>, Diagnostic> {
    let documents = parse_documents(source, warnings)?;
    if documents.is_empty() {
        return Err(Diagnostic::error(format!("{} holds no request", source.name())));
    }
    read_carvel_file(&documents, warnings, |document, warnings| read_in_file(document, source, sources, base, warnings))
}

/// The `Release` documents in a file that may hold anything else, such as values. A near miss is an error.
pub fn find_releases(
    source: &Source,
    sources: &Sources,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Requested>, Diagnostic> {
    let mut own_warnings = Vec::new();
    let documents = match parse_documents(source, &mut own_warnings) {
        Err(_) if !source.text().contains("packaging.pkg") && !source.text().contains("kind: Release") => Vec::new(),
        documents => documents?,
    };
    for request in documents.iter().filter(|document| is_request(document)) {
        let warning = Diagnostic::warning(format!("a directory's {} is passed over", kind(request)));
        warnings.push(warning.at(request.origin).without_excerpt().hint("name its file to apply it"));
    }
    let read = |document| read_in_file(document, source, sources, PackageBase::Document, warnings);
    let releases: Vec<_> = documents.iter().filter(|it| resembles_release(it)).map(read).collect::<Result<_, _>>()?;
    warnings.extend(own_warnings.into_iter().filter(|_| !releases.is_empty()));
    Ok(releases)
}

/// Whether at least two of its group, its kind and its `spec` look like a Release's, however its keys are cased. SOPS
/// hides the values and leaves the keys.
fn resembles_release(document: &Node) -> bool {
    let field = |name: &str| document.fields().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, node)| node);
    let text = |name: &str| field(name).map(|node| node.text().to_lowercase()).unwrap_or_default();
    let api_version = text("apiVersion");
    let group = api_version.split('/').next().unwrap_or_default();
    let signs = [
        group.split('.').any(|part| part == "pkg") && !group.contains("crossplane"),
        ["rel", "enc["].iter().any(|start| text("kind").starts_with(start)),
        field("spec").is_some_and(|spec| spec["package"].as_str().is_some()),
    ];
    signs.into_iter().filter(|sign| *sign).count() >= 2 || document.items().iter().any(resembles_release)
}

fn parse_documents(source: &Source, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Node>, Diagnostic> {
    let parsed = yaml::parse(source).map_err(Diagnostic::without_excerpt)?;
    warnings.extend(parsed.warnings.into_iter().map(Diagnostic::without_excerpt));
    Ok(pkg_resource::flatten_lists(parsed.documents))
}

fn read_in_file(
    document: &Node,
    source: &Source,
    sources: &Sources,
    base: PackageBase,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Requested, Diagnostic> {
    if document["sops"].get("mac").is_some() {
        let error =
            Diagnostic::error("a Release that is itself encrypted with SOPS is not supported").at(document.origin);
        return Err(error
            .without_excerpt()
            .hint("encrypt a file of values, and list it: `valuesFiles: [{path: FILE}]`"));
    }
    let (spec, directory) = (&document["spec"], Path::new(source.name()).parent().unwrap_or(Path::new("")));
    for key in CONTROLLER_FIELDS.into_iter().filter(|key| !spec[*key].is_null()) {
        let warning = Diagnostic::warning(format!("`{key}` has no effect on the command line"));
        warnings.push(warning.at(spec[key].origin));
    }
    let values = File::inline(source.name(), text_in_place(&spec["values"], sources));
    let mut requested = read_release(document, values, Some(directory))?;
    requested.policy.problem.take().map_or(Ok(()), |problem| Err(problem.at(document.origin).without_excerpt()))?;
    requested.request.package = base.resolve(&requested.request.package, directory);
    Ok(requested)
}

/// The request of a resource in a cluster. `packages` are those that a PackageInstall chooses from.
pub fn read_resource(manager: Manager, resource: &Node, packages: &[Node]) -> Result<Requested, Diagnostic> {
    let values = || File::inline("spec.values", yaml::emit(&resource["spec"]["values"]));
    let mut requested = match manager {
        Manager::Release => read_release(resource, values(), None)?,
        _ => read_carvel_resource(resource, packages)?,
    };
    requested.request.managed_by = Some(manager);
    Ok(requested)
}

/// `values` is the file that the field of that name becomes. Paths start from `directory`, if there is one.
fn read_release(document: &Node, values: File, directory: Option<&Path>) -> Result<Requested, Diagnostic> {
    static SCHEMA: LazyLock<serde_json::Value> = LazyLock::new(schema_of::<Spec>);
    let error = |node: &Node, message: &str| Diagnostic::error(message).at(node.origin).without_excerpt();
    let (api_version, kind) = (document["apiVersion"].text(), document["kind"].text());
    if (api_version, kind) != (API_VERSION, "Release") {
        let message = format!(
            "expected a Release of {API_VERSION}, a PackageInstall or an App, found `{kind}` of `{api_version}`"
        );
        return Err(
            error(document, &message).hint("to deploy plain objects, put them in a directory and use `pkg install`")
        );
    }
    let (node, metadata) = (&document["spec"], &document["metadata"]);
    check_schema(node, &SCHEMA, "`spec`")?;
    let spec: Spec = node.to_serde().map_err(|_| error(document, "`spec.package` must be given"))?;
    let mut request = Request {
        package: spec.package,
        profile: spec.profile,
        helm_version: match spec.helm_version {
            Some(3) => HelmVersion::Three,
            Some(4) | None => HelmVersion::Four,
            Some(_) => return Err(error(&node["helmVersion"], "`helmVersion` must be 3 or 4")),
        },
        merge_crds: spec.merge_crds,
        skip_crds: spec.skip_crds == Some(true),
        skip_schema_validation: spec.skip_schema_validation == Some(true),
        credentials: spec.credentials_from.unwrap_or_default(),
        sops_key_secrets: spec.sops_keys_from.into_iter().flatten().map(|keys| keys.secret).collect(),
        ..Request::default()
    };
    let at = |node: &Node, error: Diagnostic| error.or_at(node.origin).without_excerpt();
    if let Some(url) = spec.repository {
        request.package = Repo::spell_out(&url, &request.package).map_err(|error| at(&node["repository"], error))?;
    }
    for entry in node["credentialsFrom"].items().iter().chain(node["sopsKeysFrom"].items()) {
        object_name(entry["secret"].text()).map_err(|error| at(entry, error))?;
    }
    for (list, inputs) in
        [("valuesFrom", spec.values_from), ("valuesFiles", spec.values_files), ("overlays", spec.overlays)]
    {
        for (input, entry) in inputs.into_iter().flatten().zip(node[list].items()) {
            add_input(&mut request, list, input, directory).map_err(|error| at(entry, error))?;
        }
    }
    request.values_files.extend(node["values"].fields().next().map(|_| values));
    let name = metadata["name"].as_str().ok_or_else(|| error(document, "`name` must be given, as a string"))?;
    let namespace = metadata["namespace"].as_str().map(str::to_owned);
    let (labels, policy) = (metadata["labels"].clone(), SyncPolicy::of(kind, document));
    Ok(Requested { name: name.to_owned(), namespace, origin: document.origin, labels, request, policy })
}

fn add_input(request: &mut Request, list: &str, input: Input, directory: Option<&Path>) -> Result<(), Diagnostic> {
    let (attached, files, forms) = match list {
        "valuesFrom" => (Some(&mut request.values_secrets), None, "`secret` or `configMap`"),
        "valuesFiles" => (None, Some(&mut request.values_files), "`path`, or `name` and `inline`"),
        _ => (
            Some(&mut request.overlay_secrets),
            Some(&mut request.overlay_files),
            "`secret`, `configMap`, `path`, or `name` and `inline`",
        ),
    };
    match (input.secret, input.config_map, input.name, input.inline, input.path, attached, files) {
        (Some(secret), None, None, None, None, Some(attached), _) => attached.push(object_name(&secret)?.to_owned()),
        (None, Some(map), None, None, None, Some(attached), _) => {
            attached.push(format!("{CONFIG_MAP}{}", object_name(&map)?))
        }
        (None, None, Some(name), Some(text), None, _, Some(files)) => files.push(File::inline(name, text)),
        (None, None, None, None, Some(path), _, Some(files)) => {
            let unread = || Diagnostic::error("a resource in a cluster has no `path` to read").hint("use `inline`");
            files.push(File::read(&tidy(&directory.ok_or_else(unread)?.join(path)))?);
        }
        _ => return Err(Diagnostic::error(format!("an entry of `{list}` has either {forms}"))),
    }
    Ok(())
}

fn object_name(name: &str) -> Result<&str, Diagnostic> {
    if name.contains('/') || name.starts_with('.') || name.is_empty() {
        return Err(Diagnostic::error(format!("`{name}` is not the name of an object in the release's namespace")));
    }
    Ok(name)
}

/// A map as a document of its own that keeps its lines and spelling, so that messages about it point into the file and
/// `1.20` is still seen. A map that cannot stand alone, because it uses an anchor from elsewhere, is written anew.
fn text_in_place(node: &Node, sources: &Sources) -> String {
    let in_place = sources.resolve(node.origin).map(|(source, offset)| {
        let at = source.location(offset);
        let mut lines = source.text()[offset..].split_inclusive('\n');
        let first = lines.next().unwrap_or_default();
        let is_inside = |line: &&str| {
            line.trim().is_empty() || line.trim_start().starts_with('#') || line.starts_with(&" ".repeat(at.column - 1))
        };
        ["\n".repeat(at.line - 1), " ".repeat(at.column - 1), first.to_owned(), lines.take_while(is_inside).collect()]
            .concat()
    });
    let reads_back = |text: &String| yaml::parse_one(&Sources::new().add("", text)).is_ok_and(|read| read == *node);
    in_place.filter(reads_back).unwrap_or_else(|| yaml::emit(node))
}
