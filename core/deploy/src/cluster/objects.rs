//! The API's verbs, on untyped objects.

use async_recursion::async_recursion as boxed;
use http::Method;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use pkg_document::{Diagnostic, Node, Str};
use pkg_plan::{FIELD_MANAGER, Kind};
use pkg_resource::{ObjectId, split_api_version};
use serde_json::json;

use super::{Call, Cluster, Error};

const PAGE: &str = "1000";
const METADATA_ONLY: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,application/json";

pub(super) fn escape(text: &str) -> impl std::fmt::Display {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_');
    utf8_percent_encode(text, RESERVED)
}

/// The objects of one kind, in one version, in one namespace or in all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Address {
    api_version: Str,
    kind: Str,
    pub(super) path: String,
}

/// Which objects of a collection to list.
#[derive(Clone, Copy, Default)]
pub(crate) struct Query<'a> {
    pub(crate) labels: &'a str,
    pub(crate) fields: &'a str,
    pub(crate) metadata_only: bool,
}

impl Address {
    pub(crate) fn new(api_version: &str, kind: &str, plural: &str, namespace: &str) -> Self {
        let root = match split_api_version(api_version) {
            ("", version) => format!("/api/{}", escape(version)),
            (group, version) => format!("/apis/{}/{}", escape(group), escape(version)),
        };
        let scope = if namespace.is_empty() { String::new() } else { format!("/namespaces/{}", escape(namespace)) };
        Self { api_version: api_version.into(), kind: kind.into(), path: format!("{root}{scope}/{}", escape(plural)) }
    }

    /// In `api_version` if that is served, else in the preferred version.
    pub(crate) fn of(kind: &Kind, api_version: &str, namespace: &str) -> Self {
        let served = kind.serves(split_api_version(api_version).1);
        let api_version = if served { api_version.to_owned() } else { kind.preferred_api_version() };
        Self::new(&api_version, &kind.kind, &kind.plural, if kind.namespaced { namespace } else { "" })
    }

    pub(crate) fn secrets(namespace: &str) -> Self {
        Self::new("v1", "Secret", "secrets", namespace)
    }

    pub(crate) fn path_of(&self, name: &str) -> String {
        format!("{}/{}", self.path, escape(name))
    }

    pub(crate) fn get(&self, name: &str) -> Call {
        Call::get(self.path_of(name))
    }

    pub(crate) fn list_named(&self, name: &str) -> Call {
        Call::get(&*self.path).query("fieldSelector", &format!("metadata.name={name}"))
    }

    pub(crate) fn create(&self, object: &Node) -> Call {
        Call::new(Method::POST, &*self.path).query("fieldManager", FIELD_MANAGER).body("application/json", object)
    }

    pub(crate) fn replace(&self, object: &Node) -> Call {
        self.write(Method::PUT, object["metadata"]["name"].text()).body("application/json", object)
    }

    pub(crate) fn apply(&self, object: &Node) -> Call {
        let call = self.write(Method::PATCH, object["metadata"]["name"].text());
        call.query("force", "true").query("fieldValidation", "Strict").body("application/apply-patch+yaml", object)
    }

    pub(crate) fn merge(&self, name: &str, patch: &Node) -> Call {
        self.write(Method::PATCH, name).body("application/merge-patch+json", patch)
    }

    /// Deletes the object only if it is still as `preconditions` say. Without the policy, a Job's Pods would stay.
    pub(crate) fn delete(&self, name: &str, preconditions: serde_json::Value) -> Call {
        let options = json!({"propagationPolicy": "Background", "preconditions": preconditions});
        Call::new(Method::DELETE, self.path_of(name)).body("application/json", &options.into())
    }

    fn write(&self, method: Method, name: &str) -> Call {
        Call::new(method, self.path_of(name)).query("fieldManager", FIELD_MANAGER)
    }
}

fn unless_forbidden<T>(answer: Result<T, Error>) -> Result<Option<T>, Error> {
    match answer {
        Err(error) if error.code() == 403 => Ok(None),
        answer => answer.map(Some),
    }
}

impl Cluster {
    /// Where an object lives; `None` if its kind is not served.
    pub(crate) fn address(&self, id: &ObjectId, api_version: &str) -> Option<Address> {
        self.catalog().kind_of(id).map(|kind| Address::of(kind, api_version, &id.namespace))
    }

    pub(crate) async fn list(&self, address: &Address, query: Query<'_>) -> Result<Vec<Node>, Error> {
        let mut objects = Vec::new();
        let mut next = String::new();
        loop {
            let parameters = [
                ("limit", PAGE),
                ("labelSelector", query.labels),
                ("fieldSelector", query.fields),
                ("continue", &next),
            ];
            let given = parameters.into_iter().filter(|(_, value)| !value.is_empty());
            let call = given.fold(Call::get(&*address.path), |call, (key, value)| call.query(key, value));
            let call = if query.metadata_only { call.accept(METADATA_ONLY) } else { call };
            let Some(mut page) = self.find(call).await? else { return Ok(objects) };
            for mut object in page.get_mut("items").and_then(Node::as_seq_mut).map(std::mem::take).unwrap_or_default() {
                // The items of a built-in kind's list do not say what they are.
                object.set(&["apiVersion"], address.api_version.clone());
                object.set(&["kind"], address.kind.clone());
                objects.push(object);
            }
            next = page["metadata"]["continue"].text().to_owned();
            if next.is_empty() {
                return Ok(objects);
            }
        }
    }

    /// `None` if this user may not list the collection.
    pub(crate) async fn list_if_allowed(
        &self,
        address: &Address,
        query: Query<'_>,
    ) -> Result<Option<Vec<Node>>, Error> {
        unless_forbidden(self.list(address, query).await)
    }

    /// `None` also if the kind has no `list` verb. It is for callers that can read the objects by name instead.
    pub(crate) async fn list_if_possible(
        &self,
        address: &Address,
        query: Query<'_>,
    ) -> Result<Option<Vec<Node>>, Error> {
        match self.list_if_allowed(address, query).await {
            Err(error) if error.code() == 405 => Ok(None),
            listed => listed,
        }
    }

    /// One object, or without a name all of the kind as a `List`. `None` if it or its kind does not exist.
    #[boxed]
    pub async fn lookup(&self, api_version: &str, id: &ObjectId) -> Result<Option<Node>, Diagnostic> {
        let Some(address) = self.address(id, api_version) else { return Ok(None) };
        if !id.name.is_empty() {
            return self.find(address.get(&id.name)).await.map_err(|error| error.cannot(format_args!("read {id}")));
        }
        let items = self
            .list(&address, Query::default())
            .await
            .map_err(|error| error.cannot(format_args!("list {}", id.kind)))?;
        let mut list =
            Node::from(json!({"apiVersion": api_version, "kind": format!("{}List", id.kind), "metadata": {}}));
        list.set(&["items"], items);
        Ok(Some(list))
    }

    /// One object, or without a name all of the kind. `None` if this user may not read them.
    #[boxed]
    pub async fn readable(&self, id: &ObjectId) -> Result<Option<Vec<Node>>, Diagnostic> {
        let Some(address) = self.address(id, "") else { return Ok(Some(Vec::new())) };
        let found = match id.name.as_str() {
            "" => self.list(&address, Query::default()).await,
            name => self.find(address.get(name)).await.map(Vec::from_iter),
        };
        unless_forbidden(found).map_err(|error| error.cannot(format_args!("read {id}")))
    }

    /// The CRD of a kind, if it has one that this user may read.
    #[boxed]
    pub async fn readable_crd(&self, kind: &pkg_plan::Kind) -> Result<Option<Node>, Diagnostic> {
        let name = format!("{}.{}", kind.plural, kind.group);
        let id = ObjectId::new("apiextensions.k8s.io", "CustomResourceDefinition", "", &name);
        Ok(self.readable(&id).await?.and_then(|mut found| found.pop()))
    }

    #[boxed]
    pub async fn secret(&self, namespace: &str, name: &str) -> Result<Option<Node>, Diagnostic> {
        let found = self.find(Address::secrets(namespace).get(name)).await;
        found.map_err(|error| error.cannot(format_args!("read the Secret `{name}`")))
    }

    #[boxed]
    pub async fn config_map(&self, namespace: &str, name: &str) -> Result<Option<Node>, Diagnostic> {
        let found = self.find(Address::new("v1", "ConfigMap", "configmaps", namespace).get(name)).await;
        found.map_err(|error| error.cannot(format_args!("read the ConfigMap `{name}`")))
    }

    /// Sends a merge patch for an object that belongs to no release.
    #[boxed]
    pub async fn patch(&self, id: &ObjectId, patch: &Node) -> Result<(), Diagnostic> {
        let address = self.address(id, "").ok_or_else(|| Diagnostic::error(format!("there is no {id}")))?;
        let sent = self.call(address.merge(&id.name, patch)).await;
        sent.map(drop).map_err(|error| error.cannot(format_args!("change {id}")))
    }

    /// The Secrets of the type that people create by hand.
    #[boxed]
    pub async fn opaque_secrets(&self, namespace: &str) -> Result<Vec<Node>, Diagnostic> {
        let query = Query { fields: "type=Opaque", labels: "!pkg/release", ..Query::default() };
        self.list(&Address::secrets(namespace), query).await.map_err(|error| error.cannot("list Secrets"))
    }
}
