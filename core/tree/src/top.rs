//! The objects of the path that the user named.

use std::path::Path;

use pkg_document::{Diagnostic, Node};
use pkg_kustomize::FILE_NAMES;
use pkg_resource::flatten_lists;
use pkg_spec::{File, Request};

use crate::files::{Place, Reads};
use crate::job::{Job, LeftOut, Output};
use crate::{Result, kustomize, release};

const PACKAGE_HEADS: [&str; 2] = ["Chart.yaml", "kcl.mod"];

fn is_package(directory: &Place) -> bool {
    let is_manifest = |name: &&str| {
        let file = directory.join(name);
        file.kind().is_some() && file.read().is_ok_and(|it| String::from_utf8_lossy(&it).contains("packaging.pkg/"))
    };
    directory.has_any(&PACKAGE_HEADS) || ["package.yaml", "package.yml"].iter().any(is_manifest)
}

pub(crate) fn top(job: &Job, place: &Place) -> Result<Output> {
    // What the other side has left out is left out here too, or its objects would seem to come or go.
    for (path, left_out) in job.used.left_out.borrow_mut().iter_mut() {
        *left_out = try_alone(job, &job.root.join(path));
    }
    let request = request(job)?;
    let is_ytt = |file: &Place| {
        !file.is_directory()
            && file.read().is_ok_and(|it| String::from_utf8_lossy(&it).lines().any(|line| line.starts_with("#@")))
    };
    let is_templated = || place.children().is_ok_and(|all| all.iter().filter(|it| it.path.ends_with("ml")).any(is_ytt));
    let objects = if place.kind().is_none() {
        Vec::new()
    } else if request != Request::default() || is_package(place) || is_templated() || is_ytt(place) {
        let name = Some(place.file_name()).filter(|name| !name.is_empty()).unwrap_or("release");
        release::render_at(job, place, &release::inputs_of(job, &request, name, job.namespace)?)?
    } else if !place.is_directory() {
        flatten_lists(job.parse(place)?.into_iter().filter(|document| !document.is_null()))
    } else if place.has_any(&FILE_NAMES) {
        kustomize::build(job, place, None)?
    } else {
        build_contents(job, place)?
    };
    Ok(Output { objects, namespace: job.namespace.to_owned(), home: Some(place.clone()) })
}

/// Builds a directory that has no kustomization. If that fails, it leaves out the kustomizations that fail by themselves.
fn build_contents(job: &Job, place: &Place) -> Result<Vec<Node>> {
    let list = || {
        kustomize::list_resources(place, |it, is_directory| {
            Ok(holds_objects(job, it, is_directory)? && !job.used.left_out.borrow().contains_key(&it.path))
        })
    };
    let listed = list()?;
    kustomize::build(job, place, Some(&listed)).or_else(|_| {
        for directory in listed["resources"].items().iter().map(|it| place.join(it.text())).filter(Place::is_directory)
        {
            let tried = try_alone(job, &directory);
            if tried.error.is_some() {
                job.used.left_out.borrow_mut().insert(directory.path, tried);
            }
        }
        let rest = list()?;
        kustomize::build(job, place, Some(&rest)).map_err(|error| {
            let mut entries = rest["resources"].items().iter().map(|it| place.join(it.text()));
            match entries.rfind(|it| it.has_any(&FILE_NAMES)) {
                Some(example) => error.note(format!(
                    "the path has no kustomization, so all that lies below it is built together; to build one \
                     kustomization, name its directory, such as {}",
                    example.name()
                )),
                None => error,
            }
        })
    })
}

/// Builds a directory's kustomization, if it has one, as the only resource of another.
fn try_alone(job: &Job, directory: &Place) -> LeftOut {
    let (reads, mut alone, mut error) = (Reads::default(), Node::empty_map(), None);
    let directory = directory.noting(&reads);
    if directory.has_any(&FILE_NAMES) {
        alone.set(&["resources"], vec![Node::from(format!("./{}", directory.file_name()))]);
        error = kustomize::build(job, &directory.join(".."), Some(&alone)).err();
    }
    if error.is_some() {
        kustomize::note_unread(directory);
    }
    job.used.reads.extend(&reads);
    LeftOut { error, reads }
}

/// Files of values, and the packages that releases name, lie among the objects.
fn holds_objects(job: &Job, place: &Place, is_directory: bool) -> Result<bool> {
    if place.file_name().starts_with('.') || is_directory {
        return Ok(!place.file_name().starts_with('.') && !is_package(place));
    }
    let is_object =
        |document: &Node| document.get("apiVersion").is_some() && !document["kind"].text().starts_with("ENC[");
    match job.parse(place) {
        Ok(documents) => Ok(documents.iter().any(is_object)),
        Err(_) if !String::from_utf8_lossy(&place.read()?).contains("apiVersion") => Ok(false),
        Err(error) => Err::<_, Diagnostic>(error),
    }
}

/// The user's values and overlays. A file in the repository is read as this side has it.
fn request(job: &Job) -> Result<Request> {
    let mut request = Request::default();
    request.amend(&job.repository.options.inputs.read()?, job.sources())?;
    for file in request.values_files.iter_mut().chain(&mut request.overlay_files) {
        if let Some(place) = job.repository.inner_path(Path::new(&file.name)).map(|path| job.root.join(&path)) {
            let content = place.kind().map(|_| place.read()).transpose()?.unwrap_or_default();
            *file = File::inline(place.name(), String::from_utf8_lossy(&content).into_owned());
        }
    }
    Ok(request)
}
