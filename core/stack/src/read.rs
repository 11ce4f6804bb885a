//! Reads the paths of a run into one list of members.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use pkg_document::{Diagnostic, Sources};
use pkg_helmfile::Hooks;
use pkg_plan::ReleaseId;
use pkg_release::{Connector, Session};
use pkg_report::{Located, Result};

use crate::hooks::HookRunner;
use crate::member::{Declarations, Member};
use crate::{StackOptions, documents, helmfile};

pub(crate) struct Stack {
    /// The releases that the run is about.
    pub(crate) members: Vec<Member>,
    /// Those, and the ones that a selector or a condition leaves out.
    pub(crate) declared: HashSet<ReleaseId>,
    /// The members' origins point into these.
    pub(crate) sources: Arc<Sources>,
}

/// If the connection fails, an error in the documents is reported in its place.
pub(crate) async fn connect(connector: &Connector, options: &StackOptions) -> Result<Session> {
    connector.session().await.or_else(|error| {
        let sources = Sources::new();
        for path in options.paths.iter().filter(|path| !helmfile::is_helmfile(path)) {
            documents::read_path(path, options, &sources, &mut Vec::new()).located(&sources)?;
        }
        Err(error.into())
    })
}

/// Reads the stack, hands it to `work`, and then runs a helmfile's `cleanup` hooks. `command` is helmfile's name for
/// what the run does.
pub(crate) async fn with_stack<T>(
    session: &Session,
    options: &StackOptions,
    command: &str,
    work: impl AsyncFnOnce(Stack) -> Result<T>,
) -> Result<T> {
    let (sources, mut declarations) = (Arc::new(Sources::new()), Declarations::default());
    let declared = declare(session, &sources, options, command, &mut declarations).await.located(&sources);
    let Declarations { members, hooks, mut warnings, .. } = declarations;
    // Each warning is given once, since many documents may set the same field that only the controller reads.
    let mut said = HashSet::new();
    warnings.retain(|warning| said.insert(warning.message().to_owned()));
    session.fetcher.warn(&warnings, &sources);
    let all_hooks: Vec<Hooks> = members.iter().map(|member| member.hooks.clone()).chain(hooks).collect();
    let outcome = async { work(Stack { members, declared: declared?, sources: sources.clone() }).await }.await;
    HookRunner { fetcher: &session.fetcher, sources: &sources }.clean_up(&all_hooks).await;
    outcome
}

/// Returns all the releases that the paths have, selected or not.
async fn declare(
    session: &Session,
    sources: &Arc<Sources>,
    options: &StackOptions,
    command: &str,
    declarations: &mut Declarations,
) -> Result<HashSet<ReleaseId>, Diagnostic> {
    let (helmfiles, others): (Vec<_>, Vec<_>) =
        options.paths.iter().enumerate().partition(|(_, path)| helmfile::is_helmfile(path));
    let for_helmfiles =
        [("--environment", options.environment.is_some()), ("--state-values-set", !options.state_values.is_empty())];
    if let Some((flag, _)) = for_helmfiles.into_iter().find(|(_, is_given)| *is_given && helmfiles.is_empty()) {
        let error = Diagnostic::error(format!("{flag} is for a helmfile, and none of the paths is one"));
        return Err(error.hint("with Release documents, each environment is a directory"));
    }
    let mut requests = Vec::new();
    for (index, path) in others {
        let read = documents::read_path(path, options, sources, &mut declarations.warnings)?;
        requests.extend(read.into_iter().map(|requested| (index, requested)));
    }
    documents::declare(session, requests, options, declarations)?;
    for (index, path) in &helmfiles {
        if options.prune
            && path.is_dir()
            && let Some(hidden) = documents::read_directory(path, sources, &mut Vec::new())?.first()
        {
            let error = Diagnostic::error(format!("{} holds both a helmfile and Release documents", path.display()));
            return Err(error
                .at(hidden.origin)
                .without_excerpt()
                .hint("name the helmfile's own file, and the documents if they count"));
        }
        let read = helmfile::read_helmfile(&session.fetcher, sources, path, options, command).await?;
        helmfile::declare(session, read, *index, declarations)?;
    }

    let Declarations { members, unselected, warnings, .. } = declarations;
    if options.prune && !members.is_empty() && options.selectors.is_empty() && !members.iter().any(Member::is_wanted) {
        let error = Diagnostic::error("the stack has no release to install, and an empty stack is never pruned");
        return Err(error.hint("without --prune, only the releases with `installed: false` are uninstalled"));
    }
    if members.is_empty() && (options.name.is_some() || !options.selectors.is_empty() || !helmfiles.is_empty()) {
        return Err(match options.selectors.is_empty() {
            true => Diagnostic::error("the stack has no release for this cluster"),
            false => Diagnostic::error(format!("no release matches `{}`", options.selectors.join("` or `")))
                .note("a selector reads a release's labels, and its `name` and `namespace`"),
        });
    }
    let mut first = HashMap::new();
    for member in members.iter_mut() {
        if let Some(origin) = first.insert(member.id.clone(), member.origin) {
            let error = Diagnostic::error(format!("{} is listed twice", member.id)).at(member.origin);
            return Err(error.without_excerpt().label(origin, "it is first listed here"));
        }
        if options.uninstall {
            (member.requested, member.package) = (None, None);
        }
    }
    let going: HashMap<_, _> = members.iter().filter(|it| !it.is_wanted()).map(|it| (&it.id, it.origin)).collect();
    let staying = members.iter().filter(|it| it.is_wanted()).map(|it| (&it.id, &it.depends_on));
    for (dependent, depends_on) in staying.chain(unselected.iter().map(|(id, depends_on)| (id, depends_on))) {
        for (id, origin) in depends_on.iter().filter_map(|id| going.get_key_value(id)) {
            let warning = format!("`{}` is to be uninstalled, although `{}` depends on it", id.name, dependent.name);
            warnings.push(Diagnostic::warning(warning).at(*origin).without_excerpt());
        }
    }
    Ok(first.into_keys().chain(unselected.drain(..).map(|(id, _)| id)).collect())
}
