//! Keeps one resource that cannot be parsed from failing the list of all, and so from stopping every tenant's releases.
//!
//! The API server takes far deeper nesting than the JSON parser does. `kube`'s own guard parses the whole object too.

use std::borrow::Cow;

use kube::Resource;
use kube::api::{ApiResource, DynamicObject, ObjectMeta};
use kube::runtime::watcher::Event;
use serde::{Deserialize, Deserializer};
use serde_json::value::RawValue;

/// A resource, or else its name and version with the reason why the rest cannot be read.
#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    object: DynamicObject,
    fault: Option<String>,
}

#[derive(Deserialize)]
struct Outline {
    metadata: Identity,
}

/// The other metadata mirrors the object's nesting, in `managedFields`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Identity {
    name: Option<String>,
    namespace: Option<String>,
    resource_version: Option<String>,
}

impl<'de> Deserialize<'de> for Attempt {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let json = Box::<RawValue>::deserialize(deserializer)?;
        let fault = match serde_json::from_str(json.get()) {
            Ok(object) => return Ok(Self { object, fault: None }),
            Err(error) => Some(error.to_string()),
        };
        let outline: Outline = serde_json::from_str(json.get()).map_err(serde::de::Error::custom)?;
        let Identity { name, namespace, resource_version } = outline.metadata;
        let metadata = ObjectMeta { name, namespace, resource_version, ..ObjectMeta::default() };
        Ok(Self { object: DynamicObject { types: None, metadata, data: serde_json::Value::Null }, fault })
    }
}

/// The event with its plain object. A resource that cannot be read is reported, and counts as absent.
pub(crate) fn readable(event: Event<Attempt>, report: impl Fn(&DynamicObject, &str)) -> Option<Event<DynamicObject>> {
    if let Event::Apply(attempt) | Event::InitApply(attempt) = &event
        && let Some(fault) = &attempt.fault
    {
        report(&attempt.object, fault);
    }
    Some(match event {
        Event::Apply(Attempt { object, fault: None }) => Event::Apply(object),
        Event::Apply(attempt) | Event::Delete(attempt) => Event::Delete(attempt.object),
        Event::Init => Event::Init,
        Event::InitApply(attempt) => Event::InitApply(attempt.fault.is_none().then_some(attempt.object)?),
        Event::InitDone => Event::InitDone,
    })
}

impl Resource for Attempt {
    type DynamicType = ApiResource;
    type Scope = <DynamicObject as Resource>::Scope;

    fn kind(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::kind(resource)
    }

    fn group(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::group(resource)
    }

    fn version(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::version(resource)
    }

    fn plural(resource: &ApiResource) -> Cow<'_, str> {
        DynamicObject::plural(resource)
    }

    fn meta(&self) -> &ObjectMeta {
        self.object.meta()
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        self.object.meta_mut()
    }
}
