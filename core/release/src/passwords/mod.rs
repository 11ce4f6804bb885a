//! Keeps a chart's generated passwords where the release's record of them does not.
//!
//! The record knows a value by the place of its call. That fails when a template is renamed, when the record is lost
//! or came from Helm, and when a release is installed again. The value is then read back from the Secret that has it,
//! and the chart is rendered again with that. A value that went through a one-way function cannot be read back, so its
//! field is pinned to what it holds. Where neither works, or the password is gone and its data is not, the run stops.

mod align;
mod certificates;
mod checksums;
mod fields;

use std::collections::BTreeSet;

use futures::TryFutureExt;
use futures::future::{BoxFuture, try_join_all};
use pkg_deploy::Cluster;
use pkg_document::{Diagnostic, Node, Remedy, some_of};
use pkg_plan::{Manifest, ReleaseId, is_claim_of, mounted_claims};
use pkg_render::{Generated, GeneratedKind, GeneratedValue};
use pkg_resource::ObjectId;
use serde::{Deserialize, Serialize};

pub(crate) use checksums::pin_checksums;
use fields::{FieldId, Fields};

/// A key of a Secret, or an annotation of a workload's Pods, that keeps its value for as long as the chart renders
/// it as it did. It is stored in records.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Pin {
    object: ObjectId,
    key: String,
    /// The calls whose values went into it.
    calls: Vec<String>,
    rendered: String,
    value: String,
}

/// Puts the pinned values in the manifest, and drops the pins that no longer fit it.
pub(crate) fn apply_pins(manifest: &mut Manifest, pins: &mut Vec<Pin>) {
    pins.retain(|pin| {
        let mut fitted = false;
        let place: &[&str] = if pin.object.is_secret() { &["data"] } else { &checksums::ANNOTATIONS };
        for object in manifest.objects.iter_mut().chain(&mut manifest.hooks).filter(|it| *it.id() == pin.object) {
            object.edit(|node| {
                if let Some(field) =
                    node.get_path_mut(&[place, &[pin.key.as_str()]].concat()).filter(|it| it.text() == pin.rendered)
                {
                    (field.value, fitted) = (pin.value.as_str().into(), true);
                }
            });
        }
        fitted
    });
}

/// One render, as far as it matters here.
pub(crate) struct Draw {
    pub(crate) manifest: Manifest,
    pub(crate) generated: Generated,
    pub(crate) pins: Vec<Pin>,
}

/// Renders the chart with the given values, and makes the others anew.
pub(crate) type Render<'a> = &'a (dyn Fn(Generated, Vec<Pin>) -> BoxFuture<'a, Result<Draw, Diagnostic>> + Sync);

/// What the release had before the run. For one that is not installed, the manifest and the record are empty.
pub(crate) struct Before<'a> {
    pub(crate) cluster: &'a Cluster,
    pub(crate) release: &'a ReleaseId,
    pub(crate) manifest: &'a Manifest,
    pub(crate) generated: &'a Generated,
    pub(crate) pins: &'a [Pin],
    /// What [`has_rotated`] says.
    pub(crate) has_rotated: bool,
}

/// The values that Secrets had before the run.
struct Older<'a> {
    manifest: &'a Manifest,
    generated: &'a Generated,
    recorded: Fields,
    live: Fields,
}

fn passwords(generated: &Generated) -> impl Iterator<Item = (GeneratedValue<'_>, &str)> {
    generated.of_kind(GeneratedKind::Password).filter_map(|value| Some((value, value.parts.first()?.as_str())))
}

fn is_in(fields: &Fields, value: &str) -> bool {
    fields.values().any(|field| fields::holds(field, value))
}

fn is_rotated(password: &str, recorded: &Fields, live: &Fields) -> bool {
    recorded
        .iter()
        .any(|(id, it)| fields::holds(it, password) && live.get(id).is_some_and(|it| !fields::holds(it, password)))
}

async fn live_fields(cluster: &Cluster, secrets: BTreeSet<&ObjectId>) -> Result<Fields, Diagnostic> {
    let live = try_join_all(secrets.into_iter().map(|id| cluster.readable(id))).await?;
    Ok(fields::of_secrets(live.iter().flatten().flatten()))
}

/// Whether someone has put another password in the place of a generated one. No record has theirs, so it must be kept.
pub(crate) async fn has_rotated(
    cluster: &Cluster,
    manifest: &Manifest,
    generated: &Generated,
) -> Result<bool, Diagnostic> {
    let mut recorded = fields::of_manifest(manifest);
    recorded.retain(|_, field| passwords(generated).any(|(_, it)| fields::holds(field, it)));
    let live = live_fields(cluster, recorded.keys().map(|(id, _)| id).collect()).await?;
    Ok(passwords(generated).any(|(_, it)| is_rotated(it, &recorded, &live)))
}

impl Older<'_> {
    fn is_fresh(&self, value: &GeneratedValue<'_>) -> bool {
        self.generated.parts(value.call) != Some(value.parts)
    }

    /// What a field held. If its Secret or its key is new, that is what the one field held which it takes the place of.
    fn field(&self, id: &FieldId, rendered: &Fields) -> Option<&String> {
        let renamed = || {
            let had_password = |field: &str| passwords(self.generated).any(|(_, it)| fields::holds(field, it));
            let mut candidates = self.recorded.iter().filter(|(old, field)| {
                !rendered.contains_key(old) && (old.1 == id.1 || old.0 == id.0 && had_password(field))
            });
            let rivals =
                rendered.keys().filter(|new| !self.recorded.contains_key(new) && (new.0 == id.0 || new.1 == id.1));
            let (old, field) = candidates.next().filter(|_| candidates.next().is_none())?;
            let is_clear = rivals.filter(|new| new.0 == old.0 || new.1 == old.1).count() == 1;
            is_clear.then(|| self.live.get(old).unwrap_or(field))
        };
        self.live.get(id).or(self.recorded.get(id)).or_else(renamed)
    }

    /// Whether a password is in a field that already has it, and nobody has changed it in the cluster.
    fn confirms(&self, password: &str, rendered: &Fields) -> bool {
        let had_it = |id: &FieldId| self.field(id, rendered).is_some_and(|it| fields::holds(it, password));
        rendered.iter().any(|(id, field)| fields::holds(field, password) && had_it(id))
            && !is_rotated(password, &self.recorded, &self.live)
    }

    /// The password that stood where a new one does. A field that is nothing else tells best.
    fn read_back(&self, password: &str, others: &[&str], rendered: &Fields) -> Option<String> {
        let mut places: Vec<_> =
            rendered.iter().filter_map(|(id, field)| Some((id, field, fields::find(password, field)?))).collect();
        places.sort_by_key(|(_, field, _)| field.len());
        places.iter().find_map(|(id, field, spot)| align::older_value(field, spot, others, self.field(id, rendered)?))
    }

    /// Whether the record shows that a field loses none of the passwords it had, so that a new one in it is an addition.
    fn only_gains(&self, id: &FieldId, rendered: &Fields) -> bool {
        let Some(recorded) = self.recorded.get(id).filter(|_| !self.generated.is_empty()) else { return false };
        passwords(self.generated).all(|(_, it)| match is_in(&self.recorded, it) {
            true => !fields::holds(recorded, it) || fields::holds(&rendered[id], it),
            false => false,
        })
    }
}

/// What to render the chart with so that it keeps its passwords, unless `draw` already does.
pub(crate) async fn keep(
    before: &Before<'_>,
    draw: &Draw,
    render: Render<'_>,
) -> Result<Option<(Generated, Vec<Pin>)>, Diagnostic> {
    let rendered = fields::of_manifest(&draw.manifest);
    let (manifest, generated) = (before.manifest, before.generated);
    let mut older = Older { manifest, generated, recorded: fields::of_manifest(manifest), live: Fields::new() };
    let unpinned = |call: &str| {
        let names = |pin: &&Pin| pin.calls.iter().any(|it| it == call);
        before.pins.iter().filter(names).count() > draw.pins.iter().filter(names).count()
    };
    let in_doubt = |older: &Older<'_>, (value, password): &(GeneratedValue<'_>, &str)| match is_in(&rendered, password)
    {
        true => !older.confirms(password, &rendered),
        false => older.is_fresh(value) || unpinned(value.call),
    };
    let has_new_certificate = draw.generated.of_kind(GeneratedKind::Certificate).any(|it| older.is_fresh(&it));
    let new_hashes: Vec<_> = draw.generated.of_kind(GeneratedKind::Hash).filter(|it| older.is_fresh(it)).collect();
    if !before.has_rotated
        && !has_new_certificate
        && new_hashes.is_empty()
        && !passwords(&draw.generated).any(|it| in_doubt(&older, &it))
    {
        return Ok(None);
    }
    let secrets: BTreeSet<&ObjectId> = rendered.keys().chain(older.recorded.keys()).map(|(id, _)| id).collect();
    older.live = live_fields(before.cluster, secrets).await?;

    let mut kept = certificates::keep(&draw.manifest, &draw.generated, &older).unwrap_or_else(|| {
        // An authority that was read back without its key cannot sign a new certificate.
        let mut renewed = draw.generated.clone();
        let keyless =
            draw.generated.of_kind(GeneratedKind::Certificate).filter(|it| has_new_certificate && it.lacks_key);
        keyless.for_each(|it| renewed.remove(it.call));
        renewed
    });
    // The render takes a hash only if it is one of the right password.
    for hash in new_hashes {
        older
            .read_back(&hash.parts.concat(), &[], &rendered)
            .into_iter()
            .for_each(|old| kept.take_password(hash.call, old));
    }
    let doubted: Vec<_> = passwords(&draw.generated).filter(|it| in_doubt(&older, it)).collect();
    let mut unresolved = Vec::new();
    for (value, password) in &doubted {
        let others: Vec<&str> = doubted.iter().map(|(_, it)| *it).filter(|it| it != password && it.len() > 4).collect();
        match older.read_back(password, &others, &rendered) {
            Some(old) => kept.take_password(value.call, old),
            None if older.is_fresh(value) || unpinned(value.call) => unresolved.push(value.call),
            None => {}
        }
    }
    let mut pins = draw.pins.clone();
    if !unresolved.is_empty() {
        let has_older = !older.live.is_empty() || !older.recorded.is_empty();
        let is_gone = !has_older || pin(&older, &unresolved, (&mut kept, &mut pins), render).await?;
        let vanished = passwords(generated).any(|(_, it)| {
            is_in(&older.recorded, it) && !passwords(&kept).any(|(_, new)| new == it) && !is_in(&rendered, it)
        });
        // Of a revision that came from Helm, any field that goes may have held a password.
        let goes =
            |(id, field): (&FieldId, &String)| !rendered.contains_key(id) && !rendered.values().any(|it| it == field);
        let vanished = vanished || is_gone && generated.is_empty() && older.recorded.iter().any(goes);
        if is_gone || vanished {
            refuse_beside_data(before, &draw.manifest, vanished).await?;
        }
    }
    Ok((kept != draw.generated || pins.len() != draw.pins.len()).then_some((kept, pins)))
}

/// Pins the fields that the `calls` reach and that had a value. A call's fields are those that change when it alone is
/// made anew. Returns whether a call may have lost its value: it reaches only Secrets that do not exist, or only keys that
/// do not while nothing is on record.
async fn pin(
    older: &Older<'_>,
    calls: &[&str],
    (generated, pins): (&mut Generated, &mut Vec<Pin>),
    render: Render<'_>,
) -> Result<bool, Diagnostic> {
    // Whatever this makes anew must hold still in the renders that are compared with it.
    let base = render(generated.clone(), pins.clone()).await?;
    *generated = base.generated;
    let redraw = |calls: &[&str]| {
        let mut others = generated.clone();
        calls.iter().for_each(|call| others.remove(call));
        render(others, pins.clone()).map_ok(|draw| fields::of_manifest(&draw.manifest))
    };
    let (rendered, all_anew) = (fields::of_manifest(&base.manifest), redraw(calls).await?);
    let (mut new_pins, mut is_gone) = (Vec::<Pin>::new(), false);
    for call in calls {
        let again = if calls.len() == 1 { all_anew.clone() } else { redraw(&[call]).await? };
        let reached: Vec<&FieldId> = rendered.keys().filter(|id| again.get(id) != rendered.get(id)).collect();
        let exists = |id: &&FieldId| older.live.keys().chain(older.recorded.keys()).any(|old| old.0 == id.0);
        let is_new = |id: &&FieldId| older.field(id, &rendered).is_none() || older.only_gains(id, &rendered);
        let Some(first) = reached.iter().find(|id| !is_new(id)) else {
            is_gone |= !reached.is_empty() && (older.generated.is_empty() || !reached.iter().any(exists));
            continue;
        };
        for id in &reached {
            let old = older.field(id, &rendered).zip(all_anew.get(id));
            let value =
                old.and_then(|(old, again)| align::with_older_parts(&rendered[id], again, old)).ok_or_else(|| {
                    Diagnostic::error(format!(
                        "the generated password in {} (key `{}`) would be replaced",
                        first.0, first.1
                    ))
                    .note(format!("the chart makes {} (key `{}`) of it, and that cannot be kept as it is", id.0, id.1))
                    .hint("give the chart the present password as a value")
                    .remedy(Remedy::Regenerate, "or pass --regenerate to replace all generated passwords")
                })?;
            match new_pins.iter_mut().find(|pin| (&pin.object, &pin.key) == (&id.0, &id.1)) {
                Some(pin) => pin.calls.push((*call).to_owned()),
                None => {
                    let (object, key) = (*id).clone();
                    let calls = vec![(*call).to_owned()];
                    new_pins.push(Pin { object, key, calls, rendered: rendered[id].clone(), value });
                }
            }
        }
    }
    pins.extend(new_pins);
    Ok(is_gone)
}

/// An error if the manifest takes up claims that exist, whose data may have been set up with a password that is gone.
/// Those that the release has been using count only if `has_vanished` says that it loses a password in this run.
async fn refuse_beside_data(before: &Before<'_>, manifest: &Manifest, has_vanished: bool) -> Result<(), Diagnostic> {
    let Before { cluster, release, .. } = before;
    // A claim that the user brings is empty on a first install, but not if the release's workloads already run on it.
    let workloads = manifest.objects.iter().filter(|it| !mounted_claims(it.node()).is_empty());
    let live = try_join_all(workloads.map(|it| cluster.readable(it.id()))).await?;
    let mounted: Vec<ObjectId> = live.iter().flatten().flatten().flat_map(mounted_claims).collect();
    let uses = |manifest: &Manifest, claim: &Node| {
        let id = ObjectId::of(claim);
        let is_ours = release.owns(claim) || mounted.contains(&id);
        manifest.objects.iter().any(|object| {
            *object.id() == id
                || is_claim_of(object.node(), &id)
                || is_ours && mounted_claims(object.node()).contains(&id)
        })
    };
    let namespaces: BTreeSet<&str> = manifest.objects.iter().map(|it| it.id().namespace.as_str()).collect();
    let all: Vec<ObjectId> = (namespaces.into_iter().filter(|it| !it.is_empty()))
        .map(|namespace| ObjectId::new("", "PersistentVolumeClaim", namespace, ""))
        .collect();
    let claims = try_join_all(all.iter().map(|all| cluster.readable(all))).await?;
    let is_at_stake = |claim: &&Node| {
        // A claim that an operator made for the release has only its labels to show for it.
        let is_taken_up = uses(manifest, claim) || before.manifest.objects.is_empty() && release.has_left(claim);
        is_taken_up
            && claim["metadata"]["deletionTimestamp"].is_null()
            && (has_vanished || !uses(before.manifest, claim))
    };
    let names: Vec<String> = (claims.iter().flatten().flatten().filter(is_at_stake))
        .map(|claim| ObjectId::of(claim).seen_from(&release.namespace))
        .collect();
    if names.is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error(format!("the chart would generate a new password beside the data in {}", some_of(&names, 5)))
        .note("the password that this data was set up with is no longer in the chart's Secret")
        .hint("give the chart that password as a value, or restore the Secret")
        .hint("or delete those claims with kubectl, if their data may go")
        .remedy(Remedy::Regenerate, "or pass --regenerate if the data does not need it"))
}

/// The Secrets of `manifest` that hold a generated password which `next` lacks. `known` is what the render generated,
/// with its pins and the Secrets that it looked up; without that, any Secret may hold one.
pub(crate) fn dropped_with(
    manifest: &Manifest,
    known: Option<(&Generated, &[Pin], Vec<&ObjectId>)>,
    next: &Manifest,
) -> Vec<ObjectId> {
    let (had, has) = (fields::of_manifest(manifest), fields::of_manifest(next));
    let is_dropped = |id: &FieldId, field: &String| {
        let Some((generated, pins, looked_up)) = &known else { return true };
        // A chart looks its own Secret up to keep a password. One that went through a one-way function may be anywhere.
        looked_up.contains(&&id.0)
            || pins.iter().any(|pin| pin.object == id.0)
            || passwords(generated).any(|(_, it)| !is_in(&had, it) || fields::holds(field, it) && !is_in(&has, it))
    };
    let dropped = had.iter().filter(|(id, field)| !has.values().any(|it| it == *field) && is_dropped(id, field));
    dropped.map(|((secret, _), _)| secret.clone()).collect()
}
