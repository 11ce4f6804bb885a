//! Why a field has its value, and where a value ends up. Both are read from the origins that a render leaves.

mod chain;
mod find;
mod live;

use std::collections::HashMap;
use std::fmt;
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, HIDDEN, Node, Origin, Sources, yaml};
use pkg_fetch::{ClusterReader, Fetcher};
use pkg_plan::{Manifest, Redactor};
use pkg_render::Rendered;
use pkg_report::{Located, ObjectName, PackageVersion, Result, json};
use pkg_resource::{ObjectId, Path, Resource, Segment};
use pkg_spec::{Amendment, Inputs, Request};
use serde::Serialize;

use crate::print::{documents_of, render_given};
use crate::render::{RenderOptions, offline_manifest, render_offline};
use crate::secrets::{is_hidden, offline_redactor, secret_values};
use chain::{Place, Tracer, leaves};

/// A value whose path has one of these words is hidden, even if it ends up in no Secret.
const SECRET_WORDS: [&str; 5] = ["password", "passphrase", "secret", "token", "credential"];

/// How a field or a value is explained.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ExplainOptions {
    /// The release's name when a package is explained. The default is the package's.
    pub name: Option<String>,
    /// The Kubernetes version when a package is explained.
    pub kube_version: Option<String>,
    /// Shows secret values, which are otherwise masked.
    pub show_secrets: bool,
}

/// Where the fields or values at a path came from.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The package that was rendered. In a tree, it has the name of the object's release.
    pub package: PackageVersion,
    /// The namespace that it was rendered for.
    pub namespace: String,
    /// The latest revision, if it is a release that is explained.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<u32>,
    /// The object whose fields are explained; none for values.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub object: Option<ObjectName>,
    /// One for each scalar, empty list and empty map at or below the path.
    pub entries: Vec<Explained>,
}

/// A field or a value.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Explained {
    /// Its path in the object, or in the values.
    pub path: String,
    /// What the render gives it; masked if it is secret.
    pub value: serde_json::Value,
    /// The earliest first. It is empty for what `pkg` itself fills in.
    pub chain: Vec<Link>,
    /// For a release's field: what the revision holds, if the render now gives something else.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub recorded: Option<serde_json::Value>,
    /// For a release's field.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub live: Option<Live>,
    /// For a value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub uses: Option<Uses>,
}

/// One place that had a part in making a field or a value.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Link {
    /// What part it had.
    pub role: Role,
    /// A file, a flag, a Secret's key, or a KCL module's directory.
    pub file: String,
    /// Counted from 1. `None` where the place has no lines, as with a flag.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// What is written there, unless it may be secret.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
    /// Whether a later link took its place.
    pub replaced: bool,
}

/// The part that a [`Link`] had.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Role {
    /// The lowest layer that gives a value, which is usually the package's default.
    Value,
    /// A higher layer.
    Override,
    /// The template or plain file that wrote the field.
    Template,
    /// An overlay, or a kustomization's patch or transformer.
    Overlay,
}

/// The field in the cluster, beside what the revision holds.
#[derive(Clone, Debug, Serialize)]
#[serde(tag = "state", content = "value", rename_all = "camelCase")]
#[non_exhaustive]
pub enum Live {
    /// The cluster has what the revision holds.
    Same,
    /// The cluster has this instead.
    Differs(serde_json::Value),
    /// The object exists without the field.
    FieldAbsent,
    /// The object does not exist.
    ObjectAbsent,
}

/// Where a value ends up.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Uses {
    /// Whether a template or overlay is known to have read it, if only in a condition.
    pub read: bool,
    /// The fields that were made from it.
    pub fields: Vec<Reached>,
}

/// A field that was made from a value.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Reached {
    /// The object that has the field.
    #[serde(flatten)]
    pub object: ObjectName,
    /// The field's path in the object.
    pub path: String,
    /// Whether an overlay then put something else there.
    pub replaced: bool,
}

/// As `file:line`.
impl fmt::Display for Link {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        self.line.map_or(Ok(()), |line| write!(f, ":{line}"))
    }
}

/// The render that is explained.
pub struct Subject {
    pub namespace: String,
    pub package: PackageVersion,
    pub rendered: Rendered,
    pub manifest: Manifest,
    pub redactor: Redactor,
    /// For a release: the number and the manifest of its latest revision.
    pub recorded: Option<(u32, Manifest)>,
}

#[boxed]
pub async fn package_subject(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    package: &str,
    amendment: &Amendment,
    options: &ExplainOptions,
) -> Result<Subject, Diagnostic> {
    let mut request = Request::default();
    fetcher.warn(&request.amend(amendment, sources)?, sources);
    let (name, kube_version) = (options.name.clone(), options.kube_version.clone());
    let settings = RenderOptions { name, kube_version, ..RenderOptions::default() };
    let offline = render_offline(fetcher, sources, package, &request, &settings, None).await?;
    let manifest = offline_manifest(fetcher, sources, &offline)?;
    Ok(Subject {
        redactor: Redactor::of_manifests(&[&manifest], &secret_values(sources, &offline.rendered))?,
        namespace: offline.namespace,
        package: offline.info,
        rendered: offline.rendered,
        manifest,
        recorded: None,
    })
}

/// The chain that made a field of `object`, or each of its fields.
#[boxed]
pub async fn explain_field(
    cluster: &dyn ClusterReader,
    sources: &Sources,
    subject: &Subject,
    (object, field): (&str, Option<&str>),
    options: &ExplainOptions,
) -> Result<Explanation, Diagnostic> {
    let object = find::object(&subject.manifest, object, &subject.namespace)?;
    let fields = below(find::fields(object, field, &subject.rendered.effects)?);
    let live = if subject.recorded.is_some() { cluster.read(object.api_version(), object.id()).await? } else { None };
    Ok(Explainer::new(sources, subject, options).fields(object.id(), &fields, live.as_ref()))
}

/// As [`explain_field`], for one of the objects of several releases. Each comes with the name of its release.
pub fn explain_among(
    sources: &Sources,
    (owners, objects): (Vec<&str>, Vec<Resource>),
    namespace: &str,
    (object, field): (&str, Option<&str>),
    options: &ExplainOptions,
) -> Result<Explanation, Diagnostic> {
    let redactor = offline_redactor(sources, &objects.iter().map(Resource::node).collect::<Vec<_>>())?;
    let manifest = Manifest { objects, ..Manifest::default() };
    let object = find::object(&manifest, object, namespace)?.clone();
    let owner = manifest.objects.iter().zip(owners).find(|(it, _)| it.id() == object.id()).map(|(_, owner)| owner);
    let subject = Subject {
        namespace: object.id().namespace.to_string(),
        package: PackageVersion { name: owner.unwrap_or_default().to_owned(), ..PackageVersion::default() },
        rendered: Rendered::default(),
        redactor,
        manifest,
        recorded: None,
    };
    let fields = below(find::fields(&object, field, &[])?);
    let mut explained = Explainer::new(sources, &subject, options).fields(object.id(), &fields, None);
    let of_object = explained.object.iter_mut().flat_map(|it| [&mut it.name, &mut it.namespace]);
    for name in of_object.chain([&mut explained.namespace, &mut explained.package.name]) {
        if !options.show_secrets {
            *name = subject.redactor.text(name);
        }
    }
    Ok(explained)
}

/// Which layer gives the value at `path`, and which fields it reaches.
pub fn explain_path(
    sources: &Sources,
    subject: &Subject,
    path: &str,
    options: &ExplainOptions,
) -> Result<Explanation, Diagnostic> {
    let values = below(find::nodes(&subject.rendered.values, &find::path(path)?, "the set of values")?);
    let explainer = Explainer::new(sources, subject, options);
    let reach = explainer.reach(&values);
    Ok(explainer.finish(None, values.iter().map(|(path, node)| explainer.value(path, node, &reach)).collect()))
}

#[boxed]
pub async fn render_with_origins(
    fetcher: &Fetcher,
    package: &str,
    inputs: &Inputs,
    options: &RenderOptions,
) -> Result<String> {
    let sources = Arc::new(Sources::new());
    let render = async {
        let offline = render_given(fetcher, &sources, package, inputs, options).await?;
        let tracer = Tracer { sources: &sources, effects: &[] };
        let comment = |origin: Origin| {
            let mut places = tracer.places(origin, Role::Template);
            places.retain(|place| !place.is_replaced);
            tracer.links(&places, &|_| None).iter().rev().map(Link::to_string).collect::<Vec<_>>().join(" < ")
        };
        Ok::<_, Diagnostic>(yaml::emit_commented(&documents_of(fetcher, &sources, offline, options)?, comment))
    };
    render.await.located(&sources)
}

fn below(nodes: Vec<(Path, &Node)>) -> Vec<(Path, &Node)> {
    let mut found = Vec::new();
    nodes.into_iter().for_each(|(path, node)| leaves(path, node, &mut found));
    found
}

struct Explainer<'a> {
    tracer: Tracer<'a>,
    subject: &'a Subject,
    show_secrets: bool,
}

/// The fields that values reach, by the position at which each value was written.
type Reach = HashMap<Origin, Vec<Reached>>;

impl<'a> Explainer<'a> {
    fn new(sources: &'a Sources, subject: &'a Subject, options: &ExplainOptions) -> Self {
        Self {
            tracer: Tracer { sources, effects: &subject.rendered.effects },
            subject,
            show_secrets: options.show_secrets,
        }
    }

    fn finish(&self, object: Option<&ObjectId>, entries: Vec<Explained>) -> Explanation {
        let Subject { package, namespace, recorded, .. } = self.subject;
        Explanation {
            package: package.clone(),
            namespace: namespace.clone(),
            revision: recorded.as_ref().map(|(number, _)| *number),
            object: object.map(ObjectName::of),
            entries,
        }
    }

    fn fields(&self, id: &ObjectId, fields: &[(Path, &Node)], live: Option<&Node>) -> Explanation {
        self.finish(Some(id), fields.iter().map(|(path, node)| self.field(id, path, node, live)).collect())
    }

    fn shown(&self, id: &ObjectId, path: &Path, node: &Node, is_secret: bool) -> serde_json::Value {
        match (self.show_secrets, is_secret) {
            (true, _) => json(node),
            (false, true) => HIDDEN.into(),
            (false, false) => json(&self.subject.redactor.value(id, path, node)),
        }
    }

    /// If any of the node is hidden, so is the text of every link: an overridden password is a password too.
    fn entry(&self, id: &ObjectId, path: &Path, node: &Node, places: &[Place], is_secret: bool) -> Explained {
        let value = self.shown(id, path, node, is_secret);
        let is_plain = value == json(node);
        let clean = |text: &str| if self.show_secrets { text.to_owned() } else { self.subject.redactor.text(text) };
        let chain = self.tracer.links(places, &|text| is_plain.then(|| clean(text)));
        Explained { path: clean(&path.to_string()), value, chain, recorded: None, live: None, uses: None }
    }

    fn field(&self, id: &ObjectId, path: &Path, node: &Node, live: Option<&Node>) -> Explained {
        let places = self.tracer.places(node.origin, Role::Template);
        let key = path.0.iter().rev().find_map(|it| if let Segment::Key(key) = it { Some(key.as_str()) } else { None });
        let is_secret = is_hidden(self.tracer.sources, key.unwrap_or_default(), node);
        let mut entry = self.entry(id, path, node, &places, is_secret);
        let Some((_, manifest)) = &self.subject.recorded else { return entry };

        let is_masked = entry.value != json(node);
        let stored = manifest.objects.iter().chain(&manifest.hooks).find(|object| object.id() == id);
        let (absent, stored) = (Node::default(), stored.and_then(|object| path.get(object.node())));
        let recorded = stored.unwrap_or(&absent);
        entry.recorded = (recorded != node).then(|| self.shown(id, path, recorded, is_masked));
        entry.live = Some(match live.map(|object| path.get(object)) {
            None => Live::ObjectAbsent,
            Some(field) if live::is_same(path, recorded, field) => Live::Same,
            Some(Some(field)) => Live::Differs(self.shown(id, path, field, is_masked)),
            Some(None) => Live::FieldAbsent,
        });
        entry
    }

    fn reach(&self, values: &[(Path, &Node)]) -> Reach {
        let written = values.iter().map(|(_, node)| self.tracer.sources.written_at(node.origin));
        let mut reach: Reach = written.map(|at| (at, Vec::new())).collect();
        let objects = self.subject.manifest.objects.iter().chain(&self.subject.manifest.hooks);
        for object in objects.map(Resource::node) {
            for (path, node) in below(vec![(Path::default(), object)]) {
                for place in self.tracer.places(node.origin, Role::Template) {
                    let Some(fields) = reach.get_mut(&place.at) else { continue };
                    let (object, path) = (ObjectName::of(&ObjectId::of(object)), path.to_string());
                    fields.push(Reached {
                        object,
                        path: self.subject.redactor.text(&path),
                        replaced: place.is_replaced,
                    });
                }
            }
        }
        reach
    }

    fn value(&self, path: &Path, node: &Node, reach: &Reach) -> Explained {
        let at = self.tracer.sources.written_at(node.origin);
        let fields = reach.get(&at).cloned().unwrap_or_default();
        let places = self.tracer.places(node.origin, Role::Value);
        let name = path.to_string().to_lowercase();
        let is_secret = node.origin.is_secret()
            || fields.iter().any(|it| it.object.kind == "Secret" && it.path.starts_with("data"))
            || node.as_bool().is_none() && SECRET_WORDS.iter().any(|word| name.contains(word));
        let uses = Uses { read: !fields.is_empty() || self.subject.rendered.read.contains(&at), fields };
        Explained { uses: Some(uses), ..self.entry(&ObjectId::new("", "", "", ""), path, node, &places, is_secret) }
    }
}
