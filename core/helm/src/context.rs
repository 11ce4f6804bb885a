//! `.Chart`, `.Release` and `.Capabilities`.

use pkg_document::{Diagnostic, Node};
use pkg_gotemplate::{Object, Record, Shape, Value};
use pkg_versions::{Range, Version};

use crate::chart::scalar_text;
use crate::dependencies::Instance;
use crate::{Chart, HelmVersion, Input, Release, Result, builtin_api_versions};

pub(crate) fn release(release: &Release) -> Value {
    Value::map([
        ("Name", Value::from(release.name.as_str())),
        ("Namespace", release.namespace.as_str().into()),
        ("Revision", Value::int(release.revision.into())),
        ("IsInstall", (!release.is_upgrade).into()),
        ("IsUpgrade", release.is_upgrade.into()),
        ("Service", "Helm".into()),
    ])
}

/// `crds` are installed before the templates' objects. Also checks that the chart allows this version of Kubernetes.
pub(crate) fn capabilities(chart: &Chart, input: &Input<'_>, crds: &[Node]) -> Result<Value> {
    let (helm, built_for, type_name) = match input.version {
        HelmVersion::Three => ("v3.19.0", "v1.34.0", "*chartutil.Capabilities"),
        HelmVersion::Four => ("v4.2.0", "v1.36.0", "*common.Capabilities"),
    };
    let given = if input.kube_version.is_empty() { built_for } else { input.kube_version };
    let parse = |text: &str| {
        Version::parse(text)
            .map_err(|_| Diagnostic::error(format!("`{given}` is not a version of Kubernetes, such as 1.33.2")))
    };
    let short = format!("v{}", given.trim_start_matches('v').split(['-', '+']).next().unwrap_or_default());
    let version = parse(&short)?;
    let wanted = &chart.metadata()["kubeVersion"];
    let range = scalar_text(wanted);
    if !range.is_empty() && !Range::parse(&range).is_ok_and(|range| range.matches(&version)) {
        let message = format!("chart requires kubeVersion: {range} which is incompatible with Kubernetes {short}");
        return Err(Diagnostic::error(message).at(wanted.origin));
    }
    // Charts look for a vendor's suffix, as in `v1.33.4-gke.1245000`.
    let full = format!("v{}", given.trim_start_matches('v'));
    let printed = if input.version == HelmVersion::Three { full.clone() } else { short };
    let kube = vec![
        ("Version", "Version", Value::from(full.as_str())),
        ("Major", "Major", version.major().to_string().into()),
        ("Minor", "Minor", version.minor().to_string().into()),
        ("GitVersion", "", full.into()),
    ];
    let mut build = vec![
        ("Version", "version", Value::from(helm)),
        ("GitCommit", "git_commit", "".into()),
        ("GitTreeState", "git_tree_state", "clean".into()),
        ("GoVersion", "go_version", "".into()),
    ];
    if input.version == HelmVersion::Four {
        build.push(("KubeClientVersion", "kube_client_version", "v1.36".into()));
    }
    let mut apis = if input.api_versions.is_empty() { builtin_api_versions() } else { input.api_versions.to_vec() };
    for spec in crds.iter().map(|crd| &crd["spec"]) {
        for version in spec["versions"].items().iter().filter(|it| it["served"].as_bool() == Some(true)) {
            let api = format!("{}/{}", spec["group"].text(), version["name"].text());
            let new =
                [format!("{api}/{}", spec["names"]["kind"].text()), api].map(|it| (!apis.contains(&it)).then_some(it));
            apis.extend(new.into_iter().flatten());
        }
    }
    let record = |type_name, fields, text| Value::object(Record { type_name, fields, text });
    let fields = vec![
        ("KubeVersion", "KubeVersion", record("common.KubeVersion", kube, Some(printed))),
        ("APIVersions", "APIVersions", Value::object(ApiVersions(apis))),
        ("HelmVersion", "HelmVersion", record("version.BuildInfo", build, None)),
    ];
    // Charts find Helm's version by matching `{v3.19.0 …}}` at the end of this struct's text.
    Ok(record(type_name, fields, None))
}

struct ApiVersions(Vec<String>);

impl Object for ApiVersions {
    fn type_name(&self) -> &'static str {
        "common.VersionSet"
    }

    fn kind(&self) -> &'static str {
        "slice"
    }

    fn member(&self, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
        let ("Has", [wanted]) = (name, arguments) else { return None };
        Some(wanted.str().map(|wanted| self.0.iter().any(|version| version == wanted).into()))
    }

    fn plain(&self) -> Value {
        Value::strings(self.0.iter().map(String::as_str))
    }
}

fn text(node: &Node) -> Value {
    let mut value = Value::from(scalar_text(node));
    value.origin = node.origin;
    value
}

/// The text fields of a map of metadata, under Go's names for them.
fn texts(node: &Node, names: &[&'static str]) -> Vec<(&'static str, Value)> {
    let find = |name: &str| node.fields().find(|field| field.0.eq_ignore_ascii_case(name)).map(|field| text(field.1));
    names.iter().map(|&name| (name, find(name).unwrap_or_else(|| "".into()))).collect()
}

fn list(node: &Node) -> Value {
    node.items().iter().map(text).collect::<Vec<_>>().into()
}

/// Helm spells out an import that is given by name.
fn import(entry: &Node) -> Value {
    match entry.as_str() {
        Some(name) => Value::map([("child", Value::from(format!("exports.{name}"))), ("parent", ".".into())]),
        None => Value::from_node(entry, &|_| false),
    }
}

pub(crate) fn chart(instance: &Instance<'_>, is_root: bool) -> Value {
    let metadata = instance.chart.metadata();
    let maintainers =
        metadata["maintainers"].items().iter().map(|node| Value::map(texts(node, &["Name", "Email", "URL"])));
    let dependencies = instance.dependencies.iter().map(|dependency| {
        let mut fields = texts(&dependency.entry, &["Version", "Repository", "Condition", "Alias"]);
        fields.extend([
            ("Name", dependency.key().into()),
            ("Enabled", true.into()),
            ("Tags", list(&dependency.entry["tags"])),
            ("ImportValues", dependency.entry["import-values"].items().iter().map(import).collect::<Vec<_>>().into()),
        ]);
        Value::map(fields)
    });
    let names = [
        "APIVersion",
        "AppVersion",
        "Condition",
        "Description",
        "Home",
        "Icon",
        "KubeVersion",
        "Tags",
        "Type",
        "Version",
    ];
    let mut fields = texts(metadata, &names);
    fields.extend([
        ("Name", instance.name.as_str().into()),
        ("IsRoot", is_root.into()),
        ("Deprecated", metadata["deprecated"].as_bool().unwrap_or(false).into()),
        ("Keywords", list(&metadata["keywords"])),
        ("Sources", list(&metadata["sources"])),
        ("Maintainers", maintainers.collect::<Vec<_>>().into()),
        ("Dependencies", dependencies.collect::<Vec<_>>().into()),
        (
            "Annotations",
            Value::shaped(Shape::Strings, metadata["annotations"].fields().map(|(key, node)| (key, text(node)))),
        ),
    ]);
    Value::map(fields)
}
