//! One thing that gives objects, and what it gave.

use std::sync::Arc;

use pkg_document::{Diagnostic, Node};
use pkg_resource::{ObjectId, is_cluster_scoped};

use crate::fields::given;
use crate::files::Place;
use crate::job::{Job, LeftOut, Output, Used};
use crate::{Result, argo, flux, helmfile, release, top};

#[derive(Clone)]
pub(crate) enum Kind {
    /// The path that the user named, or a directory that is left out of it.
    Top(String),
    Release,
    Kustomization,
    HelmRelease,
    Application,
    ApplicationSet,
    OfHelmfile(Arc<pkg_helmfile::Release>),
}

/// A unit that is yet to be rendered.
#[derive(Clone)]
pub(crate) struct Declared {
    pub(crate) kind: Kind,
    /// Such as `HelmRelease apps/shop`. It tells the unit from all others.
    pub(crate) name: String,
    /// The object that declares it.
    pub(crate) object: Node,
    pub(crate) namespace: String,
    /// Which cluster its objects go to. It is empty for the one that the tree is for.
    pub(crate) cluster: String,
    /// The index of the unit that rendered its object.
    pub(crate) parent: Option<usize>,
    /// Any place among the files that its object was written in.
    pub(crate) home: Option<Place>,
}

pub(crate) struct Unit {
    pub(crate) declared: Declared,
    pub(crate) output: Result<Output>,
    pub(crate) used: Used,
}

impl Declared {
    /// The unit that an object declares, if it is of a kind that gives objects. `namespace` is its default.
    pub(crate) fn by(object: &Node, namespace: &str) -> Option<Self> {
        let id = ObjectId::of(object);
        let kind = match (id.group.as_str(), id.kind.as_str()) {
            ("packaging.pkg", "Release") => Kind::Release,
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Kind::Kustomization,
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Kind::HelmRelease,
            ("argoproj.io", "Application") => Kind::Application,
            ("argoproj.io", "ApplicationSet") => Kind::ApplicationSet,
            _ => return None,
        };
        Some(Self::new(kind, object.clone(), namespace))
    }

    pub(crate) fn new(kind: Kind, object: Node, namespace: &str) -> Self {
        let (metadata, spec) = (&object["metadata"], &object["spec"]);
        let namespace = given(&metadata["namespace"]).unwrap_or(namespace).to_owned();
        let clusters = [
            &spec["destination"]["server"],
            &spec["destination"]["name"],
            &spec["kubeConfig"]["secretRef"]["name"],
            &metadata["context"],
        ];
        let cluster = clusters
            .into_iter()
            .find_map(given)
            .filter(|it| !matches!(*it, "in-cluster" | "https://kubernetes.default.svc"));
        let name = match (&kind, given(&metadata["context"])) {
            (Kind::Top(path), _) => format!("./{path}"),
            (_, context) => {
                let context = context.map(|context| format!(" on {context}")).unwrap_or_default();
                format!("{} {namespace}/{}{context}", object["kind"].text(), metadata["name"].text())
            }
        };
        Self {
            kind,
            name,
            namespace,
            cluster: cluster.unwrap_or_default().to_owned(),
            object,
            parent: None,
            home: None,
        }
    }

    pub(crate) fn render(&self, job: &Job) -> Result<Output> {
        let object = &self.object;
        let mut output = match &self.kind {
            Kind::Top(path) => top::top(job, &job.root.join(path)),
            Kind::Release => release::release(
                job,
                object,
                &self.home.as_ref().map_or(job.root.clone(), |it| it.on_side_of(&job.root)),
            ),
            Kind::Kustomization => flux::kustomization(job, object),
            Kind::HelmRelease => flux::helm_release(job, object),
            Kind::Application => argo::application(job, object),
            Kind::ApplicationSet => argo::application_set(job, object),
            Kind::OfHelmfile(release) => helmfile::helmfile_release(job, release),
        }?;
        if job.used.has_decrypted.get() {
            output.objects.iter_mut().for_each(|object| job.sources().secrets().mark_discovered(object));
        }
        Ok(output)
    }
}

impl Unit {
    pub(crate) fn objects(&self) -> &[Node] {
        self.output.as_ref().map_or(&[], |output| &output.objects)
    }

    /// Why it could not be rendered.
    pub(crate) fn error(&self) -> Option<Diagnostic> {
        let error = self.output.as_ref().err()?.clone();
        Some(if self.is_top() {
            error
        } else {
            error.or_at(self.declared.object["kind"].origin).context(&self.declared.name)
        })
    }

    /// A unit without objects for each directory that this one was built without.
    pub(crate) fn left_out(&self) -> Vec<Unit> {
        let unit = |(path, LeftOut { error, reads }): (String, LeftOut)| Unit {
            declared: Declared::new(Kind::Top(path), Node::default(), &self.declared.namespace),
            output: error.map_or(Ok(Output { objects: Vec::new(), namespace: String::new(), home: None }), Err),
            used: Used { reads, ..Used::default() },
        };
        self.used.left_out.borrow().clone().into_iter().map(unit).collect()
    }

    pub(crate) fn is_top(&self) -> bool {
        matches!(self.declared.kind, Kind::Top(_))
    }

    /// Its cluster, and its identity with the namespace that it ends up in.
    pub(crate) fn identify(&self, object: &Node) -> (&str, ObjectId) {
        let mut id = ObjectId::of(object);
        if is_cluster_scoped(&id.group, &id.kind) == Some(true) {
            id.namespace = "".into();
        } else if let (true, Ok(output)) = (id.namespace.is_empty(), &self.output) {
            id.namespace = output.namespace.as_str().into();
        }
        (&self.declared.cluster, id)
    }
}

/// The object with the namespace that it ends up in.
pub(crate) fn placed(object: &Node, id: &ObjectId) -> Node {
    let mut placed = object.clone();
    if object["metadata"]["namespace"].text().is_empty() && !id.namespace.is_empty() {
        placed.set(&["metadata", "namespace"], id.namespace.clone());
    }
    placed
}
