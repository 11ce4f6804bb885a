//! From an intent to the revision that it asks for.

use std::sync::Arc;

use pkg_bundle::Selector;
use pkg_deploy::{Cluster, Content, Lock, PackageInfo, Places, ReadError, Remarks, State};
use pkg_document::{Diagnostic, Severity, Sources};
use pkg_plan::{Operation, ReleaseId};
use pkg_render::Target;
use serde::{Deserialize, Serialize};

use crate::chart::Host;
use crate::control::Manager;
use crate::fetch::Fetched;
use crate::intent::Aim;
use crate::managed::Managing;
use crate::render::Job;
use crate::request::{Amendment, Request, Requested};
use crate::secrets::secret_values;
use crate::settle::{Settled, Settler};
use crate::standing::{Details, Standing};
use crate::{Allow, Inputs, Intent, Pkg, Reuse, rerun, surprises};

/// The revision to arrive at.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Goal {
    pub(crate) operation: Operation,
    pub(crate) content: Content,
    pub(crate) package: PackageInfo,
    #[serde(default)]
    pub(crate) remarks: Remarks,
    /// The archive of a package that came from disk.
    #[serde(with = "crate::saved::base64_bytes")]
    pub(crate) bundle: Option<Vec<u8>>,
    pub(crate) restores: Option<u32>,
    /// The texts of the values and overlays that it was rendered from. They may be secret, and are not stored.
    #[serde(skip)]
    pub(crate) inputs: Vec<Vec<u8>>,
}

impl Pkg {
    /// `amendment` is the intent's inputs, read.
    pub(crate) async fn goal(
        &self,
        sources: &Arc<Sources>,
        intent: &Intent,
        amendment: &Amendment,
    ) -> Result<(Standing, Goal), Diagnostic> {
        let (cluster, mut amendment) = (self.cluster().await?, amendment.clone());
        let (aim, mut is_repeated) = (&intent.aim, false);
        let (standing, fetched, mut request) = match aim {
            Aim::Install { package, name, .. } => {
                let fetched = self.fetch(sources, &self.reference(package)?).await?;
                let standing = self.standing_of_despite_damage(name.as_ref().unwrap_or(&fetched.info.name)).await?;
                is_repeated = standing.is_installed();
                if is_repeated && !rerun::is_install_unfinished(cluster, &standing).await {
                    return Err(self.already_installed(&standing.record.release).await?);
                }
                (standing, fetched, Request::default())
            }
            Aim::Upgrade { name, range, package, install, .. } => {
                let standing = self.standing_of_despite_damage(name).await?;
                if !install {
                    standing.latest().map_err(|error| error.hint("pass --install to install it"))?;
                }
                if package.is_none() || amendment.inputs.reuse != Reuse::Reset {
                    standing.check_whole()?;
                }
                amendment = rerun::without_done(cluster, &standing, &amendment).await?;
                let (mut request, package, range) =
                    (standing.details.request.clone(), package.as_deref(), range.as_deref());
                if standing.damage.is_some() {
                    request = Request::default();
                }
                request.managed_by = None;
                // A command in Helm's form says itself whether to check.
                request.skip_schema_validation &= package.is_none();
                let fetcher = self.with_credentials(&request, &standing.record.release, &amendment.inputs).await?;
                let fetched = match &mut request.carvel {
                    Some(it) => {
                        self.fetch_carvel_again(sources, it, &standing, (package, range, &amendment.inputs)).await?
                    }
                    None => fetcher.fetch_next(sources, &standing, package, range).await?,
                };
                (standing, fetched, request)
            }
            Aim::Apply(requested) => {
                let standing = self.standing_despite_damage(&self.release_of(requested).await?).await?;
                let mut request = requested.request.clone();
                let fetcher = self.with_credentials(&request, &standing.record.release, &amendment.inputs).await?;
                let fetched = fetcher.fetch_requested(sources, &mut request, &standing).await?;
                if request.carvel.is_none() {
                    let reference = fetcher.reference(&request.package)?;
                    surprises::refuse_downgrade(&standing.record, reference.selector(), &fetched.info)?;
                }
                (standing, fetched, request)
            }
            Aim::Saved { name, .. } | Aim::Rollback { name, .. } | Aim::Uninstall { name } => {
                let standing = self.standing_of_despite_damage(name).await?;
                let goal = self.stored_goal(sources, aim, &standing, intent.allow.delete_data).await?;
                return Ok((standing, goal));
            }
        };
        self.warn(&request.amend(&amendment, sources)?, sources);
        if matches!(aim, Aim::Upgrade { package: Some(_), .. } | Aim::Upgrade { install: true, .. }) {
            self.warn(request.not_given_by(&amendment).as_slice(), sources);
        }
        let goal = self.render_goal(sources, &standing, fetched, request, &amendment.inputs).await?;
        if is_repeated
            && !(standing.has_manifest_of(&goal) && standing.details.has_request_of(&Details::of(&goal.content)?))
        {
            return Err(self.already_installed(&standing.record.release).await?);
        }
        Ok((standing, goal))
    }

    async fn already_installed(&self, release: &ReleaseId) -> Result<Diagnostic, Diagnostic> {
        if let Some(managing) = self.managing(release).await?.filter(Managing::is_active) {
            self.defer_to(&managing, release)?;
        }
        Ok(Diagnostic::error(format!("{release} is already installed"))
            .hint(format!("change it with `pkg upgrade {}`, or give this one another name", release.name)))
    }

    /// What the controller would do in place of a plain upgrade, if it manages the release. Its Release resource may ask
    /// for more than the release last took from it.
    pub(crate) async fn controllers_intent(&self, intent: &Intent) -> Result<Option<Intent>, Diagnostic> {
        let Aim::Upgrade { name, range: None, package: None, .. } = &intent.aim else { return Ok(None) };
        let release = self.release_id(name).await?;
        let found = self.resources(Manager::Release, &release.namespace, &release.name).await?;
        let Some(Managing { manager, resource }) = found.into_iter().flatten().find(Managing::is_active) else {
            return Ok(None);
        };
        let mut intent = Intent::new(Aim::Apply(Requested::of_resource(manager, &resource, Vec::new())?));
        let [adopt, recreate, delete_data] =
            ["adopt", "recreate", "deleteData"].map(|key| resource["spec"]["allow"][key].as_bool() == Some(true));
        intent.allow = Allow { adopt, recreate, delete_data, ..Allow::default() };
        Ok(Some(intent))
    }

    /// The release that an aim names, if that is known without fetching.
    pub(crate) async fn release_aimed_at(&self, aim: &Aim) -> Option<ReleaseId> {
        match aim {
            Aim::Install { name, package, .. } => match (name, self.reference(package)) {
                (Some(name), _) => self.release_id(name).await.ok(),
                (None, reference) => self.release_id(self.repository(&reference.ok()?).ok()?.name()).await.ok(),
            },
            Aim::Apply(requested) => self.release_of(requested).await.ok(),
            Aim::Upgrade { name, .. }
            | Aim::Saved { name, .. }
            | Aim::Rollback { name, .. }
            | Aim::Uninstall { name } => self.release_id(name).await.ok(),
        }
    }

    async fn release_of(&self, requested: &Requested) -> Result<ReleaseId, Diagnostic> {
        match (&requested.namespace, &self.config.namespace) {
            (Some(own), Some(given)) if own != given => Err(Diagnostic::error(format!(
                "the request for `{}` names the namespace `{own}`, but -n says `{given}`",
                requested.name
            ))),
            (Some(own), _) => ReleaseId::new(&requested.name, own),
            (None, _) => self.release_id(&requested.name).await,
        }
    }

    /// The package for an upgrade: the one given, else the one remembered.
    async fn fetch_next(
        &self,
        sources: &Arc<Sources>,
        standing: &Standing,
        package: Option<&str>,
        range: Option<&str>,
    ) -> Result<Fetched, Diagnostic> {
        let Standing { record, details, .. } = standing;
        if let (None, None, Some(latest)) = (package, range, record.latest())
            && let Some(archive) = record.bundle(self.cluster().await?, latest).await.map_err(|error| {
                Diagnostic::from(error).hint(format!("name the package: `pkg upgrade {} PACKAGE`", record.release.name))
            })?
        {
            return Fetched::of_stored(
                sources,
                &archive,
                &details.label,
                latest.package.clone(),
                &details.request.package,
            );
        }
        let remembered = record.latest().map(|_| details.request.package.as_str());
        if package.is_none() && remembered == Some("") {
            return Err(crate::adopt::needs_package(record));
        }
        let mut reference = match (package, range, remembered) {
            (None, None, Some(remembered)) => self.recorded_reference(remembered)?,
            // With a range, a path is refused below.
            _ => self.reference(package.or(remembered).unwrap_or(&record.release.name))?,
        };
        if let Some(range) = range {
            let name = reference.to_string();
            if package.is_some() && reference.selector().is_some_and(|own| *own != Selector::Stable) {
                return Err(Diagnostic::error(format!("the version is given twice: `{name}` and `{range}`")));
            }
            *reference.selector_mut().ok_or_else(|| {
                Diagnostic::error(format!("`{name}` is not in a registry, so it has no versions to choose from"))
                    .hint(format!("name the package: `pkg upgrade {} PACKAGE@{range}`", record.release.name))
            })? = Selector::parse(range)?;
        }
        let drops_range = package.is_some() && reference.selector() == Some(&Selector::Stable);
        let fetched = self.fetch(sources, &reference).await?;
        surprises::refuse_downgrade(record, reference.selector(), &fetched.info)?;
        if drops_range && record.latest().is_some_and(|it| major(&it.package) != major(&fetched.info)) {
            let warning = Diagnostic::warning(format!(
                "no range is given, so this leaves `{}` for version {}",
                details.request.package, fetched.info.version
            ));
            self.warn(&[warning.hint("name only the release to stay within the range that it remembers")], sources);
        }
        Ok(fetched)
    }

    async fn render_goal(
        &self,
        sources: &Arc<Sources>,
        standing: &Standing,
        mut fetched: Fetched,
        mut request: Request,
        given: &Inputs,
    ) -> Result<Goal, Diagnostic> {
        let (cluster, release) = (self.cluster().await?, &standing.record.release);
        let catalog = cluster.catalog();
        let is_upgrade = standing.is_installed();
        let target = Target {
            name: release.name.clone(),
            namespace: release.namespace.clone(),
            kube_version: cluster.version().await?,
            api_versions: catalog.api_versions(),
            revision: standing.record.next_number(),
            is_upgrade,
        };
        let app_version = fetched.package.metadata().app_version.as_deref();
        let remarks = crate::remarks::next(standing.record.latest(), given, app_version)?;
        let bundle = fetched.pack()?;
        let label = fetched.package.files().label().to_owned();
        let kcl = self.kcl_for(&fetched);
        request.package = fetched.reference;
        let old_defaults =
            (given.reuse == Reuse::Everything).then(|| standing.details.values.clone()).filter(|it| !it.is_null());
        // Reused values no longer know that they came from a Secret.
        standing
            .details
            .secrets
            .iter()
            .filter(|_| old_defaults.is_some())
            .for_each(|it| _ = sources.secrets().discover(it));
        let mut inputs = self.render_inputs(&request, Job { target, raw: false, old_defaults, kcl }).await?;
        inputs.chart.host = Some(Host::new(Some(cluster)));
        inputs.crds = self.patched_crds(&fetched.package, &inputs).await?;
        let texts = inputs.texts();
        let settler = Settler {
            sources,
            cluster,
            standing,
            catalog: &catalog,
            package: &fetched.package,
            info: &fetched.info,
            inputs,
        };
        let Settled { rendered, manifest, circumstances } = settler.settle(given.regenerate).await?;
        self.warn(&rendered.warnings, sources);
        surprises::refuse_empty(&standing.record, &manifest, sources)?;
        if manifest.objects.is_empty() && manifest.hooks.is_empty() {
            self.warn(&[Diagnostic::warning("the package renders no objects")], sources);
        }
        self.warn(surprises::rolled_back_from(&standing.record, &fetched.info).as_slice(), sources);

        let secrets = secret_values(sources, &rendered);
        self.warn_of_relations(sources, &manifest, &secrets);
        let suspects = crate::blame::suspects(sources, &rendered, &standing.good_values);
        let pkg_render::Rendered { user_values, values, effects, notes, .. } = rendered;
        let masked_notes = notes.as_ref().filter(|it| it.masked != it.text).map(|it| it.masked.clone());
        let notes = notes.map(|it| it.text);
        let details = Details {
            request,
            label,
            user_values,
            values,
            effects,
            notes,
            masked_notes,
            secrets,
            circumstances,
            was_adopted: standing.details.was_adopted,
        };
        let details = serde_json::to_value(details)
            .map_err(|error| Diagnostic::error(format!("cannot record the values: {error}")))?;
        Ok(Goal {
            operation: if is_upgrade { Operation::Upgrade } else { Operation::Install },
            content: Content { places: Places::of(&manifest, sources, &suspects), manifest, details },
            package: fetched.info,
            remarks,
            bundle,
            restores: None,
            inputs: texts,
        })
    }

    /// The goal of an aim that renders nothing.
    async fn stored_goal(
        &self,
        sources: &Sources,
        aim: &Aim,
        standing: &Standing,
        delete_data: bool,
    ) -> Result<Goal, Diagnostic> {
        let (cluster, record) = (self.cluster().await?, &standing.record);
        match aim {
            Aim::Rollback { revision, .. } => {
                let (latest, name) = (standing.newest()?, &record.release.name);
                let target = match revision.filter(|number| *number > 0) {
                    Some(number) => standing.revision(number)?,
                    None => {
                        standing.latest()?;
                        if let Some(restored) = latest.restores.filter(|_| latest.state == State::Deployed) {
                            let warning = format!("{name} has already been rolled back to revision {restored}");
                            let hint = format!("to go to another, name it: `pkg history {name}` lists them");
                            self.warn(&[Diagnostic::warning(warning).hint(hint)], sources);
                        }
                        record.rollback_target().ok_or_else(|| {
                            Diagnostic::error(format!("{} has no earlier revision that was deployed", record.release))
                        })?
                    }
                };
                let content = record.content(cluster, target).await.map_err(|error| {
                    let hint =
                        format!("revision {} cannot be restored; `pkg history {name}` lists the others", target.number);
                    Diagnostic::from(error).hint(hint)
                })?;
                let bundle = match record.bundle(cluster, target).await {
                    Err(ReadError::Damaged(damage)) => {
                        let hint = "the revision's objects are whole; the next upgrade must name its package";
                        self.warn(&[damage.with_severity(Severity::Warning).hint(hint)], sources);
                        None
                    }
                    bundle => bundle?,
                };
                Ok(Goal {
                    operation: Operation::Rollback,
                    content,
                    package: target.package.clone(),
                    remarks: Remarks { description: None, ..target.remarks.clone() },
                    bundle,
                    restores: latest.restores.filter(|_| target == latest).or(Some(target.number)),
                    inputs: Vec::new(),
                })
            }
            _ => {
                if !record.exists() && !has_remains(cluster, &record.release, delete_data).await? {
                    let remains = pkg_deploy::cluster_wide_remains(cluster, &record.release).await;
                    let remains: Vec<String> = remains.iter().map(ToString::to_string).collect();
                    standing.latest().map_err(|error| match remains.is_empty() {
                        true => error,
                        false => error
                            .note(format!("a release of that name has left {}", pkg_document::some_of(&remains, 20)))
                            .hint("install it again, which reclaims them, and then uninstall it"),
                    })?;
                }
                if let Some(damage) = standing.damage.clone() {
                    let note = "the latest revision's hooks are lost with it, so none runs";
                    self.warn(&[damage.with_severity(Severity::Warning).note(note)], sources);
                }
                let package = record.latest().map(|latest| latest.package.clone()).unwrap_or_default();
                Ok(Goal {
                    operation: Operation::Uninstall,
                    content: standing.content.clone(),
                    package,
                    remarks: Remarks::default(),
                    bundle: None,
                    restores: None,
                    inputs: Vec::new(),
                })
            }
        }
    }
}

fn major(package: &PackageInfo) -> Option<u64> {
    pkg_version::Version::parse(&package.version).ok().map(|version| version.major())
}

/// Whether an uninstall has something to do although there is no record: one that was cut short may have left its lock,
/// and any may have kept data.
pub(crate) async fn has_remains(cluster: &Cluster, release: &ReleaseId, with_data: bool) -> Result<bool, Diagnostic> {
    Ok(Lock::holder(cluster, release).await.is_some()
        || with_data && pkg_deploy::has_left_data(cluster, release).await?)
}
