//! Walks a helmfile and those that it lists, and gathers their releases.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use pkg_document::{Diagnostic, Node, some_of};

use crate::environment::Environment;
use crate::expand::{self, Scope};
use crate::inherit::Inheritance;
use crate::merge::{self, Lists, either};
use crate::reader::Reader;
use crate::selector::Selectors;
use crate::state::{self, Loaded, State};
use crate::text::given;
use crate::{EntryKind, MAX_DEPTH, MAX_RELEASES, ReleaseId, Result, paths};

/// The names under which a directory holds its helmfile.
pub(crate) const NAMES: [&str; 3] = ["helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"];

/// A release with its own fields settled. Its chart and values have not been looked at.
pub(crate) struct Declared {
    pub(crate) scope: Rc<Scope>,
    pub(crate) spec: Node,
    pub(crate) enabled: bool,
    pub(crate) selected: bool,
    pub(crate) needs: Vec<ReleaseId>,
}

impl Declared {
    pub(crate) fn id(&self) -> ReleaseId {
        let (spec, state) = (&self.spec, &self.scope.state);
        let environment = &state.spec["environments"][state.environment.name.as_str()];
        ReleaseId {
            kube_context: given(either(&spec["kubeContext"], &environment["kubeContext"])),
            namespace: given(&spec["namespace"]),
            name: spec["name"].text().to_owned(),
        }
    }
}

pub(crate) struct Declarations {
    pub(crate) releases: Vec<Declared>,
    /// Those of all files. helmfile adds each to Helm's one list, so a file can use another's.
    pub(crate) repositories: Vec<(PathBuf, Node)>,
}

pub(crate) fn declared_releases(reader: &Reader, path: &Path) -> Result<Declarations> {
    warn_of_both_default_names(reader, path)?;
    let selectors: Vec<Node> = reader.options.selectors.iter().map(|selector| selector.as_str().into()).collect();
    let selectors = Selectors::parse(&selectors)?;
    let overrides = Environment::of_command_line(reader)?;
    let found = Declarations { releases: Vec::new(), repositories: Vec::new() };
    let mut walk = Walk { reader, given: &selectors, found, other_environments: None, files: 0 };
    let call = Call { selectors: &selectors, overrides: overrides.as_ref(), parent: None, inherits: &[], depth: 0 };
    walk.visit(path, &call)?;
    if walk.found.releases.iter().any(|release| release.selected) {
        Ok(walk.found)
    } else {
        Err(walk.nothing_selected(path))
    }
}

/// helmfile refuses to choose between its two default names, unless it is given one.
fn warn_of_both_default_names(reader: &Reader, path: &Path) -> Result<()> {
    if path.ends_with(NAMES[0]) && reader.host.kind(&path.with_file_name(NAMES[1]))?.is_some() {
        let message = format!("{} is read, and {} beside it is not", path.display(), NAMES[1]);
        reader.warn(Diagnostic::warning(message).hint("keep one of them"));
    }
    Ok(())
}

struct Walk<'a> {
    reader: &'a Reader<'a>,
    /// The selectors of the command line.
    given: &'a Selectors,
    found: Declarations,
    /// The environments of the files that lack the chosen one, if any does.
    other_environments: Option<BTreeSet<String>>,
    files: usize,
}

/// What a helmfile is given by the one that lists it.
struct Call<'a> {
    selectors: &'a Selectors,
    overrides: Option<&'a Environment>,
    parent: Option<&'a State>,
    inherits: &'a [Node],
    depth: usize,
}

impl Walk<'_> {
    fn visit(&mut self, path: &Path, call: &Call) -> Result<()> {
        let host = self.reader.host;
        if host.kind(path)? != Some(EntryKind::Directory) {
            return self.visit_file(path, call);
        }
        let mut files = [paths::expand(host, path, "*.y*ml")?, paths::expand(host, path, "*.y*ml.gotmpl")?].concat();
        files.sort();
        files.dedup();
        files.iter().try_for_each(|file| self.visit_file(file, call))
    }

    fn visit_file(&mut self, path: &Path, call: &Call) -> Result<()> {
        let inherits_values = call.inherits.iter().any(|key| key.text() == "environments");
        let inherited = call.parent.filter(|_| inherits_values).map(|parent| &parent.environment);
        let mut state = match state::load(self.reader, path, inherited, call.overrides)? {
            Loaded::State(state) => *state,
            Loaded::OtherEnvironments(names) => {
                self.other_environments.get_or_insert_default().extend(names);
                return Ok(());
            }
        };
        if let Some(parent) = call.parent {
            inherit(&mut state.spec, &parent.spec, call.inherits)?;
        }
        if let Some(namespace) = &self.reader.options.namespace {
            if let Some(own) = state.spec.get("namespace").filter(|own| !own.text().is_empty()) {
                let error = Diagnostic::error("the helmfile sets `namespace`, so no other can be given");
                return Err(error.at(own.origin));
            }
            state.spec.set(&["namespace"], namespace.as_str());
        }
        let repositories = state.spec["repositories"].items().iter();
        self.found.repositories.extend(repositories.map(|entry| (state.directory.clone(), entry.clone())));
        for entry in state.spec["helmfiles"].items() {
            self.visit_entry(&state, entry, call)?;
        }
        self.add_releases(state, call.selectors)
    }

    fn visit_entry(&mut self, state: &State, entry: &Node, call: &Call) -> Result<()> {
        let pattern = entry.get("path").unwrap_or(entry);
        if pattern.text().is_empty() {
            return Err(Diagnostic::error("an entry of `helmfiles` needs a `path`").at(entry.origin));
        }
        if call.depth >= MAX_DEPTH {
            let error = Diagnostic::error(format!("helmfiles nest past the limit of {MAX_DEPTH} levels"));
            return Err(error.at(pattern.origin).hint("look for a helmfile that lists itself"));
        }
        let own = Selectors::parse(entry["selectors"].items())?;
        let keeps_selectors = entry["selectorsInherited"].as_bool() == Some(true);
        if keeps_selectors && !entry["selectors"].items().is_empty() {
            return Err(Diagnostic::error("give `selectors` or `selectorsInherited`, not both").at(entry.origin));
        }
        let handler = &state.spec["missingFileHandler"];
        let matches = self.reader.matching(&state.directory, pattern, handler, "helmfile")?;
        if self.given.exclude(&own) {
            return Ok(());
        }
        let overrides = Environment::of_nested(self.reader, &state.directory, entry["values"].items())?;
        let call = Call {
            selectors: if keeps_selectors || entry["selectors"].is_null() { call.selectors } else { &own },
            overrides: overrides.as_ref(),
            parent: Some(state),
            inherits: entry["inherits"].items(),
            depth: call.depth + 1,
        };
        matches.iter().try_for_each(|path| self.visit(path, &call).map_err(|error| error.or_at(pattern.origin)))
    }

    fn add_releases(&mut self, state: State, selectors: &Selectors) -> Result<()> {
        let scope = Rc::new(Scope::new(state, self.files));
        self.files += 1;
        let mut inheritance = Inheritance::new(self.reader, &scope.state.spec);
        for written in scope.state.spec["releases"].items() {
            if self.found.releases.len() >= MAX_RELEASES {
                let error = Diagnostic::error(format!("the helmfiles are past the limit of {MAX_RELEASES} releases"));
                return Err(error.at(written.origin));
            }
            let spec = expand::release(self.reader, &scope, inheritance.resolve(written)?)?;
            let enabled = scope.condition_holds(&spec["condition"])?;
            let selected = enabled && selectors.matches(&spec["labels"]);
            self.found.releases.push(Declared { scope: scope.clone(), spec, enabled, selected, needs: Vec::new() });
        }
        Ok(())
    }

    fn nothing_selected(&self, path: &Path) -> Diagnostic {
        let (environment, selectors) = (self.reader.environment_name(), &self.reader.options.selectors);
        let path = path.display();
        if let Some(others) = self.other_environments.as_ref().filter(|_| self.found.releases.is_empty()) {
            let error = Diagnostic::error(format!("{path} has no releases in an environment `{environment}`"));
            let names = Vec::from_iter(others.iter().cloned());
            return match names.is_empty() {
                true => error.hint("declare it under `environments`, in each file that has releases for it"),
                false => {
                    error.suggest(environment, &names).note(format!("the environments are {}", some_of(&names, 10)))
                }
            };
        }
        if selectors.is_empty() {
            return Diagnostic::error(format!("{path} has no enabled release in the environment `{environment}`"));
        }
        let selectors = selectors.join("` or `");
        Diagnostic::error(format!("no release of {path} matches `{selectors}` in the environment `{environment}`"))
            .note("a selector reads `labels`, `commonLabels`, `name`, `namespace` and `chart`")
    }
}

/// Puts what an entry's `inherits` names under the nested helmfile's own.
fn inherit(child: &mut Node, parent: &Node, keys: &[Node]) -> Result<()> {
    const KEYS: [&str; 7] =
        ["repositories", "helmDefaults", "commonLabels", "apiVersions", "kubeVersion", "templates", "environments"];
    let mut merged = Node::empty_map();
    for key in keys {
        if !KEYS.contains(&key.text()) {
            let error = Diagnostic::error(format!("`{}` cannot be inherited", key.text())).at(key.origin);
            return Err(error.note(format!("`inherits` takes {}", KEYS.join(", "))));
        }
        if let Some(value) = parent.get(key.text()).filter(|_| key.text() != "environments") {
            merged.set(&[key.text()], value.clone());
        }
    }
    merge::fields(&mut merged, child, Lists::Append);
    *child = merged;
    Ok(())
}
