//! Two renders side by side. No live object takes part.

use std::collections::HashMap;
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Node, Sources};
use pkg_fetch::Fetcher;
use pkg_plan::{Manifest, Redactor};
use pkg_report::{Change, FieldChange, Located, ObjectName, PackageVersion, Result, json};
use pkg_resource::{ObjectId, Path, Resource};
use pkg_spec::{Inputs, Request};
use serde::Serialize;

use crate::render::{Offline, RenderOptions, offline_manifest, render_offline};
use crate::secret_values;

/// The second side of a comparison, and what both sides share.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct CompareOptions {
    /// The package of the second side. The default is the first's.
    pub to_package: Option<String>,
    /// These amend the inputs for the second side, as they would amend a release's on an upgrade.
    pub to_inputs: Inputs,
    /// The release's name on both sides. The default is the first package's.
    pub name: Option<String>,
    /// The Kubernetes version that templates see, on both sides.
    pub kube_version: Option<String>,
    /// Shows secret values, which are otherwise masked.
    pub show_secrets: bool,
}

/// How two renders differ.
#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct Comparison {
    /// The namespace that both sides were rendered for.
    pub namespace: String,
    /// The first side's package.
    pub from: PackageVersion,
    /// The second side's package.
    pub to: PackageVersion,
    /// The numbers of both sides, if they are revisions of a release.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revisions: Option<[u32; 2]>,
    /// The paths of the values that differ; never their contents.
    pub values: Vec<String>,
    /// Empty if the two sides render alike.
    pub objects: Vec<Difference>,
    /// How many objects are the same on both sides.
    pub unchanged: usize,
}

/// An object that is not the same on both sides.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// As the second side names it, if that has it.
    #[serde(flatten)]
    pub object: ObjectName,
    /// What leads from the first side to the second: create, update or delete.
    pub change: Change,
    /// The fields that differ, if both sides have the object.
    pub fields: Vec<FieldChange>,
    /// The whole object, if only one side has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub content: Option<serde_json::Value>,
}

#[boxed]
pub async fn compare(
    fetcher: &Fetcher,
    package: &str,
    inputs: &Inputs,
    options: &CompareOptions,
) -> Result<Comparison> {
    let sources = &Arc::new(Sources::new());
    let compare = async {
        let mut first = Request::default();
        fetcher.warn(&first.amend(&inputs.read()?, sources)?, sources);
        let mut second = first.clone();
        fetcher.warn(&second.amend(&options.to_inputs.read()?, sources)?, sources);

        let (name, kube_version) = (options.name.clone(), options.kube_version.clone());
        let mut settings = RenderOptions { name, kube_version, ..RenderOptions::default() };
        let from = render_offline(fetcher, sources, package, &first, &settings, None).await?;
        let before = offline_manifest(fetcher, sources, &from)?;
        // Under two names, every object would differ in its labels.
        settings.name = Some(from.name.clone());
        let package = options.to_package.as_deref().unwrap_or(package);
        let to = render_offline(fetcher, sources, package, &second, &settings, Some(&from)).await?;
        let after = offline_manifest(fetcher, sources, &to)?;

        let side = |offline: &Offline, manifest| Side {
            package: offline.info.clone(),
            revision: None,
            manifest,
            values: offline.rendered.values.clone(),
            secrets: secret_values(sources, &offline.rendered),
        };
        compare_sides(sources, &from.namespace, [side(&from, before), side(&to, after)], options.show_secrets)
    };
    compare.await.located(sources)
}

/// A render, or a revision of a release.
pub struct Side {
    pub package: PackageVersion,
    pub revision: Option<u32>,
    pub manifest: Manifest,
    pub values: Node,
    pub secrets: Vec<String>,
}

pub fn compare_sides(
    sources: &Sources,
    namespace: &str,
    [from, to]: [Side; 2],
    show_secrets: bool,
) -> Result<Comparison, Diagnostic> {
    let redactor = Redactor::of_manifests(&[&from.manifest, &to.manifest], &[from.secrets, to.secrets].concat())?;
    let revisions = from.revision.zip(to.revision).map(Into::into);
    let shown = Shown((!show_secrets).then_some(&redactor));
    let (objects, unchanged) = differences(sources, &from.manifest, &to.manifest, &shown);
    let values = pkg_render::changed_paths(&from.values, &to.values);
    Ok(Comparison {
        namespace: namespace.to_owned(),
        from: from.package,
        to: to.package,
        revisions,
        values,
        objects,
        unchanged,
    })
}

/// Hides secret values, if it has a redactor.
struct Shown<'a>(Option<&'a Redactor>);

impl Shown<'_> {
    fn value(&self, id: &ObjectId, path: &Path, node: &Node) -> serde_json::Value {
        self.0.map_or_else(|| json(node), |redactor| json(&redactor.value(id, path, node)))
    }

    fn whole(&self, object: &Resource, change: Change) -> Difference {
        let content = Some(self.value(object.id(), &Path::default(), object.node()));
        Difference { object: ObjectName::of(object.id()), change, fields: Vec::new(), content }
    }

    fn changed(&self, old: &Resource, new: &Resource) -> Difference {
        let field = |field: pkg_resource::FieldChange| {
            let path = self.0.map_or_else(|| field.path.to_string(), |redactor| redactor.text(&field.path.to_string()));
            let shown =
                |object: &Resource, node: Option<Node>| node.map(|it| self.value(object.id(), &field.path, &it));
            FieldChange::new(path, shown(old, field.before), shown(new, field.after), None)
        };
        let fields = pkg_resource::diff(old.node(), new.node()).into_iter().map(field).collect();
        Difference { object: ObjectName::of(new.id()), change: Change::Update, fields, content: None }
    }
}

/// What differs, and how many objects do not.
fn differences(sources: &Sources, before: &Manifest, after: &Manifest, shown: &Shown<'_>) -> (Vec<Difference>, usize) {
    let mut old: Vec<Option<&Resource>> = before.objects.iter().chain(&before.hooks).map(Some).collect();
    let new: Vec<&Resource> = after.objects.iter().chain(&after.hooks).collect();
    let partners = pair(sources, &mut old, &new);
    let (mut found, mut unchanged) = (Vec::new(), 0);
    for (object, partner) in new.into_iter().zip(partners) {
        match partner {
            Some(partner) if partner == object => unchanged += 1,
            Some(partner) => found.push(shown.changed(partner, object)),
            None => found.push(shown.whole(object, Change::Create)),
        }
    }
    found.extend(old.into_iter().flatten().map(|object| shown.whole(object, Change::Delete)));
    (found, unchanged)
}

/// Takes the partner of each new object out of `old`. Variants often differ in namespaces, prefixes and hashes, so
/// what has no namesake is paired by looser marks, where one leaves no doubt.
fn pair<'a>(sources: &Sources, old: &mut [Option<&'a Resource>], new: &[&Resource]) -> Vec<Option<&'a Resource>> {
    let identity = |it: &Resource| Some(format!("{}/{}", it.id().namespace, it.id().name));
    let name = |it: &Resource| Some(it.id().name.to_string());
    let stem = |it: &Resource| it.id().name_without_hash().map(str::to_owned);
    let line = |it: &Resource| {
        let at = sources.locate(it.node()["kind"].origin)?;
        Some(format!("{}:{}", at.file.rsplit('/').next()?, at.line))
    };
    let marks: [Mark<'_>; 4] = [&identity, &name, &stem, &line];

    let mut partners: Vec<Option<&Resource>> = vec![None; new.len()];
    for mark in marks {
        let mut groups: HashMap<_, [Vec<usize>; 2]> = HashMap::new();
        let unpaired_old = old.iter().enumerate().filter_map(|(at, object)| Some((0, at, (*object)?)));
        let unpaired_new = (0..new.len()).filter(|at| partners[*at].is_none()).map(|at| (1, at, new[at]));
        for (side, at, object) in unpaired_old.chain(unpaired_new) {
            if let Some(mark) = mark(object) {
                groups.entry((object.id().group.clone(), object.id().kind.clone(), mark)).or_default()[side].push(at);
            }
        }
        for [olds, news] in groups.into_values() {
            if let ([old_at], [new_at]) = (olds.as_slice(), news.as_slice()) {
                partners[*new_at] = old[*old_at].take();
            }
        }
    }
    partners
}

/// Something by which an object can be told from others of its kind.
type Mark<'a> = &'a dyn Fn(&Resource) -> Option<String>;
