//! The members that `Release` documents declare, in a file or below a directory.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use pkg_document::{Diagnostic, Node, Source, Sources};
use pkg_helmfile::Selectors;
use pkg_plan::ReleaseId;
use pkg_release::{Session, release_of};
use pkg_spec::{File, PackageBase, Requested, find_releases, read_file};

use crate::StackOptions;
use crate::member::{Declarations, Member, Settings};
use crate::packages::PackageSource;

pub(crate) fn read_path(
    path: &Path,
    options: &StackOptions,
    sources: &Sources,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Requested>, Diagnostic> {
    if !path.is_dir() {
        let base = if options.as_list { PackageBase::WorkingDirectory } else { PackageBase::Document };
        return read_file(&add_file(path, sources)?, sources, base, warnings);
    }
    let requests = read_directory(path, sources, warnings)?;
    if requests.is_empty() && is_package(path) {
        let error =
            Diagnostic::error(format!("{} is a package, and not a directory of Release documents", path.display()));
        return Err(error.hint(format!("name the release first: `NAME {}`", path.display())));
    }
    if requests.is_empty() {
        let error = Diagnostic::error(format!("{} holds no Release document and no helmfile", path.display()));
        return Err(error
            .note("a stack that is empty is never applied or pruned")
            .hint("to remove releases, use `pkg uninstall`"));
    }
    Ok(requests)
}

fn add_file(path: &Path, sources: &Sources) -> Result<Source, Diagnostic> {
    File::read(path).map(|file| sources.add(file.name, &file.text))
}

pub(crate) fn read_directory(
    directory: &Path,
    sources: &Sources,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Requested>, Diagnostic> {
    let mut requests = Vec::new();
    for file in yaml_files(directory)? {
        if pkg_helmfile::find(&file).is_some() {
            let warning = Diagnostic::warning(format!("the helmfile {} is passed over", file.display()));
            warnings.push(warning.hint("to apply it too, name it as another path"));
        }
        requests.extend(find_releases(
            &add_file(file.strip_prefix(".").unwrap_or(&file), sources)?,
            sources,
            warnings,
        )?);
    }
    Ok(requests)
}

fn is_package(directory: &Path) -> bool {
    let is_manifest = |name| {
        std::fs::read_to_string(directory.join(name))
            .is_ok_and(|text| text.contains("packaging.pkg/") && !text.contains("Release"))
    };
    ["Chart.yaml", "kcl.mod"].iter().any(|name| directory.join(name).is_file())
        || ["package.yaml", "package.yml"].iter().any(is_manifest)
}

/// In the order of their paths, without hidden ones and those in the subdirectories of packages. A file that links lead to counts once.
fn yaml_files(directory: &Path) -> Result<Vec<PathBuf>, Diagnostic> {
    let mut walk = ignore::WalkBuilder::new(directory);
    walk.standard_filters(false).hidden(true).follow_links(true).sort_by_file_name(Ord::cmp);
    walk.filter_entry(|entry| !entry.path().is_dir() || !entry.path().parent().is_some_and(is_package));
    let (mut files, mut seen) = (Vec::new(), HashSet::new());
    for entry in walk.build() {
        let path = entry
            .map_err(|error| Diagnostic::error(format!("cannot read {}: {error}", directory.display())))?
            .into_path();
        let is_yaml = path
            .extension()
            .is_some_and(|it| ["yaml", "yml", "json"].iter().any(|known| it.eq_ignore_ascii_case(known)));
        if is_yaml && path.is_file() && seen.insert(path.canonicalize().unwrap_or_else(|_| path.clone())) {
            files.push(path);
        }
    }
    Ok(files)
}

/// Adds the requests that the options select as members. Each comes with the index of its path.
pub(crate) fn declare(
    session: &Session,
    requests: Vec<(usize, Requested)>,
    options: &StackOptions,
    declarations: &mut Declarations,
) -> Result<(), Diagnostic> {
    let selectors = Selectors::parse(&options.selectors.iter().map(|it| Node::from(it.as_str())).collect::<Vec<_>>())?;
    let is_in_sequence = options.as_list && requests.iter().all(|(_, it)| it.policy.dependencies.is_empty());
    let (mut members, mut selected) = (Vec::new(), Vec::new());
    for (index, (path, requested)) in requests.into_iter().enumerate() {
        let origin = requested.origin;
        let at = |error: Diagnostic| error.or_at(origin).without_excerpt();
        let id = release_of(session, &requested).map_err(at)?;
        let mut labels = requested.labels.clone();
        labels.set(&["name"], id.name.as_str());
        labels.set(&["namespace"], id.namespace.as_str());
        selected.push(selectors.matches(&labels) && !requested.is_paused());
        let stage = if is_in_sequence { (0, index) } else { (path, 0) };
        members.push(Member { stage, ..member(id, requested).map_err(at)? });
    }
    if options.include_needs {
        let by_id: HashMap<&ReleaseId, usize> = members.iter().enumerate().map(|(index, it)| (&it.id, index)).collect();
        let mut due: Vec<usize> = (0..members.len()).filter(|index| selected[*index]).collect();
        while let Some(index) = due.pop() {
            let needed = members[index].depends_on.iter().filter_map(|id| by_id.get(id).copied());
            let needed = needed.filter(|needed| !members[*needed].requested.as_ref().is_some_and(Requested::is_paused));
            due.extend(needed.filter(|needed| !std::mem::replace(&mut selected[*needed], true)));
        }
    }
    for (member, is_selected) in members.into_iter().zip(selected) {
        match is_selected {
            true => declarations.members.push(member),
            false => declarations.unselected.push((member.id, member.depends_on)),
        }
    }
    Ok(())
}

fn member(id: ReleaseId, requested: Requested) -> Result<Member, Diagnostic> {
    let Requested { request, policy, origin, .. } = &requested;
    let dependencies = policy.dependencies.iter();
    let depends_on = dependencies.map(|it| ReleaseId::new(&it.name, it.namespace.as_ref().unwrap_or(&id.namespace)));
    let depends_on = depends_on.collect::<Result<_, _>>()?;
    let is_shared = request.carvel.is_none() && request.credentials.is_empty();
    let member = Member {
        package: is_shared.then(|| PackageSource::Reference(request.package.clone())),
        settings: Settings { allow: policy.allow, timeout: policy.timeout, ..Settings::default() },
        ..Member::new(id, *origin, depends_on)
    };
    Ok(Member { requested: Some(requested), ..member })
}
