//! A release's status as a tree: its objects, their Pods, and what is wrong.

use std::fmt::Write;

use pkg_core::{Health, ObjectStatus, OverlayStatus, PodStatus, Status};
use pkg_document::counted;

use super::{BOLD, GREEN, RED, YELLOW, branches, indented};

/// How many Pods of one workload are listed, the unready first.
const PODS: usize = 8;

pub(crate) fn tree(status: &Status) -> String {
    let latest = &status.latest;
    let (style, verdict) = if status.healthy { (GREEN, "healthy") } else { (RED, "not healthy") };
    let mut out =
        format!("{BOLD}{}{BOLD:#} in namespace {}: {style}{verdict}{style:#}\n", latest.name, latest.namespace);
    _ = writeln!(out, "Package:  {} (from {})", latest.package, status.source);
    _ = writeln!(out, "Revision: {}, {} at {}", latest.revision, latest.status, latest.updated);
    out.extend(latest.error.iter().map(|error| format!("Error:    {error}\n")));
    out.extend(status.hook_failure.iter().map(|diagnosis| indented("          ", diagnosis)));
    if let Some(managed) = &status.managed {
        _ = writeln!(out, "Sync:     {}, by the controller's {}", managed.state, managed.kind);
        out.push_str(&indented("          ", &managed.message));
    }
    out.extend(status.locked_by.iter().map(|holder| format!("Lock:     held by {holder}\n")));

    out.push_str("\nObjects\n");
    out.push_str(&branches(status.objects.iter().map(|object| describe(object, &latest.namespace)).collect()));
    if !status.overlays.is_empty() {
        out.push_str("\nOverlays\n");
        out.push_str(&branches(status.overlays.iter().map(overlay).collect()));
    }
    out
}

fn describe(object: &ObjectStatus, home: &str) -> String {
    let (style, word) = match object.health {
        Health::Ready => (GREEN, "ready"),
        Health::Waiting => (YELLOW, "not ready"),
        Health::Missing => (RED, "missing"),
        _ => (RED, "failed"),
    };
    let message = if object.message.is_empty() { String::new() } else { format!(": {}", object.message) };
    let mut pods: Vec<&PodStatus> = object.pods.iter().filter(|_| object.object.kind != "Pod").collect();
    pods.sort_by_key(|pod| pod.ready);
    let mut children: Vec<String> = pods.iter().take(PODS).map(|pod| describe_pod(pod)).collect();
    children
        .extend((pods.len() > PODS).then(|| format!("and {}", counted(pods.len() - PODS, "more Pod", "more Pods"))));
    children.extend(object.findings.iter().map(|finding| format!("{YELLOW}why:{YELLOW:#} {finding}")));
    format!("{}  {style}{word}{style:#}{message}\n{}", object.object.seen_from(home), branches(children))
}

fn describe_pod(pod: &PodStatus) -> String {
    let restarts = if pod.restarts > 0 { format!(", restarts: {}", pod.restarts) } else { String::new() };
    format!("Pod/{}  {}{}{restarts}", pod.name, pod.phase, if pod.ready { "" } else { ", not ready" })
}

fn overlay(overlay: &OverlayStatus) -> String {
    let changes = overlay
        .changes
        .iter()
        .map(|change| format!("{} {}\n{}", change.action, change.object, indented("  ", &change.paths.join("\n"))));
    let idle = if overlay.changes.is_empty() { ": it changes nothing" } else { "" };
    format!("{} ({}){idle}\n{}", overlay.name, overlay.source, branches(changes.collect()))
}
