//! Reads the layers of values, lowest first, and points out a given value that a higher layer hides.

use pkg_document::{Diagnostic, FileSet, Node, Origin, Sensitivity, Severity, Source, Sources, yaml};

use super::lossy;
use super::set::NewList;
use super::tree::{child_path, merge, merge_all};
use crate::package::yaml_path;
use crate::{Inputs, Kind, Layer, Package};

/// One layer above the package's defaults.
#[derive(Clone)]
pub(crate) enum Step {
    Plain(Node),
    /// A ytt `#@data/values` file, which only ytt can evaluate.
    Computed {
        name: String,
        text: String,
    },
}

/// How many items the lists that `--set` indexes may have, summed over all its entries.
const MAX_SET_ITEMS: usize = 2_000_000;

#[derive(Clone)]
pub(crate) struct Layered {
    /// The `values.yaml` of a package in our format. Other tools find their own defaults.
    pub(crate) defaults: Option<Node>,
    /// The defaults and the profile's values, merged.
    pub(crate) own: Node,
    pub(crate) steps: Vec<Step>,
    /// The plain layers that the user gave, merged.
    pub(crate) user: Node,
    /// The defaults and all plain steps, merged.
    pub(crate) merged: Node,
    /// Those that meet nothing in `merged`, and so may drop a chart's default.
    pub(crate) new_lists: Vec<NewList>,
    pub(crate) warnings: Vec<Diagnostic>,
    /// Counts towards [`MAX_SET_ITEMS`].
    set_items: usize,
}

impl Layer {
    /// What messages call it.
    pub(super) fn name(&self) -> String {
        match self {
            Self::File { name, .. } => name.clone(),
            Self::Set(setting) => setting.name(),
            Self::Values(_) => "`values`".into(),
        }
    }
}

/// The plain values that the layers give together.
pub fn merge_layers(sources: &Sources, layers: &[Layer]) -> Result<Node, Diagnostic> {
    let mut layered = Layered::empty();
    layers.iter().try_for_each(|layer| layered.add(sources, layer, false))?;
    Ok(layered.user)
}

impl Layered {
    fn empty() -> Self {
        let (user, merged) = (Node::empty_map(), Node::empty_map());
        Self {
            defaults: None,
            own: Node::empty_map(),
            steps: Vec::new(),
            user,
            merged,
            new_lists: Vec::new(),
            warnings: Vec::new(),
            set_items: 0,
        }
    }

    pub(crate) fn new(
        sources: &Sources,
        package: &Package,
        profile: Option<&FileSet>,
        inputs: &Inputs,
    ) -> Result<Self, Diagnostic> {
        let is_ours = package.kind() == Kind::Package;
        let mut layered = Self::empty();
        if is_ours {
            layered.defaults = layered.read_own(sources, package.files())?;
            layered.merged = layered.defaults.clone().unwrap_or_else(Node::empty_map);
        }
        if let Some(profile) = profile
            && let Some(values) = layered.read_own(sources, profile)?
        {
            layered.push(sources, values);
        }
        layered.own = layered.merged.clone();
        if let Some(values) = &inputs.old_defaults {
            layered.push(sources, values.clone());
        }
        for layer in &inputs.values {
            let before = layered.user.clone();
            layered.add(sources, layer, is_ours)?;
            if inputs.are_layers_declared {
                continue;
            }
            let mut shadows = Shadows { sources, by_item: matches!(layer, Layer::Set(_)), found: Vec::new() };
            shadows.search("", &before, &layered.user);
            layered.warnings.extend(shadows.warnings(layer));
        }
        let plain =
            layered.steps.iter_mut().filter_map(|step| if let Step::Plain(it) = step { Some(it) } else { None });
        plain.chain([&mut layered.user, &mut layered.merged]).for_each(|it| sources.secrets().mark_discovered(it));
        Ok(layered)
    }

    /// Whether `merged` lacks a layer, because ytt has yet to evaluate it.
    pub(crate) fn is_computed(&self) -> bool {
        self.computed_file().is_some()
    }

    /// The name of the first layer that only ytt can evaluate.
    pub(crate) fn computed_file(&self) -> Option<&str> {
        self.steps.iter().find_map(|step| match step {
            Step::Computed { name, .. } => Some(name.as_str()),
            Step::Plain(_) => None,
        })
    }

    fn add(&mut self, sources: &Sources, layer: &Layer, is_ours: bool) -> Result<(), Diagnostic> {
        match layer {
            Layer::Set(setting) => {
                self.set_items += setting.items_written(&self.user);
                if self.set_items > MAX_SET_ITEMS {
                    let message =
                        format!("the lists that are set by index are past the limit of {MAX_SET_ITEMS} items");
                    return Err(Diagnostic::error(message).context(setting.name()).hint("give them in a values file"));
                }
                if let Some(list) = setting.new_list(&self.user) {
                    self.add_new_list(list);
                }
                let values = setting.apply(sources, &mut self.user)?;
                self.push(sources, values);
            }
            Layer::Values(values) => {
                merge(sources, &mut self.user, values);
                self.push(sources, values.clone());
            }
            Layer::File { name, text, sensitivity: Sensitivity::Public } if is_ours && is_data_values(text) => {
                self.steps.push(Step::Computed { name: name.clone(), text: text.clone() });
            }
            Layer::File { name, text, sensitivity } => {
                let source = sources.add_as(name, text, *sensitivity);
                for mut values in self.read(sources, &source, is_ours)? {
                    if *sensitivity == Sensitivity::Secret {
                        sources.secrets().mark(&mut values);
                    }
                    merge(sources, &mut self.user, &values);
                    self.push(sources, values);
                }
            }
        }
        Ok(())
    }

    /// Warns if the list replaces a default. If no default is known yet, it is kept to be checked against a chart's.
    pub(super) fn add_new_list(&mut self, list: NewList) {
        match list.keys.iter().try_fold(&self.merged, |node, key| node.get(key)) {
            Some(default) => self.warnings.extend(list.warning(default)),
            None => self.new_lists.push(list),
        }
    }

    pub(super) fn push(&mut self, sources: &Sources, values: Node) {
        merge(sources, &mut self.merged, &values);
        self.steps.push(Step::Plain(values));
    }

    /// The `values.yaml` of a package or profile.
    fn read_own(&mut self, sources: &Sources, files: &FileSet) -> Result<Option<Node>, Diagnostic> {
        let Some(path) = yaml_path(files, "values")? else { return Ok(None) };
        let documents = self.read(sources, &files.source(sources, &path)?, true)?;
        Ok(merge_all(sources, documents))
    }

    /// A file's documents. No diagnostic quotes a line, since any of them may hold a password.
    fn read(&mut self, sources: &Sources, source: &Source, strict: bool) -> Result<Vec<Node>, Diagnostic> {
        let parsed = yaml::parse(source).map_err(Diagnostic::without_excerpt)?;
        if let Some(slip) = parsed.warnings.first().filter(|_| strict) {
            return Err(slip.clone().with_severity(Severity::Error));
        }
        self.warnings.extend(parsed.warnings);
        if let Some(offset) = source.text().find(": #@ ") {
            let warning = Diagnostic::warning("this values file is plain YAML, so its `#@` code is only a comment");
            self.warnings.push(warning.at(source.at(offset)).without_excerpt());
        }
        if let Some(offset) = source.text().find("#@overlay/") {
            let warning = Diagnostic::warning("this values file is plain YAML, so its `#@overlay/` is only a comment");
            let warning = warning.hint("to change objects, pass the file with --overlay or --overlay-secret");
            self.warnings.push(warning.at(source.at(offset)).without_excerpt());
        }
        for document in &parsed.documents {
            if document.as_map().is_none() {
                let message = format!("values must be a map, not of type {}", document.type_name());
                let error = Diagnostic::error(message).at(document.origin).without_excerpt();
                return Err(error.hint("write `key: value`, with a space after the colon"));
            }
            if let Some(mac) = document["sops"].get("mac").filter(|mac| mac.text().starts_with("ENC[")) {
                let error =
                    Diagnostic::error("these values are encrypted with SOPS, and a package's own are not decrypted");
                return Err(error
                    .at(mac.origin)
                    .without_excerpt()
                    .hint("keep the file outside the package, and pass it with -f"));
            }
            lossy::warn(sources, "", document, &mut self.warnings);
        }
        Ok(parsed.documents)
    }
}

fn is_data_values(text: &str) -> bool {
    text.trim_start_matches('\u{feff}').lines().any(|line| line.trim_end() == "#@data/values")
}

/// The values that one layer changed.
struct Shadows<'a> {
    sources: &'a Sources,
    /// Whether the layer can change one item of a list, and leave the rest.
    by_item: bool,
    found: Vec<(String, Origin)>,
}

impl Shadows<'_> {
    fn search(&mut self, path: &str, before: &Node, after: &Node) {
        if before == after {
            return;
        }
        if before.as_map().is_some() && after.as_map().is_some() {
            for (key, old) in before.fields() {
                self.search(&child_path(path, key), old, &after[key]);
            }
        } else if self.by_item && before.as_seq().is_some() && before.origin == after.origin {
            for (index, old) in before.items().iter().enumerate().filter(|(_, old)| !old.is_null()) {
                self.search(&format!("{path}[{index}]"), old, &after[index]);
            }
        } else {
            self.found.push((path.to_owned(), before.origin));
        }
    }

    /// One warning for each lower layer that lost values.
    fn warnings(self, layer: &Layer) -> Vec<Diagnostic> {
        const SHOWN: usize = 5;
        let higher = layer.name();
        let mut groups: Vec<(String, Origin, Vec<String>)> = Vec::new();
        for (path, origin) in self.found {
            let Some((source, _)) = self.sources.resolve(origin) else { continue };
            match groups.iter_mut().find(|group| group.0 == source.name()) {
                Some(group) => group.2.push(path),
                None => groups.push((source.name().to_owned(), origin, vec![path])),
            }
        }
        let warning = |(lower, origin, paths): (String, Origin, Vec<String>)| {
            let shown = paths[..paths.len().min(SHOWN)].join("`, `");
            let more = if paths.len() > SHOWN { format!(" and {} more", paths.len() - SHOWN) } else { String::new() };
            let warning = Diagnostic::warning(format!("{higher} overrides `{shown}`{more} from {lower}"));
            let warning = warning.at(origin).without_excerpt();
            match layer {
                Layer::Set(setting) => warning.hint(format!("a release forgets it with `--unset {}`", setting.path)),
                Layer::File { .. } | Layer::Values(_) => warning,
            }
        };
        groups.into_iter().filter(|group| group.0 != higher).map(warning).collect()
    }
}
