//! Turns Helm's release Secrets into revisions. Any part of them may be secret, so no message quotes them.

use std::collections::HashSet;
use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;
use flate2::read::GzDecoder;
use pkg_deploy::{Content, Imported, Remarks, State};
use pkg_document::{Diagnostic, FileSet, Node, Sensitivity, Severity, Sources, yaml};
use pkg_plan::{Discovery, Manifest, Operation, ReleaseId};
use pkg_render::HelmVersion;
use pkg_render::Layer;
use pkg_report::PackageVersion;
use pkg_resource::{Resource, flatten_lists};
use pkg_spec::{File, Request};

use crate::current::Details;

/// What the release calls the values that it took from Helm.
const VALUES_NAME: &str = "the values from Helm";

/// The latest `history` revisions, the oldest first, and always the last good one and those after it.
pub(super) fn import(
    release: &ReleaseId,
    secrets: &[Node],
    catalog: &Discovery,
    history: usize,
    warnings: &mut Vec<Diagnostic>,
) -> Result<Vec<Imported>, Diagnostic> {
    secrets.last().map_or(Ok(()), |latest| check_at_rest(release, status(latest)))?;
    let last_good = secrets.iter().rposition(is_good);
    // What these made is in the cluster, so none of them can be done without.
    let needed = last_good.unwrap_or(0);
    let mut revisions = Vec::new();
    for (index, secret) in secrets.iter().enumerate().skip(needed.min(secrets.len().saturating_sub(history))) {
        let state = match is_good(secret) {
            true if Some(index) == last_good => State::Deployed,
            true => State::Superseded,
            false => State::Failed,
        };
        let name = secret["metadata"]["name"].text();
        match decode(secret).and_then(|record| revision(release, secret, &record, state, catalog)) {
            Ok(revision) => revisions.push(revision),
            Err(error) if index >= needed => return Err(error.context(format_args!("cannot import `{name}`"))),
            Err(error) => {
                warnings.push(error.context(format_args!("`{name}` is left out")).with_severity(Severity::Warning));
            }
        }
    }
    Ok(revisions)
}

pub(super) fn status(secret: &Node) -> &str {
    secret["metadata"]["labels"]["status"].text()
}

fn is_good(secret: &Node) -> bool {
    matches!(status(secret), "deployed" | "superseded")
}

fn check_at_rest(release: &ReleaseId, status: &str) -> Result<(), Diagnostic> {
    let name = &release.name;
    let hint = match status {
        "deployed" | "superseded" | "failed" => return Ok(()),
        "uninstalling" | "uninstalled" => "there is nothing to adopt; install it with `pkg install`".to_owned(),
        "pending-install" => format!("wait for Helm to finish; if it has died, run `helm uninstall {name}`"),
        _ => format!("wait for Helm to finish; if it has died, run `helm rollback {name}` first"),
    };
    Err(Diagnostic::error(format!("Helm has {release} as `{status}`")).hint(hint))
}

/// The JSON is compressed, and then in base64 twice: once by Helm and once as a Secret's data.
pub(super) fn decode(secret: &Node) -> Result<Node, Diagnostic> {
    let damaged = || Diagnostic::error("it is not a record of Helm 3 or 4");
    let packed = BASE64.decode(secret["data"]["release"].text()).and_then(|once| BASE64.decode(once));
    let (packed, mut json) = (packed.map_err(|_| damaged())?, Vec::new());
    GzDecoder::new(packed.as_slice()).take(FileSet::MAX_BYTES + 1).read_to_end(&mut json).map_err(|_| damaged())?;
    if json.len() as u64 > FileSet::MAX_BYTES {
        return Err(Diagnostic::error(format!("it unpacks past the limit of {} MiB", FileSet::MAX_BYTES >> 20)));
    }
    Node::from_json(&json).map_err(|_| damaged())
}

/// Of the descriptions, only one that the user gave is kept.
fn remarks(secret: &Node, record: &Node) -> Remarks {
    let is_helms =
        |text: &str| matches!(text, "Install complete" | "Upgrade complete") || text.starts_with("Rollback ");
    let description = Some(record["info"]["description"].text()).filter(|text| is_good(secret) && !is_helms(text));
    let labels = secret["metadata"]["labels"].fields().map(|(key, value)| (key.to_string(), value.text().to_owned()));
    Remarks {
        app_version: crate::remarks::clipped(record["chart"]["metadata"]["appVersion"].text()),
        description: description.and_then(crate::remarks::clipped),
        labels: labels
            .filter(|(key, _)| !crate::remarks::RESERVED_LABELS.contains(&key.as_str()) && !key.starts_with("pkg/"))
            .collect(),
    }
}

fn revision(
    release: &ReleaseId,
    secret: &Node,
    record: &Node,
    state: State,
    catalog: &Discovery,
) -> Result<Imported, Diagnostic> {
    let number = record["version"].as_i64().and_then(|number| u32::try_from(number).ok());
    let number = number.ok_or_else(|| Diagnostic::error("it has no revision number"))?;
    let (info, chart) = (&record["info"], &record["chart"]["metadata"]);
    let restores = info["description"].text().strip_prefix("Rollback to ").and_then(|number| number.parse().ok());
    let time: jiff::Timestamp = info["last_deployed"].text().parse().unwrap_or_default();
    let sources = Sources::new();
    let manifest = manifest(&sources, record, number)?.prepare(release, Some(catalog), &mut Vec::new())?;
    let details = serde_json::to_value(details(&sources, record)?)
        .map_err(|error| Diagnostic::error(format!("cannot record the values: {error}")))?;
    Ok(Imported {
        number,
        operation: match restores {
            Some(_) => Operation::Rollback,
            None if number == 1 => Operation::Install,
            None => Operation::Upgrade,
        },
        state,
        time: format!("{time:.0}"),
        package: PackageVersion {
            name: chart["name"].text().to_owned(),
            version: chart["version"].text().to_owned(),
            digest: String::new(),
        },
        remarks: remarks(secret, record),
        // Helm's description of a failure quotes the server, which may quote a secret.
        error: (state == State::Failed).then(|| "it did not succeed under Helm".to_owned()),
        restores,
        content: Content { manifest, details, ..Content::default() },
    })
}

fn manifest(sources: &Sources, record: &Node, number: u32) -> Result<Manifest, Diagnostic> {
    let documents = |text: &Node| {
        let parsed = yaml::parse(&sources.add_unquoted("Helm's manifest", text.text()))?;
        Ok::<_, Diagnostic>(flatten_lists(parsed.documents.into_iter().filter(|document| !document.is_null())))
    };
    let mut objects = documents(&record["manifest"])?.into_iter().map(Resource::new).collect::<Result<Vec<_>, _>>()?;
    // An upgrade by Helm lets a chart render an object twice, and the last one wins.
    let mut seen = HashSet::new();
    objects.reverse();
    objects.retain(|object| seen.insert(object.id().clone()));
    objects.reverse();

    let mut hooks = Vec::new();
    for hook in record["hooks"].items() {
        for mut document in documents(&hook["manifest"])? {
            pkg_render::name_hook(&mut document, number);
            hooks.push(Resource::new(document)?);
        }
    }
    Ok(Manifest { objects, hooks, ..Manifest::default() })
}

fn details(sources: &Sources, record: &Node) -> Result<Details, Diagnostic> {
    let text = |values: &Node| values.fields().next().map(|_| yaml::emit(values));
    let layer = |text: String| Layer::File { name: VALUES_NAME.into(), text, sensitivity: Sensitivity::NoExcerpt };
    let given = text(&record["config"]);
    let layers: Vec<Layer> = text(&record["chart"]["values"]).into_iter().chain(given.clone()).map(layer).collect();
    let request = Request {
        values_files: given.iter().map(|it| File::inline(VALUES_NAME, it.clone())).collect(),
        // Only Helm 4 notes how it applied.
        helm_version: if record.get("apply_method").is_some() { HelmVersion::Four } else { HelmVersion::Three },
        ..Request::default()
    };
    Ok(Details {
        request,
        user_values: if given.is_some() { record["config"].clone() } else { Node::empty_map() },
        values: pkg_render::merge_layers(sources, &layers)?,
        notes: record["info"]["notes"].as_str().map(str::to_owned),
        was_adopted: true,
        ..Details::default()
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::write::GzEncoder;
    use serde_json::json;

    use super::*;

    fn secret(number: u32, status: &str, manifest: &str) -> Node {
        let record = json!({
            "version": number,
            "info": {"last_deployed": "2024-05-01T12:00:00.25+02:00"},
            "chart": {"metadata": {"name": "app", "version": "1.0.0"}, "values": {"size": 1, "level": "info"}},
            "config": {"size": 4},
            "manifest": manifest,
        });
        let mut packer = GzEncoder::new(Vec::new(), flate2::Compression::fast());
        packer.write_all(record.to_string().as_bytes()).unwrap();
        let data = BASE64.encode(BASE64.encode(packer.finish().unwrap()));
        let metadata = json!({"name": format!("v{number}"), "labels": {"status": status}});
        json!({"metadata": metadata, "data": {"release": data}}).into()
    }

    const SETTINGS: &str = "---\n# Source: a\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}}\n";

    fn run(secrets: &[Node], history: usize) -> Result<(Vec<Imported>, Vec<Diagnostic>), Diagnostic> {
        let (release, mut warnings) = (ReleaseId::new("app", "ops").unwrap(), Vec::new());
        let revisions = import(&release, secrets, &Discovery::default(), history, &mut warnings)?;
        Ok((revisions, warnings))
    }

    #[test]
    fn a_record_of_helm_3_gives_its_objects_and_values() {
        let (revisions, _) = run(&[secret(1, "deployed", &SETTINGS.repeat(2))], 10).unwrap();
        let details = Details::of(&revisions[0].content).unwrap();
        assert_eq!(revisions[0].time, "2024-05-01T10:00:00Z");
        assert_eq!(revisions[0].content.manifest.objects.len(), 1);
        assert_eq!(details.request.helm_version, HelmVersion::Three);
        assert_eq!(details.request.values_files[0].text, "size: 4\n");
        assert_eq!(details.values, Node::from(json!({"size": 4, "level": "info"})));
    }

    #[test]
    fn the_last_good_revision_outlasts_the_limit() {
        let secrets = [(1, "superseded"), (2, "deployed"), (3, "failed"), (4, "failed")];
        let (revisions, _) = run(&secrets.map(|(number, status)| secret(number, status, SETTINGS)), 1).unwrap();
        let states: Vec<_> = revisions.iter().map(|revision| (revision.number, revision.state)).collect();
        assert_eq!(states, [(2, State::Deployed), (3, State::Failed), (4, State::Failed)]);
    }

    #[test]
    fn only_an_old_revision_may_be_unreadable() {
        let (revisions, warnings) = run(&[secret(1, "superseded", "["), secret(2, "deployed", SETTINGS)], 10).unwrap();
        assert_eq!((revisions.len(), warnings.len()), (1, 1));
        assert!(run(&[secret(1, "superseded", SETTINGS), secret(2, "deployed", "[")], 10).is_err());
    }
}
