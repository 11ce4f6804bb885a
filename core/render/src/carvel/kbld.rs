//! Replaces references to images as kbld does, from locks and overrides. It asks no registry, and builds nothing.

use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_resource::{ObjectId, flatten_lists};

/// The annotation of a locked image that holds its reference as the templates write it.
const ID: &str = "kbld.carvel.dev/id";

#[derive(Default)]
struct Config {
    /// The first that matches counts.
    overrides: Vec<Override>,
    /// Entries of `searchRules`. The first that matches counts, and any key `image` matches after them.
    rules: Vec<Node>,
}

struct Override {
    /// Holds `image` or `imageRepo`.
    matcher: Node,
    image: String,
}

enum Segment {
    Key(String),
    Index(usize),
}

pub(super) fn is_lock(document: &Node) -> bool {
    document["apiVersion"].text().starts_with("imgpkg.carvel.dev/") && document["kind"].text() == "ImagesLock"
}

/// The documents without kbld's own, which say what becomes of the images in the rest.
pub(super) fn run(documents: Vec<Node>, warnings: &mut Vec<Diagnostic>) -> Result<Vec<Node>, Diagnostic> {
    let is_own = |it: &Node| is_lock(it) || it["apiVersion"].text().starts_with("kbld.k14s.io/");
    let (own, mut objects): (Vec<Node>, Vec<Node>) = flatten_lists(documents).into_iter().partition(is_own);
    let mut config = Config::default();
    for document in &own {
        if is_lock(document) { config.add_lock(document)? } else { config.add(document, warnings)? }
    }
    let mut loose = Vec::new();
    for object in &mut objects {
        let mut search = Search { overrides: &config.overrides, path: Vec::new(), is_loose: false };
        search.visit(object, &config.rules, true)?;
        loose.extend(search.is_loose.then(|| ObjectId::of(object)));
    }
    if let Some(first) = loose.first() {
        let more = if loose.len() > 1 { format!(" and {} more", loose.len() - 1) } else { String::new() };
        let warning = Diagnostic::warning(format!("no lock pins an image of {first}{more}, so its tag is kept"));
        warnings.push(warning.note("kbld would ask the image's registry for the digest"));
    }
    Ok(objects)
}

impl Config {
    fn add_lock(&mut self, lock: &Node) -> Result<(), Diagnostic> {
        for entry in lock["images"].items() {
            let image = entry["image"].text();
            if !image.contains("@sha256:") {
                return Err(Diagnostic::error("a locked image must be named by its digest").at(entry.origin));
            }
            let mut matcher = Node::empty_map();
            matcher.set(&["image"], entry["annotations"][ID].clone());
            self.overrides.push(Override { matcher, image: image.to_owned() });
        }
        Ok(())
    }

    fn add(&mut self, config: &Node, warnings: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        const READ: [&str; 7] =
            ["apiVersion", "kind", "metadata", "minimumRequiredVersion", "overrides", "searchRules", "keys"];
        for (key, node) in config.fields().filter(|(key, _)| !READ.contains(key)) {
            let warning = Diagnostic::warning(format!("kbld's `{key}` has no effect: no image is built or pushed"));
            warnings.push(warning.at(node.origin));
        }
        for entry in config["overrides"].items() {
            if !entry["tagSelection"].is_null() {
                let error = Diagnostic::error("kbld's `tagSelection` is not supported").at(entry.origin);
                return Err(error.hint("name the tag or digest in `newImage`"));
            }
            let Some(image) = entry["newImage"].as_str() else {
                return Err(Diagnostic::error("an override needs a `newImage`").at(entry.origin));
            };
            self.overrides.push(Override { matcher: entry.clone(), image: image.to_owned() });
        }
        for key in config["keys"].items() {
            let mut rule = Node::empty_map();
            rule.set(&["keyMatcher", "name"], key.clone());
            self.rules.push(rule);
        }
        self.rules.extend(config["searchRules"].items().iter().cloned());
        Ok(())
    }
}

struct Search<'a> {
    overrides: &'a [Override],
    path: Vec<Segment>,
    /// Whether an image is left without a digest.
    is_loose: bool,
}

impl Search<'_> {
    fn visit(&mut self, node: &mut Node, rules: &[Node], by_default: bool) -> Result<(), Diagnostic> {
        if node.as_str().is_some() {
            let is_image = matches!(self.path.last(), Some(Segment::Key(key)) if key == "image");
            return match rules.iter().find(|rule| self.matches(rule, node.text())) {
                Some(rule) => self.update(node, &rule["updateStrategy"]),
                None if by_default && is_image => self.update(node, &Node::default()),
                None => Ok(()),
            };
        }
        for (key, child) in node.as_map_mut().into_iter().flat_map(|map| map.iter_mut()) {
            self.path.push(Segment::Key(key.to_owned()));
            self.visit(child, rules, by_default)?;
            self.path.pop();
        }
        for (index, child) in node.as_seq_mut().into_iter().flatten().enumerate() {
            self.path.push(Segment::Index(index));
            self.visit(child, rules, by_default)?;
            self.path.pop();
        }
        Ok(())
    }

    fn matches(&self, rule: &Node, text: &str) -> bool {
        let (key, value) = (&rule["keyMatcher"], &rule["valueMatcher"]);
        let fits = |(wanted, segment): (&Node, &Segment)| match segment {
            Segment::Key(key) => wanted.as_str() == Some(key.as_str()),
            Segment::Index(index) => {
                wanted["allIndexes"].as_bool() == Some(true) || wanted["index"].as_i64() == Some(*index as i64)
            }
        };
        let key_fits = match key["path"].as_seq() {
            Some(path) => path.len() == self.path.len() && path.iter().zip(&self.path).all(fits),
            None => key.is_null() || self.path.last().is_some_and(|last| fits((&key["name"], last))),
        };
        key_fits && if value.is_null() { !key.is_null() } else { names(value, text) }
    }

    fn update(&mut self, node: &mut Node, strategy: &Node) -> Result<(), Diagnostic> {
        let text = match strategy.fields().next() {
            Some(("none", _)) => return Ok(()),
            Some((format @ ("yaml" | "json"), inner)) => {
                let source = Sources::new().add_unquoted(format, node.text());
                let invalid = |_| Diagnostic::error(format!("a search rule of kbld expects {format} here"));
                let parsed = yaml::parse(&source).map_err(invalid);
                let mut documents = parsed.map_err(|error| error.at(node.origin).without_excerpt())?.documents;
                let outer = std::mem::take(&mut self.path);
                for document in &mut documents {
                    self.visit(document, inner["searchRules"].items(), false)?;
                }
                self.path = outer;
                if format == "json" {
                    documents.iter().map(Node::to_json).collect()
                } else {
                    yaml::emit_all(&documents)
                }
            }
            None | Some(("entireString", _)) => {
                let found = self.overrides.iter().find(|entry| names(&entry.matcher, node.text()));
                let image = found.map_or(node.text(), |entry| entry.image.as_str());
                self.is_loose |= !image.is_empty() && !image.contains('@');
                image.to_owned()
            }
            Some((other, _)) => {
                return Err(Diagnostic::error(format!("kbld has no update strategy `{other}`")).at(strategy.origin));
            }
        };
        *node = Node::new(text.as_str(), node.origin);
        Ok(())
    }
}

/// Whether a map with `image` or `imageRepo` means this reference.
fn names(matcher: &Node, reference: &str) -> bool {
    let name = reference.split_once('@').map_or(reference, |(name, _)| name);
    let repository = name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |(rest, _)| rest);
    matcher["image"].as_str() == Some(reference) || matcher["imageRepo"].as_str() == Some(repository)
}
