//! Gives a release to Helm, with a record of its latest revision in Helm's form.

use std::io::Write;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::Compression;
use flate2::write::GzEncoder;
use pkg_deploy::{Cluster, HelmSecrets, Lock, Record, Revision, State};
use pkg_document::{Diagnostic, Node, Sources, yaml};
use pkg_plan::{NAME_LABEL, NAMESPACE_LABEL, hook_words};
use pkg_render::HelmVersion;
use pkg_report::{Error, Result};
use pkg_resource::{Path, Resource};
use serde_json::json;

use super::record::decode;
use crate::current::{CurrentRelease, load_current};
use crate::managed::refuse_managed;
use crate::session::Session;
use crate::{RunOptions, holder};

pub async fn give_back(
    session: &Session,
    name: &str,
    options: &RunOptions,
    review: impl FnOnce() -> bool + Send,
) -> Result<u32> {
    let (cluster, release) = (&session.cluster, session.release_id(name)?);
    cluster.discover().await?;
    let found = load_current(cluster, &release).await?;
    match already_given(cluster, &found.record).await? {
        // A run that was killed at its end has left an empty head with chunks, or only its lock.
        Some(_) if found.record.exists() || Lock::holder(cluster, &release).await.is_some() => {}
        Some(revision) => {
            session.warn(
                &[Diagnostic::warning(format!("Helm already has {release}; nothing was changed"))],
                &Sources::new(),
            );
            return Ok(revision);
        }
        None => _ = found.latest()?,
    }
    if !review() {
        return Err(Diagnostic::error("declined; nothing was changed").into());
    }
    let lock = Lock::acquire(cluster, &release, &holder(), &options.settings()).await?;
    let locked = async {
        let mut current = load_current(&session.cluster, &release).await?;
        if let Some(revision) = already_given(cluster, &current.record).await? {
            pkg_deploy::give_back(&lock, &mut current.record, &[], false).await?;
            return Ok(revision);
        }
        refuse_managed(session, &current).await?;
        let (secrets, applies) = helms_record(&current, HelmSecrets::load(cluster, &release).await?)?;
        let (request, revision) = (&current.details.request, current.latest()?.number);
        if !request.overlay_files.is_empty() || !request.overlay_secrets.is_empty() {
            let warning = Diagnostic::warning("Helm knows no overlays, so its next upgrade undoes what they changed");
            session.warn(&[warning], &Sources::new());
        }
        pkg_deploy::give_back(&lock, &mut current.record, &secrets, applies).await?;
        Ok::<_, Error>(revision)
    };
    let outcome = options.unless_interrupted(locked).await;
    lock.release().await;
    outcome
}

/// Helm's latest revision, if Helm has the release and our record has no revision left.
async fn already_given(cluster: &Cluster, record: &Record) -> Result<Option<u32>, Diagnostic> {
    if record.history().next().is_some() {
        return Ok(None);
    }
    Ok(HelmSecrets::load(cluster, &record.release).await?.active.last().map(number))
}

fn number(secret: &Node) -> u32 {
    secret["metadata"]["labels"]["version"].text().parse().unwrap_or(0)
}

/// The Secrets to write, and whether Helm applies the release on the server.
fn helms_record(current: &CurrentRelease, helms: HelmSecrets) -> Result<(Vec<Node>, bool), Diagnostic> {
    let (latest, release) = (current.latest()?, &current.record.release);
    if current.details.render_state.is_none() && !current.details.request.package.is_empty() {
        return Err(Diagnostic::error(format!("{release} is not made from a chart, so Helm cannot have it")));
    }
    if latest.state != State::Deployed {
        let error = Diagnostic::error(format!("the latest revision of {release} did not succeed"));
        return Err(error.hint("upgrade it or roll it back first"));
    }
    let mut secrets = [helms.archived, helms.active].concat();
    secrets.sort_by_key(number);
    let newest = secrets.last().map(decode).transpose()?;
    let applies = newest
        .as_ref()
        .map_or(current.details.request.helm_version == HelmVersion::Four, |it| it["apply_method"].text() == "ssa");
    if secrets.last().is_none_or(|it| number(it) < latest.number) {
        let mut labels = latest.remarks.labels.clone();
        labels.extend([("name".into(), release.name.clone()), ("version".into(), latest.number.to_string())]);
        let metadata =
            json!({"name": format!("sh.helm.release.v1.{}.v{}", release.name, latest.number), "labels": labels});
        let mut secret =
            json!({"apiVersion": "v1", "kind": "Secret", "type": "helm.sh/release.v1", "metadata": metadata}).into();
        store(&mut secret, revision(current, latest, newest.unwrap_or_default(), applies), "deployed")?;
        secrets.push(secret);
    } else if newest.is_none_or(|it| time_of(&it) != latest.time) {
        let error = Diagnostic::error(format!("Helm has a record of its own for {release}"));
        return Err(error.hint(format!("delete it first: `kubectl delete secret -l owner=helm,name={}`", release.name)));
    }
    for secret in &mut secrets {
        if number(secret) < latest.number && secret["metadata"]["labels"]["status"].text() == "deployed" {
            store(secret, decode(secret)?, "superseded")?;
        }
        secret.set(&["metadata", "labels", "owner"], "helm");
    }
    Ok((secrets, applies))
}

fn time_of(record: &Node) -> String {
    format!("{:.0}", record["info"]["last_deployed"].text().parse::<jiff::Timestamp>().unwrap_or_default())
}

fn store(secret: &mut Node, mut record: Node, status: &str) -> Result<(), Diagnostic> {
    record.set(&["info", "status"], status);
    let mut packer = GzEncoder::new(Vec::new(), Compression::best());
    let packed = packer.write_all(record.to_json().as_bytes()).and_then(|()| packer.finish());
    let packed = packed.map_err(|error| Diagnostic::error(format!("cannot pack Helm's record: {error}")))?;
    secret.set(&["data", "release"], BASE64.encode(BASE64.encode(packed)));
    secret.set(&["metadata", "labels", "status"], status);
    Ok(())
}

/// `earlier` is Helm's newest revision, or null.
fn revision(current: &CurrentRelease, latest: &Revision, earlier: Node, applies: bool) -> Node {
    let CurrentRelease { record, content, details, .. } = current;
    let (package, about) = (&latest.package, &earlier["chart"]["metadata"]);
    // Helm reads a stored chart only for its name, its version and the values that `--reuse-values` starts from.
    let chart = match about["name"].text() == package.name && about["version"].text() == package.version {
        true => json!(earlier["chart"]),
        false => {
            json!({"metadata": {"apiVersion": "v2", "name": package.name, "version": package.version}, "values": details.values})
        }
    };
    let objects = content.manifest.objects.iter().filter(|object| object.annotation("pkg/shared").is_none());
    let info = json!({
        "first_deployed": earlier["info"]["first_deployed"].as_str().unwrap_or(&latest.time),
        "last_deployed": latest.time, "notes": details.notes,
        "description": latest.remarks.description.as_deref().unwrap_or("Given back by pkg"),
    });
    let mut revision: Node = json!({
        "name": record.release.name, "namespace": record.release.namespace, "version": latest.number,
        "info": info, "chart": chart, "config": details.user_values,
        "manifest": objects.map(|object| format!("---\n{}", text_of(object))).collect::<String>(),
        "hooks": content.manifest.hooks.iter().map(hook).collect::<Vec<_>>(),
    })
    .into();
    if let Some(app_version) = &latest.remarks.app_version {
        revision.set(&["chart", "metadata", "appVersion"], app_version.as_str());
    }
    if applies || earlier.get("apply_method").is_some() {
        revision.set(&["apply_method"], if applies { "ssa" } else { "csa" });
    }
    revision
}

fn text_of(object: &Resource) -> String {
    let mut node = object.node().clone();
    for label in [NAME_LABEL, NAMESPACE_LABEL] {
        Path::of_keys(&["metadata", "labels", label]).remove(&mut node);
    }
    yaml::emit(&node)
}

fn hook(object: &Resource) -> serde_json::Value {
    let words = |key: &str| hook_words(object.node(), key);
    let weight: i64 = object.annotation("helm.sh/hook-weight").and_then(|it| it.trim().parse().ok()).unwrap_or(0);
    json!({
        "name": object.id().name, "kind": object.id().kind, "manifest": text_of(object), "weight": weight,
        "events": words("helm.sh/hook"), "delete_policies": words("helm.sh/hook-delete-policy"),
    })
}
