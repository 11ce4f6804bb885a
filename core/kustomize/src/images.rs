//! `images`: new names, tags and digests for container images.

use foldhash::HashMap;
use pkg_document::Node;

use crate::context::Context;
use crate::field_spec::{self, Create, FieldSpec, unexpected};
use crate::pattern::{self, Mask, Pattern};
use crate::resource::{Resource, or};
use crate::set::ResourceSet;
use crate::{Result, spelling};

struct Rule<'a> {
    entry: &'a Node,
    name: &'a str,
    /// A name is a regular expression, though few use more than the dots of a host name.
    regex: Option<Pattern>,
}

/// Applies the entries in order, each to what the earlier ones left.
pub(crate) fn apply(cx: &Context, set: &mut ResourceSet, entries: &[&Node], specs: &[FieldSpec]) -> Result<()> {
    let rules = entries.iter().map(|entry| Rule::read(entry)).collect::<Result<Vec<_>>>()?;
    let index = Index::of(&rules);
    set.edit_all(cx, |resource| {
        if resource.id.gvk.kind == "CustomResourceDefinition" {
            return Ok(());
        }
        let mut from = 0;
        while let Some(at) = list(resource, specs)?.iter().filter_map(|image| index.next(image.text(), from)).min() {
            visit(resource, specs, &mut |image| rules[at].update(cx, image))?;
            from = at + 1;
        }
        Ok(())
    })
}

/// Finds the rules for an image without trying each.
struct Index<'a> {
    rules: &'a [Rule<'a>],
    simple: HashMap<Mask, HashMap<&'a str, Vec<usize>>>,
    others: Vec<usize>,
}

impl<'a> Index<'a> {
    fn of(rules: &'a [Rule<'a>]) -> Self {
        let mut index = Self { rules, simple: HashMap::default(), others: Vec::new() };
        for (at, rule) in rules.iter().enumerate() {
            match rule.regex {
                None => index.simple.entry(Mask::of(rule.name)).or_default().entry(rule.name).or_default().push(at),
                Some(_) => index.others.push(at),
            }
        }
        index
    }

    /// The position of the first rule that matches, at or after `from`.
    fn next(&self, image: &str, from: usize) -> Option<usize> {
        let simple = self.simple.iter().filter_map(|(mask, names)| names.get(mask.cover(image)?.0.as_str()));
        simple.flatten().chain(&self.others).copied().filter(|&at| at >= from && self.rules[at].matches(image)).min()
    }
}

fn list(resource: &mut Resource, specs: &[FieldSpec]) -> Result<Vec<Node>> {
    let mut images = Vec::new();
    visit(resource, specs, &mut |image| {
        images.push(image.clone());
        Ok(())
    })?;
    Ok(images)
}

/// Visits the image of every container at any depth, then the fields that `specs` name. So most images are visited
/// twice, as in Kustomize.
fn visit(resource: &mut Resource, specs: &[FieldSpec], visitor: &mut dyn FnMut(&mut Node) -> Result<()>) -> Result<()> {
    visit_containers(&mut resource.node, visitor)?;
    field_spec::visit_all(specs, resource, Create::Nothing, visitor)
}

fn visit_containers(node: &mut Node, visitor: &mut dyn FnMut(&mut Node) -> Result<()>) -> Result<()> {
    for item in node.as_seq_mut().into_iter().flatten() {
        visit_containers(item, visitor)?;
    }
    let Some(map) = node.as_map_mut() else { return Ok(()) };
    for (key, value) in map.iter_mut() {
        visit_containers(value, visitor)?;
        if matches!(key, "containers" | "initContainers") {
            for image in value.as_seq_mut().into_iter().flatten().filter_map(|container| container.get_mut("image")) {
                visitor(image)?;
            }
        }
    }
    Ok(())
}

impl<'a> Rule<'a> {
    fn read(entry: &'a Node) -> Result<Self> {
        let name = entry["name"].text();
        let compile = || Pattern::regex(&format!(r"^{name}(:[a-zA-Z0-9_.{{}}-]*)?(@sha256:[a-zA-Z0-9_.{{}}-]*)?$"));
        let regex = if pattern::is_simple(name) {
            None
        } else {
            // Go takes braces that are no repetition, as in a placeholder, literally.
            let literal =
                || Pattern::regex(&format!(r"^{}(:[\w.{{}}-]*)?(@sha256:[\w.{{}}-]*)?$", regex::escape(name)));
            Some(compile().or_else(|_| literal()).map_err(|error| error.at(entry.origin))?)
        };
        Ok(Self { entry, name, regex })
    }

    fn matches(&self, image: &str) -> bool {
        if let Some(regex) = &self.regex {
            return regex.matches(image);
        }
        let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "_.{}-".contains(c));
        pattern::strip_simple(self.name, image).is_some_and(|rest| {
            let (tag, digest) = rest.split_once("@sha256:").unwrap_or((rest, ""));
            (tag.is_empty() || tag.strip_prefix(':').is_some_and(is_word)) && is_word(digest)
        })
    }

    fn update(&self, cx: &Context, image: &mut Node) -> Result<()> {
        if !spelling::is_scalar(image) {
            return Err(unexpected("the name of an image", image));
        }
        if !self.matches(image.text()) {
            return Ok(());
        }
        let setting = |key: &str| self.entry[key].text();
        let (name, old_tag, old_digest) = split(image.text());
        let (tag, digest) = match (setting("newTag"), setting("digest"), setting("tagSuffix")) {
            ("", "", "") => (old_tag.to_owned(), old_digest),
            ("", "", suffix) => (format!("{old_tag}{suffix}"), ""),
            (tag, digest, _) => (tag.to_owned(), digest),
        };
        let mut new = or(setting("newName"), name).to_owned();
        for (separator, part) in [(':', tag.as_str()), ('@', digest)] {
            if !part.is_empty() {
                new.push(separator);
                new.push_str(part);
            }
        }
        if new != image.text() {
            cx.count_bytes(new.len())?;
            cx.overwrite(image, new, self.entry.origin);
        }
        Ok(())
    }
}

/// The name, tag and digest. A colon before the first slash belongs to the host.
fn split(image: &str) -> (&str, &str, &str) {
    let host = image.find('/').unwrap_or(0);
    let (named, digest) =
        image[host..].find('@').map_or((image, ""), |at| (&image[..host + at], &image[host + at + 1..]));
    match named[host..].find(':') {
        Some(at) => (&named[..host + at], &named[host + at + 1..], digest),
        None => (named, "", digest),
    }
}
