//! The Applications that an `ApplicationSet` makes.

use std::collections::HashSet;

use pkg_document::{Diagnostic, Node};

use super::generators::generate;
use super::template::Templates;
use crate::Result;
use crate::fields::{is_on, merge};
use crate::job::{Job, Output};

pub(crate) fn application_set(job: &Job, object: &Node) -> Result<Output> {
    let spec = &object["spec"];
    let (templates, mut objects, mut names) =
        (Templates { job, is_go: is_on(&spec["goTemplate"]) }, Vec::new(), HashSet::new());
    for generator in spec["generators"].items() {
        let mut template = spec["template"].clone();
        generator
            .fields()
            .filter_map(|(_, options)| options.get("template"))
            .for_each(|own| lay_over(&mut template, own));
        for parameters in generate(templates, generator)? {
            let mut application = Node::empty_map();
            application.origin = template.origin;
            application.set(&["apiVersion"], "argoproj.io/v1alpha1");
            application.set(&["kind"], "Application");
            merge(&mut application, &templates.fill(&template, &parameters)?);
            merge(&mut application, &job.values_in(&templates.fill(&spec["templatePatch"], &parameters)?)?);
            application.set(&["metadata", "namespace"], job.namespace);
            let name = application["metadata"]["name"].text();
            if !names.insert(name.to_owned()) {
                return Err(Diagnostic::error(format!("it makes two Applications called `{name}`"))
                    .at(template["metadata"]["name"].origin));
            }
            objects.push(application);
        }
    }
    Ok(Output { objects, namespace: job.namespace.to_owned(), home: None })
}

/// A generator's own template must spell out some fields, and leaves those empty that it does not mean.
fn lay_over(template: &mut Node, own: &Node) {
    for (key, value) in own.fields().filter(|(_, value)| !value.is_null() && value.as_str() != Some("")) {
        match template.get_mut(key).filter(|_| value.as_map().is_some()) {
            Some(inner) => lay_over(inner, value),
            None => template.set(&[key], value.clone()),
        }
    }
}
