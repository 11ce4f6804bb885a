//! Builds a directory as a kustomization, with the edits that Flux or Argo CD make to its file first.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, Mutex, PoisonError};

use pkg_document::yaml::{self, Dialect};
use pkg_document::{Diagnostic, FileSet, Node, Origin, Source};
use pkg_helmfile::{Patches, YamlFile};
use pkg_kustomize::{EntryKind, FILE_NAMES};
use pkg_render::{FileSystem, Package, RemoteBase};

use crate::Result;
use crate::files::Place;
use crate::job::Job;
use crate::repository::{Network, Repository};

/// A kustomization may read any file of its source, as under Flux.
struct Files {
    directory: Place,
    repository: Arc<Repository>,
    /// The name and the text of the kustomization's file, if it is not the one on disk.
    edited: Option<(&'static str, String)>,
    /// The texts that take the place of encrypted files, by their paths.
    decrypted: HashMap<String, Arc<[u8]>>,
    /// The encrypted files that the build has read, and that `decrypted` lacks.
    encrypted: Mutex<Vec<(String, Arc<[u8]>)>>,
    /// What fetched each remote. It keeps a Git base's checkout, to add the submodules and LFS files that are read.
    networks: Mutex<HashMap<RemoteBase, Network>>,
}

impl FileSystem for Files {
    fn kind(&self, path: &str) -> Option<EntryKind> {
        match &self.edited {
            Some((name, _)) if FILE_NAMES.contains(&path) => (path == *name).then_some(EntryKind::File),
            _ => self.directory.join(path).kind(),
        }
    }

    fn real_directory(&self, path: &str) -> Result<String> {
        Ok(path.to_owned())
    }

    fn read(&self, path: &str, _: &str) -> Result<Arc<[u8]>> {
        if let Some((_, text)) = self.edited.as_ref().filter(|(name, _)| path == *name) {
            return Ok(text.as_bytes().into());
        }
        let content = self.directory.join(path).read()?;
        if let Some(plain) = self.decrypted.get(path) {
            return Ok(plain.clone());
        }
        if std::str::from_utf8(&content).is_ok_and(pkg_sops::is_encrypted) {
            self.encrypted.lock().unwrap_or_else(PoisonError::into_inner).push((path.to_owned(), content.clone()));
        }
        Ok(content)
    }

    fn allows_outside_files(&self) -> bool {
        true
    }

    fn read_chart(&self, directory: &str) -> Result<FileSet> {
        self.directory.join(directory).load()
    }

    fn fetch(&self, remote: &RemoteBase) -> Result<(FileSet, String)> {
        let network = self.repository.network_for(remote);
        let fetched = network.fetch(remote)?;
        self.networks.lock().unwrap_or_else(PoisonError::into_inner).insert(remote.clone(), network);
        Ok(fetched)
    }

    fn fetch_more(&self, remote: &RemoteBase, path: &str, with_contents: bool) -> Result<Option<FileSet>> {
        let networks = self.networks.lock().unwrap_or_else(PoisonError::into_inner);
        networks.get(remote).map_or(Ok(None), |network| network.fetch_more(remote, path, with_contents))
    }
}

/// The directory's kustomization, if it has one.
pub(crate) fn read_kustomization(directory: &Place) -> Result<Option<Node>> {
    let Some(file) = FILE_NAMES.iter().map(|name| directory.join(name)).find(|it| it.kind().is_some()) else {
        return Ok(None);
    };
    let parsed = yaml::parse_with(Source::decode(&file.name(), &file.read()?)?, Dialect::Kustomize, |_| Origin::NONE);
    let document = parsed.map_err(|error| error.context(file.name()))?.documents.into_iter().next();
    Ok(Some(document.filter(|it| !it.is_null()).unwrap_or_else(Node::empty_map)))
}

/// For a unit that has failed before it could read all its inputs: counts as read the directory, and whatever its
/// kustomizations name, to any depth.
pub(crate) fn note_unread(directory: Place) {
    let (mut seen, mut due) = (HashSet::new(), vec![directory]);
    while let Some(place) = due.pop() {
        if !place.note_whole().is_some_and(|path| seen.insert(path)) {
            continue;
        }
        let kustomization = place.is_directory().then(|| read_kustomization(&place).ok().flatten()).flatten();
        let mut nodes = Vec::from_iter(&kustomization);
        while let Some(node) = nodes.pop() {
            nodes.extend(node.items().iter().chain(node.fields().map(|(_, child)| child)));
            // A generator's file may be written `KEY=PATH`.
            let path = node.as_str().filter(|text| !text.contains('\n')).and_then(|text| text.rsplit('=').next());
            due.extend(path.map(|path| place.join(path)));
        }
    }
}

/// A kustomization for a directory that has none: its YAML files at any depth, and each subdirectory that has one.
/// `is_wanted` chooses among the files and directories.
pub(crate) fn list_resources(directory: &Place, is_wanted: impl Fn(&Place, bool) -> Result<bool>) -> Result<Node> {
    let mut resources: Vec<Node> = Vec::new();
    directory.walk(|place, is_directory| {
        let is_yaml = place.path.ends_with(".yaml") || place.path.ends_with(".yml");
        let is_listed = (is_directory || is_yaml) && is_wanted(place, is_directory)?;
        let is_entered = is_listed && is_directory && !place.has_any(&FILE_NAMES);
        resources.extend((is_listed && !is_entered).then(|| format!("./{}", directory.path_to(place)).into()));
        Ok(is_entered)
    })?;
    let mut kustomization = Node::empty_map();
    kustomization.set(&["resources"], resources);
    Ok(kustomization)
}

/// Adds to one of a kustomization's lists. With `by_name`, an item takes the place of one of its name.
pub(crate) fn append(kustomization: &mut Node, key: &str, items: &[Node], by_name: bool) {
    if !items.is_empty() {
        let mut all = kustomization[key].items().to_vec();
        for item in items {
            match all.iter_mut().find(|old| by_name && old["name"] == item["name"]) {
                Some(old) => old.clone_from(item),
                None => all.push(item.clone()),
            }
        }
        kustomization.set(&[key], all);
    }
}

/// The file that says `edited`. If that only adds fields to the directory's own, they follow its text, so that its lines
/// stay where they are. Otherwise it gets another name, unless the build writes that name into the objects.
fn edited_file(directory: &Place, edited: &Node) -> Result<(&'static str, String)> {
    let own_name = FILE_NAMES.into_iter().find(|name| directory.join(name).kind().is_some());
    if let (Some(name), Some(own)) = (own_name, read_kustomization(directory)?) {
        let mut added = edited.clone();
        own.fields().for_each(|(key, _)| _ = added.remove(key));
        let content = directory.join(name).read()?;
        let own_text = Source::decode(name, &content)?;
        let text = format!("{}\n{}", own_text.strip_suffix('\n').unwrap_or(own_text), yaml::emit(&added));
        let parsed = yaml::parse_with(text.as_str(), Dialect::Kustomize, |_| Origin::NONE);
        if parsed.is_ok_and(|it| it.documents == std::slice::from_ref(edited)) {
            return Ok((name, text));
        }
    }
    let name = own_name.filter(|_| !edited["buildMetadata"].is_null()).unwrap_or(FILE_NAMES[2]);
    Ok((name, yaml::emit(edited)))
}

/// `edited` takes the place of the directory's own kustomization.
pub(crate) fn build(job: &Job, directory: &Place, edited: Option<&Node>) -> Result<Vec<Node>> {
    let is_empty = |node: &Node| {
        node.fields()
            .all(|(key, value)| matches!(key, "apiVersion" | "kind" | "buildMetadata") || value.as_seq() == Some(&[]))
    };
    if edited.is_some_and(is_empty) {
        return Ok(Vec::new());
    }
    let (edited, mut decrypted) = (edited.map(|it| edited_file(directory, it)).transpose()?, HashMap::new());
    loop {
        let (edited, repository) = (edited.clone(), job.repository.clone());
        let files = Arc::new(Files {
            directory: directory.clone(),
            repository,
            edited,
            decrypted,
            encrypted: Mutex::default(),
            networks: Mutex::default(),
        });
        let package = Package::of_kustomization(job.sources(), &directory.name(), files.clone())?;
        let built = job.render(&package, &job.inputs("release", "default"));
        // Only a build tells which files it reads, so it runs again once those that are encrypted have been opened.
        let (mut has_opened, found) =
            (false, std::mem::take(&mut *files.encrypted.lock().unwrap_or_else(PoisonError::into_inner)));
        decrypted = files.decrypted.clone();
        for (path, content) in found {
            let plain = job.decrypted(&directory.join(&path).name(), &String::from_utf8_lossy(&content))?;
            has_opened |= plain.is_some();
            decrypted.insert(path, plain.map_or(content, |text| text.into_bytes().into()));
        }
        if !has_opened {
            let mut objects = built?;
            objects.iter_mut().for_each(|object| _ = object.remove("sops"));
            return Ok(objects);
        }
    }
}

/// Passes objects through a kustomization that has these fields, and reads no file.
pub(crate) fn transform(job: &Job, objects: Vec<Node>, fields: &Node) -> Result<Vec<Node>> {
    if objects.is_empty() {
        return Ok(objects);
    }
    let edits = YamlFile { name: "(a post-renderer)".into(), text: yaml::emit(fields).into(), secrets: Vec::new() };
    let patches = Patches { edits: Some(edits), ..Patches::default() };
    let mut warnings = Vec::new();
    let changed =
        patches.apply(job.sources(), objects, &mut warnings).map_err(|error: Diagnostic| error.or_at(fields.origin))?;
    job.used.findings.borrow_mut().extend(warnings);
    Ok(changed)
}
