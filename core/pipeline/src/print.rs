//! What `pkg render` prints: picks among the objects by name or by the file that made them, and writes them.

use std::collections::{BTreeMap, HashMap};
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use async_recursion::async_recursion as boxed;
use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_fetch::{Fetched, Fetcher};
use pkg_plan::hook_words;
use pkg_render::Made;
use pkg_report::{Documents, Located, Result};
use pkg_resource::Resource;
use pkg_spec::{Inputs, Request};

use crate::render::{Offline, RenderOptions, offline_manifest, render_fetched, render_offline};

/// Tells which file made an object, as in `app/templates/web.yaml`.
struct SourceFiles<'a> {
    sources: &'a Sources,
    /// The package's name, which takes the place of `root`: where it happens to lie does not count.
    name: String,
    root: String,
    /// By kind and name. A chart's object may be written in a helper, which its origin would name.
    charts: HashMap<(String, String), Vec<Made>>,
}

impl<'a> SourceFiles<'a> {
    fn new(sources: &'a Sources, offline: &Offline) -> Self {
        let mut charts: HashMap<_, Vec<_>> = HashMap::new();
        for made in &offline.rendered.made {
            charts.entry((made.kind.to_string(), made.name.to_string())).or_default().push(made.clone());
        }
        Self { sources, name: offline.info.name.clone(), root: offline.root.clone(), charts }
    }

    fn of(&self, object: &Node) -> String {
        let (metadata, written) = (&object["metadata"], self.written_in(object));
        let key = (object["kind"].text().to_owned(), metadata["name"].text().to_owned());
        let named = self.charts.get(&key).map_or(&[][..], Vec::as_slice);
        // Hooks for different events may share a name.
        let made = named.iter().find(|made| made.template == written.as_str());
        let made = made.or_else(|| named.iter().find(|made| made.namespace == metadata["namespace"].text()));
        made.or(named.first()).map_or(written, |made| made.template.to_string())
    }

    fn written_in(&self, object: &Node) -> String {
        let written = self.sources.resolve(self.sources.written_at(object["kind"].origin.or(object.origin)));
        let Some((source, _)) = written else { return "generated.yaml".to_owned() };
        match source.name().strip_prefix(self.root.as_str()) {
            Some(path) => format!("{}/{path}", self.name),
            None => source.name().to_owned(),
        }
    }
}

/// Whether `file` ends in these parts of a path, in which `*` stands for any text but a `/`.
fn ends_in(file: &str, pattern: &str) -> bool {
    let fits = |(pattern, part): (&str, &str)| {
        let mut pieces = pattern.split('*');
        let rest = part.strip_prefix(pieces.next().unwrap_or_default());
        let Some(last) = pieces.next_back() else { return rest == Some("") };

        rest.and_then(|rest| pieces.try_fold(rest, |rest, piece| Some(rest.split_once(piece)?.1)))
            .is_some_and(|rest| rest.ends_with(last))
    };
    let pattern = pattern.trim_start_matches("./");
    let (wanted, parts) = (pattern.split('/').count(), file.split('/').count());
    // A subchart's templates are named with their `charts/NAME`, as in Helm.
    let is_inside_subchart = file.rsplit('/').skip(wanted).any(|part| part == "charts") && file.contains("/templates/");
    wanted <= parts && !is_inside_subchart && pattern.rsplit('/').zip(file.rsplit('/')).all(fits)
}

/// The documents that the options ask for. `source_files` is needed only if they name files.
fn chosen(
    mut documents: Vec<Node>,
    options: &RenderOptions,
    source_files: Option<SourceFiles>,
) -> Result<Vec<Node>, Diagnostic> {
    let is_left_out = |it: &Node| {
        let is_hook = it["metadata"]["annotations"]["helm.sh/hook"].as_str().is_some();
        options.no_hooks && is_hook
            || options.skip_tests && hook_words(it, "helm.sh/hook").iter().any(|event| event == "test")
    };
    documents.retain(|it| !is_left_out(it));

    let name_of = |it: &Node| format!("{}/{}", it["kind"].text(), it["metadata"]["name"].text());
    let is_named =
        |it: &Node, word: &str| word.eq_ignore_ascii_case(it["kind"].text()) || word.eq_ignore_ascii_case(&name_of(it));
    if let Some(word) = keep(&mut documents, &options.only, is_named) {
        let error = Diagnostic::error(format!("no rendered object is `{word}`"));
        return Err(error
            .suggest(word, documents.iter().map(name_of))
            .hint("write KIND or KIND/NAME, with the whole kind"));
    }
    if let Some(source_files) = source_files
        && let Some(file) = keep(&mut documents, &options.only_files, |it, file| ends_in(&source_files.of(it), file))
    {
        let files = documents.iter().map(|it| source_files.of(it).split_once('/').unwrap_or_default().1.to_owned());
        let error = Diagnostic::error(format!("no rendered object comes from `{file}`")).suggest(file, files);
        return Err(error.hint("write its path in the package, such as templates/web.yaml"));
    }
    Ok(documents)
}

/// Keeps what one of the words matches, if there are any. Returns a word that matches nothing, and then keeps all.
fn keep<'a>(
    documents: &mut Vec<Node>,
    words: &'a [String],
    matches: impl Fn(&Node, &str) -> bool,
) -> Option<&'a String> {
    let unmatched = words.iter().find(|word| !documents.iter().any(|it| matches(it, word)));
    documents.retain(|it| unmatched.is_some() || words.is_empty() || words.iter().any(|word| matches(it, word)));
    unmatched
}

#[boxed]
pub async fn render_into(
    fetcher: &Fetcher,
    directory: &Path,
    package: &str,
    inputs: &Inputs,
    options: &RenderOptions,
) -> Result<Vec<PathBuf>> {
    let sources = Arc::new(Sources::new());
    let write = async {
        let offline = render_given(fetcher, &sources, package, inputs, options).await?;
        let (source_files, mut files) = (SourceFiles::new(&sources, &offline), BTreeMap::<PathBuf, Vec<Node>>::new());
        for document in documents_of(fetcher, &sources, offline, options)? {
            // A chart chooses its own name, which must not lead out of the directory.
            let file = source_files.of(&document);
            let inner: PathBuf =
                Path::new(&file).components().filter(|it| matches!(it, Component::Normal(_))).collect();
            let path = directory.join(&inner);
            let written = sources.resolve(sources.written_at(document["kind"].origin));
            // Output may go into a directory of the package's, but never in the place of what it is made from.
            let is_package = |top: &std::ffi::OsStr| is_same(&directory.join(top), package);
            if inner.iter().next().is_some_and(is_package)
                || written.is_some_and(|(source, _)| is_same(&path, source.name()))
            {
                let error = Diagnostic::error(format!("{} is one of the package's own files", path.display()));
                return Err(error.hint("choose another directory"));
            }
            files.entry(path).or_default().push(document);
        }
        for (path, documents) in &files {
            pkg_bundle::write_file(path, yaml::emit_all(documents).as_bytes())?;
        }
        Ok(files.into_keys().collect())
    };
    write.await.located(&sources)
}

fn is_same(one: &Path, other: &str) -> bool {
    std::fs::canonicalize(one).is_ok_and(|one| std::fs::canonicalize(other).is_ok_and(|other| one == other))
}

#[boxed]
pub async fn render(fetcher: &Fetcher, package: &str, inputs: &Inputs, options: &RenderOptions) -> Result<Documents> {
    let sources = Arc::new(Sources::new());
    let render = async {
        let offline = render_given(fetcher, &sources, package, inputs, options).await?;
        documents_of(fetcher, &sources, offline, options)
    };
    render.await.map(Documents).located(&sources)
}

/// As [`render`], for a request whose package is already fetched.
#[boxed]
pub async fn render_request(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    fetched: Fetched,
    request: &Request,
    options: &RenderOptions,
) -> Result<Vec<Node>, Diagnostic> {
    let options = &RenderOptions { shows_secrets: true, are_layers_declared: true, ..options.clone() };
    let offline = render_fetched(fetcher, sources, fetched, request, options, None).await?;
    let hides_crds = request.helmfile.as_ref().is_some_and(|it| it.patches.hides_crds(&offline.rendered.made));
    let mut documents = documents_of(fetcher, sources, offline, options)?;
    if hides_crds && options.raw && !options.include_crds {
        documents.retain(|object| object["kind"].text() != "CustomResourceDefinition");
    }
    Ok(documents)
}

/// The objects that [`RenderOptions::only`] names.
pub fn pick_objects(documents: Vec<Node>, options: &RenderOptions) -> Result<Vec<Node>, Diagnostic> {
    chosen(documents, options, None)
}

pub(crate) async fn render_given(
    fetcher: &Fetcher,
    sources: &Arc<Sources>,
    package: &str,
    inputs: &Inputs,
    options: &RenderOptions,
) -> Result<Offline, Diagnostic> {
    let mut request = Request::default();
    fetcher.warn(&request.amend(&inputs.read()?, sources)?, sources);
    render_offline(fetcher, sources, package, &request, &RenderOptions { shows_secrets: true, ..options.clone() }, None)
        .await
}

/// What `render` prints.
pub(crate) fn documents_of(
    fetcher: &Fetcher,
    sources: &Sources,
    offline: Offline,
    options: &RenderOptions,
) -> Result<Vec<Node>, Diagnostic> {
    let source_files = (!options.only_files.is_empty()).then(|| SourceFiles::new(sources, &offline));
    if options.raw {
        return chosen(offline.rendered.documents, options, source_files);
    }
    let manifest = offline_manifest(fetcher, sources, &offline)?;
    chosen(manifest.objects.into_iter().chain(manifest.hooks).map(Resource::into_node).collect(), options, source_files)
}
