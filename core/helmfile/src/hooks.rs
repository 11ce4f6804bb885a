//! Hooks and post-renderers: the programs that a helmfile runs around a release.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use pkg_document::{Diagnostic, ErrorKind, Node, Sources, yaml};
use pkg_gotemplate::Value;
use pkg_gotemplate::helmfile::value_of;

use crate::environment::Environment;
use crate::expand::{Scope, release_value};
use crate::host::output_of;
use crate::merge::either;
use crate::nested::Declared;
use crate::reader::Reader;
use crate::template::{Renderer, record};
use crate::text::{self, given};
use crate::values::Files;
use crate::{Command, Host, Options, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Event {
    /// Before the chart and the values are read. [`read`](crate::read) runs it.
    Prepare,
    /// Before an apply changes anything, also if this release has no changes.
    PreApply,
    /// Before the release is installed, upgraded, or uninstalled for `installed: false`.
    PreSync,
    PreUninstall,
    PostUninstall,
    /// After the same, whether it worked or not.
    PostSync,
    /// At the end of any command.
    Cleanup,
}

impl Event {
    const ALL: [Self; 7] = [
        Self::Prepare,
        Self::PreApply,
        Self::PreSync,
        Self::PreUninstall,
        Self::PostUninstall,
        Self::PostSync,
        Self::Cleanup,
    ];

    /// Its name in a helmfile.
    pub fn name(self) -> &'static str {
        match self {
            Self::Prepare => "prepare",
            Self::PreApply => "preapply",
            Self::PreSync => "presync",
            Self::PreUninstall => "preuninstall",
            Self::PostUninstall => "postuninstall",
            Self::PostSync => "postsync",
            Self::Cleanup => "cleanup",
        }
    }
}

/// The hooks of one release or one file. There are none unless the options allowed programs to run.
#[derive(Clone, Default)]
pub struct Hooks(Option<Arc<HookSet>>);

/// Hooks, and what the templates in their commands see.
struct HookSet {
    hooks: Node,
    directory: PathBuf,
    environment: Environment,
    namespace: String,
    values: Node,
    release: Option<Node>,
    command: String,
}

/// What a hook with `showlogs` printed, without the secrets that are known.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HookLog {
    pub hook: String,
    pub text: String,
}

impl fmt::Debug for Hooks {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_list().entries(self.all().iter().map(name)).finish()
    }
}

fn name(hook: &Node) -> &str {
    either(&hook["name"], &hook["command"]).as_str().unwrap_or("kubectlApply")
}

fn runs_at(hook: &Node, event: Event) -> bool {
    hook["events"].items().iter().any(|listed| listed.text() == event.name())
}

/// Unless programs may run, fails with an error that names the hooks of the selected releases and of their files.
pub(crate) fn check_allowed(reader: &Reader, releases: &[Declared]) -> Result<()> {
    const MOST_NAMED: usize = 10;
    let mut seen = HashSet::new();
    let specs = releases.iter().filter(|release| release.selected).flat_map(|it| [&it.scope.state.spec, &it.spec]);
    let mut hooks = specs.flat_map(|spec| spec["hooks"].items()).filter(|hook| seen.insert(hook.origin));
    let Some(first) = hooks.next() else { return Ok(()) };
    let allowed = reader.require_exec(format_args!("the hook `{}`", name(first)));
    let add = |error: Diagnostic, hook: &Node| error.label(hook.origin, format!("so does the hook `{}`", name(hook)));
    allowed.map_err(|error| hooks.take(MOST_NAMED).fold(error.at(first.origin), add))
}

impl Hooks {
    /// Those of the release, or without one those of the file. [`check_allowed`] has passed.
    pub(crate) fn read(reader: &Reader, scope: &Scope, release: Option<&Node>) -> Result<Self> {
        let state = &scope.state;
        let hooks = &release.unwrap_or(&state.spec)["hooks"];
        let events = if release.is_some() { &Event::ALL[..] } else { &[Event::Prepare, Event::Cleanup] };
        for hook in hooks.items() {
            if let Some(apply) = hook.get("kubectlApply") {
                let error = Diagnostic::error("a `kubectlApply` hook is not supported").at(apply.origin);
                return Err(error.hint("make its directory the `chart` of a release, and name that release in `needs`"));
            }
            if hook["command"].text().is_empty() {
                return Err(Diagnostic::error("the hook has no `command`").at(hook.origin));
            }
            for listed in
                hook["events"].items().iter().filter(|it| !events.iter().any(|event| event.name() == it.text()))
            {
                let warning = Diagnostic::warning(format!("the event `{}` never happens for this hook", listed.text()));
                reader.warn(warning.at(listed.origin).suggest(listed.text(), events.iter().map(|event| event.name())));
            }
        }
        Ok(Self((!hooks.items().is_empty()).then(|| {
            Arc::new(HookSet {
                hooks: hooks.clone(),
                directory: state.directory.clone(),
                environment: state.environment.clone(),
                namespace: state.spec["namespace"].text().to_owned(),
                values: scope.values.clone(),
                release: release.cloned(),
                command: reader.options.command.clone(),
            })
        })))
    }

    fn all(&self) -> &[Node] {
        self.0.as_ref().map_or(&[], |declared| declared.hooks.items())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_none()
    }

    /// The names of those that run at `event`, for a plan to show.
    pub fn names(&self, event: Event) -> Vec<&str> {
        self.all().iter().filter(|hook| runs_at(hook, event)).map(name).collect()
    }

    /// Runs those of `event` in order, up to the first that fails. They see `failure` as `.Event.Error`.
    pub fn run(&self, event: Event, failure: Option<&str>, host: &dyn Host, sources: &Sources) -> Result<Vec<HookLog>> {
        let options = Options { allow_exec: true, ..Options::default() };
        self.run_in(&Reader::new(&options, host, sources), event, failure)
    }

    pub(crate) fn run_in(&self, reader: &Reader, event: Event, failure: Option<&str>) -> Result<Vec<HookLog>> {
        let Some(declared) = &self.0 else { return Ok(Vec::new()) };
        let mut logs = Vec::new();
        for hook in self.all().iter().filter(|hook| runs_at(hook, event)) {
            let printed = declared.run(reader, hook, event, failure).map_err(|error| {
                error
                    .context(format!("the {} hook `{}`", event.name(), name(hook)))
                    .or_at(hook.origin)
                    .of_kind(ErrorKind::Hook)
            })?;
            reader.forget_files();
            if hook["showlogs"].as_bool() == Some(true) {
                let text = reader.sources.secrets().hide(&String::from_utf8_lossy(&printed));
                logs.push(HookLog { hook: name(hook).to_owned(), text });
            }
        }
        Ok(logs)
    }
}

impl HookSet {
    fn run(&self, reader: &Reader, hook: &Node, event: Event, failure: Option<&str>) -> Result<Vec<u8>> {
        let event = [("Name", event.name().into()), ("Error", failure.map(Value::from).unwrap_or_default())];
        let mut fields = vec![
            ("Environment", self.environment.to_value()),
            ("Namespace", self.namespace.as_str().into()),
            ("Event", record("event.event", event)),
            ("HelmfileCommand", self.command.as_str().into()),
            ("Values", value_of(&self.values)),
        ];
        fields.extend(self.release.as_ref().map(|release| ("Release", release_value(release, "Version"))));
        let (renderer, data) = (Renderer { reader, directory: &self.directory }, Value::map(fields));
        let render = |node: &Node| Ok(renderer.field(node, &data)?.text().to_owned());
        let command = Command {
            program: render(&hook["command"])?,
            arguments: hook["args"].items().iter().map(render).collect::<Result<_>>()?,
            directory: self.directory.clone(),
            ..Command::default()
        };
        output_of(reader.host, &command)
    }
}

/// A program that reads a release's objects and prints them changed.
#[derive(Clone, PartialEq, Eq)]
pub struct PostRenderer(Command);

impl fmt::Debug for PostRenderer {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.program())
    }
}

impl PostRenderer {
    pub(crate) fn read(files: &Files) -> Result<Option<Self>> {
        let (reader, defaults) = (files.reader, &files.scope.state.spec["helmDefaults"]);
        let field = either(&files.spec["postRenderer"], &defaults["postRenderer"]);
        let Some(program) = given(field) else { return Ok(None) };
        reader.require_exec(format_args!("the post-renderer `{program}`")).map_err(|error| error.at(field.origin))?;
        let mut arguments = files.spec["postRendererArgs"].items().to_vec();
        if arguments.is_empty() {
            let (renderer, data) = (Renderer { reader, directory: files.directory() }, files.template_data());
            arguments = defaults["postRendererArgs"]
                .items()
                .iter()
                .map(|it| renderer.field(it, &data))
                .collect::<Result<_>>()?;
        }
        let (arguments, directory) = (arguments.iter().filter_map(given).collect(), files.directory().to_owned());
        Ok(Some(Self(Command { program, arguments, directory, ..Command::default() })))
    }

    pub fn program(&self) -> &str {
        &self.0.program
    }

    /// The objects lose their origins, but a secret value that the program hands on stays secret.
    pub fn run(&self, objects: &[Node], host: &dyn Host, sources: &Sources) -> Result<Vec<Node>> {
        let name = format!("the post-renderer `{}`", self.program());
        let command = Command { input: yaml::emit_all(objects).into_bytes(), ..self.0.clone() };
        let printed = output_of(host, &command).map_err(|error| error.context(&name))?;
        let source =
            sources.add_unquoted(format!("(output of {name})"), pkg_document::Source::decode(&name, &printed)?);
        let mut changed = yaml::parse(&source)?.documents;
        let secrets = text::secrets_in(objects);
        for object in &mut changed {
            text::mark_secret(sources, object, &|scalar| secrets.contains(&text::scalar_text(scalar)));
        }
        Ok(changed)
    }
}
