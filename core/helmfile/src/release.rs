//! A release as plain data, and how it is made from its declaration.

use std::collections::BTreeMap;

use pkg_document::Origin;
use pkg_render::Setting;

use crate::chart::Charts;
use crate::nested::{Declarations, Declared};
use crate::reader::Reader;
use crate::values::Files;
use crate::{
    Chart, Dependency, DeployOptions, Event, Hooks, Patches, PostRenderer, ReleaseId, Result, YamlFile, deploy_options,
    settings, text,
};

#[derive(Clone, Debug)]
pub struct Release {
    pub id: ReleaseId,
    /// Where it is declared.
    pub origin: Origin,
    /// Its file's place among the helmfiles. helmfile finishes a nested file before it starts the next entry or the
    /// parent's own releases, and authors rely on that instead of `needs`.
    pub file_order: usize,
    /// With `commonLabels`, and with `name`, `namespace` and `chart`.
    pub labels: BTreeMap<String, String>,
    /// Whether its `condition` holds. helmfile neither installs nor uninstalls a release that is not enabled.
    pub enabled: bool,
    /// Whether it is enabled and the run is about it.
    pub selected: bool,
    /// A selected release that is not installed is to be uninstalled.
    pub installed: bool,
    /// Each is a release of the same file, but need not be selected or installed.
    pub needs: Vec<ReleaseId>,
    /// The defaults unless it is selected.
    pub options: DeployOptions,
    /// Empty unless it is selected. [`Event::Prepare`] has been run.
    pub hooks: Hooks,
    /// Present if it is selected and installed.
    pub content: Option<Content>,
}

/// What a release is rendered from.
#[derive(Clone, Debug)]
pub struct Content {
    pub chart: Chart,
    pub dependencies: Vec<Dependency>,
    /// Lowest first: `values`, then `secrets`.
    pub values: Vec<YamlFile>,
    /// Over all the values, in the order in which Helm applies them.
    pub settings: Vec<Setting>,
    /// The values in `settings` and in a chart of manifests that are made of secrets.
    pub secrets: Vec<String>,
    pub patches: Patches,
    pub post_renderer: Option<PostRenderer>,
}

/// The releases, and the top-level hooks of their files.
pub(crate) fn evaluate(reader: &Reader, declared: &Declarations) -> Result<(Vec<Release>, Vec<Hooks>)> {
    crate::hooks::check_allowed(reader, &declared.releases)?;
    let (mut releases, mut file_hooks) = (Vec::new(), Vec::new());
    let mut charts = Charts::new(reader, &declared.repositories);
    let prepare = |hooks: &Hooks| hooks.run_in(reader, Event::Prepare, None).map(drop);
    for file in declared.releases.chunk_by(|a, b| a.scope.order == b.scope.order) {
        if file.iter().any(|release| release.selected) {
            let hooks = Hooks::read(reader, &file[0].scope, None)?;
            prepare(&hooks)?;
            file_hooks.extend((!hooks.is_empty()).then_some(hooks));
        }
        for declared in file {
            let mut release = outline(declared);
            if release.selected {
                release.options = deploy_options::read(reader, &declared.scope.state, &declared.spec)?;
                release.hooks = Hooks::read(reader, &declared.scope, Some(&declared.spec))?;
            }
            if release.selected && release.installed && !reader.options.skip_content {
                prepare(&release.hooks)?;
                let content = content(reader, &mut charts, declared);
                release.content = Some(
                    content.map_err(|error| error.context(format!("release {}", release.id)).or_at(release.origin))?,
                );
            }
            releases.push(release);
        }
    }
    Ok((releases, file_hooks))
}

fn outline(declared: &Declared) -> Release {
    let Declared { spec, enabled, selected, .. } = declared;
    Release {
        id: declared.id(),
        origin: spec.origin,
        file_order: declared.scope.order,
        labels: spec["labels"].fields().map(|(key, label)| (key.to_owned(), label.text().to_owned())).collect(),
        enabled: *enabled,
        selected: *selected,
        installed: spec["installed"].as_bool() != Some(false),
        needs: declared.needs.clone(),
        options: DeployOptions::default(),
        hooks: Hooks::default(),
        content: None,
    }
}

fn content(reader: &Reader, charts: &mut Charts, declared: &Declared) -> Result<Content> {
    let (scope, mut spec) = (&*declared.scope, declared.spec.clone());
    // Templates see the locked version as `.Release.ChartVersion`.
    if let Some(version) = charts.locked_version(scope, &spec)? {
        spec.set(&["version"], version);
    }
    let files = Files { reader, scope, spec: &spec };
    let mut secrets = text::secrets_in(["set", "setString"].map(|key| &spec[key]));
    let chart = charts.of_release(&files, &mut secrets)?;
    let dependencies = charts.dependencies(scope, &spec, &chart)?;
    let mut values = files.values()?;
    let patches = Patches::read(&files, &chart, &values)?;
    let settings = settings::read(&files, &chart, &patches)?;
    if matches!(chart, Chart::Kustomization(_)) {
        // They have become edits among the patches.
        values.clear();
    }
    Ok(Content { chart, dependencies, values, settings, secrets, patches, post_renderer: PostRenderer::read(&files)? })
}
