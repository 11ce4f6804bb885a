//! How the inputs of one command change the request that a release remembers.

use std::io::Read;
use std::path::{Path, PathBuf};

use pkg_document::{Diagnostic, FileSet, Node, Source, Sources, yaml};
use pkg_render::{HelmVersion, Setting, SettingKind};

use crate::{File, Request};

/// Values and overlays, as the command line gives them. On an upgrade they amend what the release remembers.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Inputs {
    /// These replace the remembered files. `-` is standard input.
    pub values_files: Vec<PathBuf>,
    /// Each is the text of one flag, such as `a=1,b.c=2`. They add to the remembered entries.
    pub set: Vec<(SettingKind, String)>,
    /// Paths to remove from the remembered entries.
    pub unset: Vec<String>,
    /// Secrets in the release's namespace whose keys are files of values. They lie below `values_files`.
    pub values_secrets: Vec<String>,
    /// Each is attached, or replaces the one of its path.
    pub overlay_files: Vec<PathBuf>,
    /// Secrets in the release's namespace whose keys are overlays. Each upgrade reads them again.
    pub overlay_secrets: Vec<String>,
    /// Names of overlays and Secrets to detach.
    pub detach: Vec<String>,
    /// An empty name drops the remembered profile.
    pub profile: Option<String>,
    /// What becomes of the remembered values.
    pub reuse: Reuse,
    /// Whether a kustomization's patches merge all lists of custom resources that have a key, or none. `None` keeps what
    /// is remembered, and the default is to merge those of Pod templates.
    pub merge_crds: Option<bool>,
    /// Whose behaviour a chart gets. `None` keeps what is remembered.
    pub helm_version: Option<HelmVersion>,
    /// Makes a chart's passwords, certificates and other generated values anew. It is not remembered.
    pub regenerate: bool,
    /// Whether a chart's `crds/` are left out. `None` keeps what is remembered.
    pub skip_crds: Option<bool>,
    /// Whether a chart's `values.schema.json` is ignored. `None` keeps what is remembered, unless an upgrade names the
    /// package.
    pub skip_schema_validation: Option<bool>,
    /// What the history says of the revision.
    pub description: Option<String>,
    /// Labels of the release, not of its objects. They add to those that it has, and the value `null` removes one.
    pub labels: Vec<(String, String)>,
}

/// What becomes of the remembered values on an upgrade.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reuse {
    /// They are kept, and the inputs amend them.
    #[default]
    Amend,
    /// They are dropped.
    Reset,
    /// They lie under the inputs, over the *previous* version's defaults.
    Everything,
    /// They lie under the inputs, over the new version's defaults.
    UserValues,
}

impl File {
    pub fn read(path: &Path) -> Result<Self, Diagnostic> {
        let on_disk = path != Path::new("-");
        let name = if on_disk { path.display().to_string() } else { "standard input".to_owned() };
        let mut bytes = Vec::new();
        if on_disk {
            bytes = FileSet::read_file(path)?;
        } else if let Err(error) = std::io::stdin().take(FileSet::MAX_BYTES + 1).read_to_end(&mut bytes) {
            return Err(Diagnostic::error(format!("cannot read {name}: {error}")));
        } else if bytes.len() as u64 > FileSet::MAX_BYTES {
            return Err(Diagnostic::error(format!("{name} is past the limit of {} MiB", FileSet::MAX_BYTES >> 20)));
        }
        // PowerShell redirects output as UTF-16, with a byte order mark.
        let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
        if is_malformed {
            Source::decode(&name, &bytes)?;
        }
        // A pipe, as from `-f <(…)`, has nothing to read a second time.
        Ok(Self { text: text.into_owned(), name, on_disk: on_disk && path.is_file() })
    }

    /// Whether `new`, one of the `given` files, is this one. Each job of a pipeline may have a workspace of its own.
    fn is_replaced_by(&self, new: &File, given: &[File]) -> bool {
        let (old_path, new_path) = (Path::new(&self.name), Path::new(&new.name));
        let is_moved = self.text == new.text
            || old_path.file_name() == new_path.file_name() && old_path.is_absolute() && new_path.is_absolute()
            || old_path.canonicalize().is_ok_and(|old| new_path.canonicalize().is_ok_and(|new| old == new));
        is_same_path(&self.name, &new.name) || is_moved && !given.iter().any(|it| is_same_path(&it.name, &self.name))
    }

    /// Of several files that `new` could replace, it replaces the one whose path ends most like its own.
    fn likeness(&self, new: &File) -> (bool, usize, bool) {
        let pairs = Path::new(&self.name).components().rev().zip(Path::new(&new.name).components().rev());
        (is_same_path(&self.name, &new.name), pairs.take_while(|(old, new)| old == new).count(), self.text == new.text)
    }

    /// Whether it holds a ytt overlay, or an object or a patch of one.
    fn looks_like_overlay(&self) -> bool {
        let text = &self.text;
        let is_matcher = |line: &str| line.starts_with("#@overlay/match") && line.contains("by=");
        let is_object = |it: &Node| {
            it["kind"].as_str().is_some() && it["metadata"]["name"].as_str().is_some()
                || it["target"].as_map().is_some() && it["patch"][0].get("op").is_some()
        };
        let has_object =
            || yaml::parse(&Sources::new().add("", text)).is_ok_and(|parsed| parsed.documents.iter().any(is_object));
        !text.contains("#@data/values")
            && (text.lines().any(is_matcher) || (text.contains("metadata") || text.contains("target")) && has_object())
    }

    fn was_edited(&self) -> bool {
        let path = Path::new(&self.name);
        self.on_disk
            && path.is_file()
            && FileSet::read_file(path)
                .is_ok_and(|bytes| encoding_rs::UTF_8.decode(&bytes).0 != self.text.trim_start_matches('\u{feff}'))
    }
}

/// The inputs with their files read, which happens once however often a run has to plan.
#[derive(Clone, Default)]
pub struct Amendment {
    pub inputs: Inputs,
    values_files: Vec<File>,
    overlay_files: Vec<File>,
    settings: Vec<Setting>,
}

impl Inputs {
    pub fn read(&self) -> Result<Amendment, Diagnostic> {
        let read = |paths: &[PathBuf]| paths.iter().map(|path| File::read(path)).collect::<Result<Vec<_>, _>>();
        let mut settings = Vec::new();
        for &(kind, ref text) in &self.set {
            for mut setting in Setting::parse(kind, text)? {
                if kind == SettingKind::File {
                    setting.value = File::read(Path::new(&setting.value))?.text;
                }
                settings.push(setting);
            }
        }
        Ok(Amendment {
            inputs: self.clone(),
            values_files: read(&self.values_files)?,
            overlay_files: read(&self.overlay_files)?,
            settings,
        })
    }
}

fn is_within(path: &str, outer: &str) -> bool {
    path.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
}

/// A shell's completion adds or drops `./` unnoticed.
fn is_same_path(one: &str, other: &str) -> bool {
    one.trim_start_matches("./") == other.trim_start_matches("./")
}

fn attach(names: &mut Vec<String>, more: &[String]) {
    for name in more {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
}

impl Request {
    /// Returns warnings about remembered files that have since been edited, and about overlays given as values.
    pub fn amend(&mut self, amendment: &Amendment, sources: &Sources) -> Result<Vec<Diagnostic>, Diagnostic> {
        let inputs = &amendment.inputs;
        self.check_reuse(inputs)?;
        inputs.detach.iter().try_for_each(|name| self.detach(name))?;
        inputs.unset.iter().try_for_each(|path| self.unset(path))?;
        match inputs.reuse {
            Reuse::Reset => (self.values_secrets, self.values_files, self.settings) = Default::default(),
            _ if amendment.values_files.is_empty() => {}
            Reuse::Amend => self.values_files.clear(),
            Reuse::Everything | Reuse::UserValues => self.fold_values(sources)?,
        }
        self.values_files.extend(amendment.values_files.iter().cloned());
        self.settings.retain(|old| !amendment.settings.iter().any(|new| is_within(&old.path, &new.path)));
        self.settings.extend(amendment.settings.iter().cloned());
        attach(&mut self.values_secrets, &inputs.values_secrets);
        attach(&mut self.overlay_secrets, &inputs.overlay_secrets);
        for file in &amendment.overlay_files {
            let same = self.overlay_files.iter_mut().filter(|old| old.is_replaced_by(file, &amendment.overlay_files));
            match same.max_by_key(|old| old.likeness(file)) {
                Some(attached) => *attached = file.clone(),
                None => self.overlay_files.push(file.clone()),
            }
        }
        self.helm_version = inputs.helm_version.unwrap_or(self.helm_version);
        self.merge_crds = inputs.merge_crds.or(self.merge_crds);
        self.skip_crds = inputs.skip_crds.unwrap_or(self.skip_crds);
        self.skip_schema_validation = inputs.skip_schema_validation.unwrap_or(self.skip_schema_validation);
        if let Some(profile) = &inputs.profile {
            self.profile = Some(profile.clone()).filter(|profile| !profile.is_empty());
        }

        let files = self
            .values_files
            .iter()
            .map(|file| (file, "-f"))
            .chain(self.overlay_files.iter().map(|file| (file, "--overlay")));
        let warn = |(file, flag): (&File, &str)| {
            Diagnostic::warning(format!(
                "{} has been edited since the release took it; the remembered content is used",
                file.name
            ))
            .hint(format!("pass `{flag} {}` to use it as it is now", file.name))
        };
        let misplaced = amendment.values_files.iter().filter(|file| file.looks_like_overlay()).map(|file| {
            Diagnostic::warning(format!("{} looks like an overlay, but is given as values", file.name))
                .hint("to change objects with it, pass it with --overlay; -f also replaces the remembered values files")
        });
        Ok(files.filter(|(file, _)| file.was_edited()).map(warn).chain(misplaced).collect())
    }

    /// A warning that names the values which are only remembered. With Helm, a script drops a value by dropping its flag.
    pub fn not_given_by(&self, amendment: &Amendment) -> Option<Diagnostic> {
        let files = self.values_files.iter().filter(|_| amendment.values_files.is_empty()).map(|it| it.name.clone());
        let settings = self.settings.iter().filter(|old| amendment.settings.iter().all(|new| new.path != old.path));
        let has_settings = settings.clone().next().is_some();
        let secrets = self.values_secrets.iter().filter(|name| !amendment.inputs.values_secrets.contains(name));
        let kept: Vec<String> = files
            .chain(secrets.map(|name| format!("secret/{name}")))
            .chain(settings.map(|it| format!("`{}`", it.path)))
            .collect();
        (!kept.is_empty() && amendment.inputs.reuse == Reuse::Amend).then(|| {
            Diagnostic::warning(format!(
                "the release keeps values that this command does not give: {}",
                pkg_document::some_of(&kept, 20)
            ))
            .hint(match has_settings {
                true => "--reset-values drops them all, and --unset one that --set gave",
                false => "--reset-values drops them all; to drop some, pass the others with -f",
            })
        })
    }

    /// The previous revision's values lie over the defaults and the profile, so they would undo these flags.
    fn check_reuse(&self, inputs: &Inputs) -> Result<(), Diagnostic> {
        let is_remembered = !self.package.is_empty();
        let profile = self.profile.as_deref().unwrap_or_default();
        let flags = [
            ("--unset", !inputs.unset.is_empty()),
            ("--detach", inputs.detach.iter().any(|name| self.values_secrets.contains(name))),
            ("--profile", inputs.profile.as_deref().is_some_and(|given| given != profile)),
        ];
        match flags.into_iter().find(|(_, given)| *given) {
            Some((flag, _)) if is_remembered && inputs.reuse == Reuse::Everything => {
                Err(Diagnostic::error(format!("--reuse-values keeps every value, and so would undo {flag}"))
                    .hint("leave --reuse-values out: a release remembers the values that you gave"))
            }
            _ => Ok(()),
        }
    }

    pub fn has_attached(&self, name: &str) -> bool {
        self.clone().detach(name).is_ok()
    }

    pub fn has_set(&self, path: &str) -> bool {
        self.settings.iter().any(|setting| is_within(&setting.path, path))
    }

    fn detach(&mut self, name: &str) -> Result<(), Diagnostic> {
        let was_carvels = self.carvel.as_mut().is_some_and(|carvel| carvel.detach(name));
        if let Some(helmfile) = self.helmfile.as_mut().filter(|_| name == "helmfile") {
            (helmfile.patches, helmfile.post_renderer) = Default::default();
            return Ok(());
        }
        let files = self.overlay_files.iter().map(|file| &file.name);
        let attached: Vec<String> = files
            .chain(&self.overlay_secrets)
            .chain(&self.values_secrets)
            .chain(self.credentials.iter().map(|it| &it.secret))
            .chain(&self.sops_key_secrets)
            .cloned()
            .collect();
        if !was_carvels && !attached.iter().any(|attached| is_same_path(attached, name)) {
            let all = if attached.is_empty() { "nothing".into() } else { attached.join(", ") };
            return Err(
                Diagnostic::error(format!("`{name}` is not attached")).note(format!("the release has attached: {all}"))
            );
        }
        self.credentials.retain(|credentials| credentials.secret != name);
        self.sops_key_secrets.retain(|secret| secret != name);
        self.overlay_files.retain(|file| !is_same_path(&file.name, name));
        self.overlay_secrets.retain(|secret| !is_same_path(secret, name));
        self.values_secrets.retain(|secret| !is_same_path(secret, name));
        Ok(())
    }

    fn unset(&mut self, path: &str) -> Result<(), Diagnostic> {
        if !self.has_set(path) {
            let error = Diagnostic::error(format!("the release remembers no `--set {path}`"));
            return Err(error
                .suggest(path, self.settings.iter().map(|it| &it.path))
                .hint("to drop a value of a file, edit the file and pass it with -f"));
        }
        self.settings.retain(|setting| !is_within(&setting.path, path));
        Ok(())
    }

    /// Turns the remembered files and entries into one file, so that new files can lie above them all.
    fn fold_values(&mut self, sources: &Sources) -> Result<(), Diagnostic> {
        let merged = self.take_plain_values(sources)?;
        if merged.fields().next().is_some() {
            self.values_files.push(File::inline("the reused values", yaml::emit(&merged)));
        }
        Ok(())
    }

    /// Removes the entries and the files, and returns them merged. Files stay up to the last that is
    /// encrypted, or that ytt must evaluate.
    pub(crate) fn take_plain_values(&mut self, sources: &Sources) -> Result<Node, Diagnostic> {
        let must_stay = |file: &File| file.text.contains("#@data/values") || file.is_encrypted();
        let computed = self.values_files.iter().rposition(must_stay).map_or(0, |last| last + 1);
        let plain = Request {
            values_files: self.values_files.split_off(computed),
            settings: std::mem::take(&mut self.settings),
            ..Request::default()
        };
        pkg_render::merge_layers(sources, &plain.own_layers().collect::<Vec<_>>())
    }
}
