//! Checks custom objects against their CRDs, in the server's order: prune, default, validate, then the CEL rules.

mod rules;
mod settle;
mod validate;

use std::collections::HashMap;

use pkg_document::{Diagnostic, Node};
use pkg_resource::{ObjectId, split_api_version};

use crate::finding::{Rule, Site};

pub(crate) struct Definitions<'a> {
    /// Each CRD's `spec`, by group and kind.
    specs: HashMap<(&'a str, &'a str), &'a Node>,
    validator: validate::Validator,
    rules: rules::Rules,
}

impl<'a> Definitions<'a> {
    /// Learns from those of `objects` that are CRDs. A later one replaces an earlier one for the same kind.
    pub(crate) fn new(objects: impl Iterator<Item = &'a Node>) -> Self {
        let specs = objects.filter(|object| ObjectId::of(object).is_crd()).map(|crd| &crd["spec"]);
        let specs = specs.map(|spec| ((spec["group"].text(), spec["names"]["kind"].text()), spec)).collect();
        Self { specs, validator: Default::default(), rules: Default::default() }
    }

    /// Checks the site's object, and tells whether a CRD defines its kind.
    pub(crate) fn check(&mut self, site: &mut Site<'_>) -> bool {
        let object = site.object;
        let (group, name) = split_api_version(object.api_version());
        let kind = object.id().kind.as_str();
        let Some(spec) = self.specs.get(&(group, kind)).copied() else { return false };
        let served = || spec["versions"].items().iter().filter(|version| version["served"].as_bool() == Some(true));
        if let Some(version) = served().find(|version| version["name"].text() == name) {
            self.check_version(site, version);
        } else if spec["version"].text() != name {
            let names: Vec<&str> = served().map(|version| version["name"].text()).collect();
            let error = Diagnostic::error(format!("the CRD does not serve {kind} in `{}`", object.api_version()));
            let error = error.at(object.node()["apiVersion"].origin).note(format!("it serves: {}", names.join(", ")));
            site.report(Rule::UnknownApi, error);
        }
        true
    }

    fn check_version(&mut self, site: &mut Site<'_>, version: &Node) {
        let schema = &version["schema"]["openAPIV3Schema"];
        if schema.is_null() {
            let warning = Diagnostic::warning("its CRD has no schema for this version");
            return site.report(Rule::NoSchema, warning);
        }
        let mut object = site.object.node().clone();
        settle::settle(site, &mut object, schema);
        if !version["subresources"]["status"].is_null() {
            object.remove("status");
        }
        if site.is_sound(|site| self.validator.check(site, &object, schema)) {
            self.rules.check(site, &object, schema);
        }
    }
}

fn is_set(schema: &Node, key: &str) -> bool {
    schema[key].as_bool() == Some(true)
}

/// The schema of a map's value, if it has one.
fn schema_of<'a>(schema: &'a Node, key: &str) -> Option<&'a Node> {
    schema["properties"].get(key).or(schema.get("additionalProperties").filter(|it| it.as_map().is_some()))
}
