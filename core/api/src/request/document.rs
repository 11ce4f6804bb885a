//! A request as a `Release` document.

use pkg_document::{Diagnostic, Node, Source, Sources, yaml};
use pkg_plan::ReleaseId;
use serde_json::json;

use super::{CONFIG_MAP, Credentials, File, Request, check_keys};
use crate::HelmVersion;
use crate::control::Manager;

const API_VERSION: &str = "packaging.pkg/v1";

const SPEC: [(&str, &str); 12] = [
    ("package", "string"),
    ("repository", "string"),
    ("profile", "string"),
    ("helmVersion", "integer"),
    ("mergeCrds", "boolean"),
    ("skipCrds", "boolean"),
    ("skipSchemaValidation", "boolean"),
    ("valuesFrom", "list"),
    ("valuesFiles", "list"),
    ("values", "map"),
    ("overlays", "list"),
    ("credentialsFrom", "list"),
];

/// The fields that say when and as whom, and not what.
const CONTROLLERS: [(&str, &str); 9] = [
    ("serviceAccountName", "string"),
    ("interval", "string"),
    ("timeout", "string"),
    ("sync", "string"),
    ("drift", "string"),
    ("suspend", "boolean"),
    ("dependsOn", "list"),
    ("allow", "map"),
    ("onDelete", "string"),
];

/// A whole request, and the release that it is for.
#[derive(Clone, Debug)]
pub(crate) struct Requested {
    pub(crate) name: String,
    pub(crate) namespace: Option<String>,
    pub(crate) request: Request,
}

impl Requested {
    /// The requests in a file, in order.
    pub(crate) fn read_all(
        source: &Source,
        sources: &Sources,
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Vec<Self>, Diagnostic> {
        let parsed = yaml::parse(source).map_err(Diagnostic::without_excerpt)?;
        warnings.extend(parsed.warnings.into_iter().map(Diagnostic::without_excerpt));
        let documents = pkg_resource::flatten_lists(parsed.documents);
        if documents.is_empty() {
            return Err(Diagnostic::error(format!("{} holds no request", source.name())));
        }
        crate::carvel::read_requests(&documents, warnings, |document, warnings| {
            Self::read(document, |values| (source.name().to_owned(), text_in_place(values, sources)), warnings)
        })
    }

    /// The request of a resource in a cluster. `packages` are those that a PackageInstall chooses from.
    pub(crate) fn of_resource(manager: Manager, resource: &Node, packages: Vec<Node>) -> Result<Self, Diagnostic> {
        let mut requested = match manager {
            Manager::Release => {
                Self::read(resource, |values| ("spec.values".into(), yaml::emit(values)), &mut Vec::new())?
            }
            _ => crate::carvel::read_resource(resource, &packages)?,
        };
        requested.request.managed_by = Some(manager);
        Ok(requested)
    }

    /// `values_file` gives the name and text of the file that `values` becomes.
    fn read(
        document: &Node,
        values_file: impl FnOnce(&Node) -> (String, String),
        warnings: &mut Vec<Diagnostic>,
    ) -> Result<Self, Diagnostic> {
        if document["apiVersion"].text() != API_VERSION || document["kind"].text() != "Release" {
            let message = format!(
                "expected a Release of {API_VERSION}, a PackageInstall or an App, found `{}` of `{}`",
                document["kind"].text(),
                document["apiVersion"].text()
            );
            return Err(Diagnostic::error(message)
                .at(document.origin)
                .without_excerpt()
                .hint("to deploy plain objects, put them in a directory and use `pkg install`"));
        }
        let spec = &document["spec"];
        check_keys(spec, "`spec`", &[SPEC.as_slice(), &CONTROLLERS].concat())?;
        for (key, _) in CONTROLLERS.into_iter().filter(|(key, _)| !spec[*key].is_null()) {
            warnings
                .push(Diagnostic::warning(format!("`{key}` has no effect on the command line")).at(spec[key].origin));
        }
        let mut request = Request {
            package: required(spec, "package", document)?,
            profile: spec["profile"].as_str().map(str::to_owned),
            helm_version: helm_version(&spec["helmVersion"])?,
            merge_crds: spec["mergeCrds"].as_bool(),
            skip_crds: spec["skipCrds"].as_bool() == Some(true),
            skip_schema_validation: spec["skipSchemaValidation"].as_bool() == Some(true),
            ..Request::default()
        };
        if let Some(url) = spec["repository"].as_str() {
            let spelled = crate::Repo::spell_out(url, &request.package);
            request.package = spelled.map_err(|error| error.at(spec["repository"].origin).without_excerpt())?;
        }
        for entry in spec["valuesFrom"].items() {
            request.values_secrets.push(attached(entry, "an entry of `valuesFrom`")?);
        }
        for entry in spec["credentialsFrom"].items() {
            check_keys(entry, "an entry of `credentialsFrom`", &[("secret", "string"), ("host", "string")])?;
            let host = entry["host"].as_str().map(str::to_owned);
            request.credentials.push(Credentials { secret: name_in(entry, "secret")?, host });
        }
        for entry in spec["valuesFiles"].items() {
            request.values_files.push(inline_file(entry, "an entry of `valuesFiles`")?);
        }
        if spec["values"].fields().next().is_some() {
            let (name, text) = values_file(&spec["values"]);
            request.values_files.push(File { name, text, on_disk: false });
        }
        for entry in spec["overlays"].items() {
            if entry.get("secret").or(entry.get("configMap")).is_some() {
                request.overlay_secrets.push(attached(entry, "an overlay from a Secret or ConfigMap")?);
            } else {
                request.overlay_files.push(inline_file(entry, "an inline overlay")?);
            }
        }
        let metadata = &document["metadata"];
        Ok(Self {
            name: required(metadata, "name", document)?,
            namespace: metadata["namespace"].as_str().map(str::to_owned),
            request,
        })
    }
}

fn helm_version(node: &Node) -> Result<HelmVersion, Diagnostic> {
    match node.as_i64() {
        Some(3) => Ok(HelmVersion::Three),
        Some(4) | None => Ok(HelmVersion::Four),
        Some(_) => Err(Diagnostic::error("`helmVersion` must be 3 or 4").at(node.origin)),
    }
}

fn required(holder: &Node, key: &str, around: &Node) -> Result<String, Diagnostic> {
    let missing = || {
        Diagnostic::error(format!("`{key}` must be given, as a string"))
            .at(holder.origin.or(around.origin))
            .without_excerpt()
    };
    holder[key].as_str().map(str::to_owned).ok_or_else(missing)
}

/// The name of an object in the release's own namespace.
fn name_in(entry: &Node, key: &str) -> Result<String, Diagnostic> {
    let name = required(entry, key, entry)?;
    if name.contains('/') || name.starts_with('.') || name.is_empty() {
        let error = Diagnostic::error(format!("`{name}` is not the name of an object in the release's namespace"));
        return Err(error.at(entry[key].origin).without_excerpt());
    }
    Ok(name)
}

fn attached(entry: &Node, what: &str) -> Result<String, Diagnostic> {
    check_keys(entry, what, &[("secret", "string"), ("configMap", "string")])?;
    match (entry.get("secret"), entry.get("configMap")) {
        (Some(_), Some(_)) => Err(Diagnostic::error(format!("{what} names a Secret or a ConfigMap, not both"))
            .at(entry.origin)
            .without_excerpt()),
        (None, Some(_)) => Ok(format!("{CONFIG_MAP}{}", name_in(entry, "configMap")?)),
        _ => name_in(entry, "secret"),
    }
}

fn inline_file(entry: &Node, what: &str) -> Result<File, Diagnostic> {
    check_keys(entry, what, &[("name", "string"), ("inline", "string")])?;
    Ok(File { name: required(entry, "name", entry)?, text: required(entry, "inline", entry)?, on_disk: false })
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

impl Request {
    pub(crate) fn to_document(&self, release: &ReleaseId, sources: &Sources) -> Result<Node, Diagnostic> {
        let mut request = self.clone();
        let values = request.take_plain_values(sources)?;
        let secret = |name: &String| {
            name.strip_prefix(CONFIG_MAP).map_or(json!({"secret": name}), |map| json!({"configMap": map}))
        };
        let inline = |file: &File| json!({"name": file.name, "inline": file.text});
        let overlays = request.overlay_secrets.iter().map(secret).chain(request.overlay_files.iter().map(inline));
        let package = pkg_bundle::without_secrets(&request.package);
        let chart = package.strip_prefix(crate::repos::CHART).and_then(|rest| rest.rsplit_once('/'));
        let mut spec = Node::from(json!({
            "package": chart.map_or(package.as_str(), |(_, package)| package),
            "repository": chart.map(|(url, _)| url),
            "credentialsFrom": request.credentials,
            "profile": request.profile,
            "helmVersion": (request.helm_version == HelmVersion::Three).then_some(3),
            "mergeCrds": request.merge_crds,
            "skipCrds": request.skip_crds.then_some(true),
            "skipSchemaValidation": request.skip_schema_validation.then_some(true),
            "valuesFrom": request.values_secrets.iter().map(secret).collect::<Vec<_>>(),
            "valuesFiles": request.values_files.iter().map(inline).collect::<Vec<_>>(),
            "values": null,
            "overlays": overlays.collect::<Vec<_>>(),
        }));
        spec.set(&["values"], values);
        let is_given = |node: &Node| {
            node.as_str().is_some()
                || node.as_i64().is_some()
                || node.as_bool().is_some()
                || !node.items().is_empty()
                || node.fields().next().is_some()
        };
        spec.as_map_mut().into_iter().for_each(|spec| spec.retain(|_, node| is_given(node)));
        let mut document = Node::from(json!({"apiVersion": API_VERSION, "kind": "Release", "metadata": release}));
        document.set(&["spec"], spec);
        Ok(document)
    }
}
