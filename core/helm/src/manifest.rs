//! Reads a template's output as documents with origins, and puts documents in Helm's order.

use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashSet;
use pkg_document::yaml::{self, Dialect};
use pkg_document::{Budget, Diagnostic, Node, Op, Origin, Sources, Step};
use pkg_gotemplate::{Buffer, Span, Taint};

use crate::lasting;
use crate::{HelmVersion, Result};

/// How far into a word the values that supplied it are looked for.
const LONGEST_WORD: usize = 128;
/// The same for a quoted scalar or a line.
const LONGEST_LINE: usize = 4096;

const INSTALL_ORDER: &str = "PriorityClass Namespace NetworkPolicy ResourceQuota LimitRange PodSecurityPolicy \
    PodDisruptionBudget ServiceAccount Secret SecretList ConfigMap StorageClass PersistentVolume PersistentVolumeClaim \
    CustomResourceDefinition ClusterRole ClusterRoleList ClusterRoleBinding ClusterRoleBindingList Role RoleList \
    RoleBinding RoleBindingList Service DaemonSet Pod ReplicationController ReplicaSet Deployment \
    HorizontalPodAutoscaler StatefulSet Job CronJob IngressClass Ingress APIService MutatingWebhookConfiguration \
    ValidatingWebhookConfiguration";

pub(crate) struct Reader<'a> {
    sources: &'a Sources,
    version: HelmVersion,
    /// By the name of their template.
    pub(crate) documents: BTreeMap<String, Vec<Node>>,
    /// The generated values that reached a Secret's data, a CA bundle, or a field that names a credential.
    pub(crate) lasting: Vec<Taint>,
    pub(crate) warnings: Vec<Diagnostic>,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(sources: &'a Sources, version: HelmVersion) -> Self {
        Reader { sources, version, documents: BTreeMap::new(), lasting: Vec::new(), warnings: Vec::new() }
    }

    pub(crate) fn read(&mut self, name: &str, output: &Buffer) -> Result<()> {
        let (sources, documents) = (self.sources, self.documents.entry(name.to_owned()).or_default());
        let supplied = output.spans.iter().filter(|span| !span.from.is_none());
        let mut cursor = Cursor { span: 0, supplied: supplied.map(|span| span.start as usize).collect() };
        let secret = if sources.secrets().exist() { output.secret_ranges() } else { Vec::new() };
        for range in split(&output.text, self.version) {
            let text = [&output.text[range.clone()], "\n"].concat();
            let secret_nodes = secret_nodes(&text, range.start, &secret);
            let place = |offset| {
                let origin = origin(sources, output, range.start + offset, &mut cursor).public();
                if secret_nodes.contains(&offset) { origin.secret() } else { origin }
            };
            let parsed = yaml::parse_with(&text, Dialect::Kubernetes, place);
            let parsed = parsed.map_err(|error| match sources.step(error.origin()) {
                Some(step) => error.label(step.from, "the value printed there is set here"),
                None => error.note("the mistake is in the text that this template produced"),
            })?;
            self.warnings.extend(parsed.warnings);
            for document in parsed.documents {
                check_head(&document)?;
                self.lasting.extend(lasting::find(output, range.clone(), document["kind"].text() == "Secret"));
                documents.push(document);
            }
        }
        Ok(())
    }
}

/// Helm cuts at `---` at the start of a line, whatever follows, and trims each part. Helm 4 leaves the last one's end.
fn split(text: &str, version: HelmVersion) -> Vec<Range<usize>> {
    let first = text.len() - text.trim_start().len();
    let cuts =
        memchr::memmem::find_iter(text.as_bytes(), "---").filter(|&at| at == first || text[..at].ends_with('\n'));
    let (mut parts, mut start) = (Vec::new(), 0);
    for end in cuts.chain([text.len()]) {
        let part = &text[start..end];
        if !part.trim().is_empty() {
            let kept = if version == HelmVersion::Three || end < text.len() { part.trim_end() } else { part };
            parts.push(end - part.trim_start().len()..start + kept.len());
        }
        start = end + 3;
    }
    parts
}

/// Where the nodes start that have a secret in them. A node reaches up to the next one. `text` begins at `base`.
fn secret_nodes(text: &str, base: usize, secret: &[Range<usize>]) -> HashSet<usize> {
    let secret = &secret[secret.partition_point(|range| range.end <= base)..];
    if secret.first().is_none_or(|range| range.start >= base + text.len()) {
        return HashSet::default();
    }
    let mut starts = vec![text.len()];
    let note = |offset| {
        starts.push(offset);
        Origin::NONE
    };
    _ = Budget::new().enter(|| yaml::parse_with(text, Dialect::Kubernetes, note));
    starts.sort_unstable();
    starts.dedup();
    let overlaps = |node: &&[usize]| {
        let next = secret.get(secret.partition_point(|range| range.end <= base + node[0]));
        next.is_some_and(|range| range.start < base + node[1])
    };
    starts.windows(2).filter(overlaps).map(|node| node[0]).collect()
}

struct Cursor {
    /// The span of the last offset, which is nearly always a little before the next.
    span: usize,
    /// Where the spans that a value supplied start.
    supplied: Vec<usize>,
}

/// Where the text at `offset` was written, and the value that supplied it or the rest of its scalar.
fn origin(sources: &Sources, output: &Buffer, offset: usize, Cursor { span: cursor, supplied }: &mut Cursor) -> Origin {
    let begun = |span: &Span| span.start as usize <= offset;
    if *cursor == 0 || !begun(&output.spans[*cursor]) {
        *cursor = output.spans.partition_point(begun).saturating_sub(1);
    }
    while output.spans.get(*cursor + 1).is_some_and(begun) {
        *cursor += 1;
    }
    let Some(first) = output.spans.get(*cursor) else { return Origin::NONE };
    let next_supplied = supplied.get(supplied.partition_point(|&start| start <= offset));
    let end = offset + next_supplied.map_or(0, |start| extent(output.text.as_bytes(), offset, start - offset));
    let is_within = |span: &&Span| (span.start as usize) < end;
    let spans = std::iter::once(first).chain(output.spans[*cursor + 1..].iter().take_while(is_within));
    let suppliers = spans.map(|span| span.from).filter(|from| !from.is_none());
    let combine = |a: Origin, b: Origin| {
        if a == b { a } else { sources.derive(Step { at: Origin::NONE, op: Op::Combine, from: a, previous: b }) }
    };
    let from = suppliers.reduce(combine).unwrap_or_default();
    sources.derive(Step { at: first.at, op: Op::Template, from, previous: Origin::NONE })
}

/// How many bytes from `offset` on belong to one node: a block or quoted scalar, a value's line, or else a word.
/// It may give zero for anything up to `least`.
fn extent(text: &[u8], offset: usize, least: usize) -> usize {
    let Some((before, rest)) = text.split_at_checked(offset) else { return 0 };
    let near = || before.iter().rev().take(LONGEST_WORD).take_while(|byte| **byte != b'\n');
    let lead = before.trim_ascii_end();
    let header = lead.strip_suffix(b"-").or(lead.strip_suffix(b"+")).unwrap_or(lead);
    if (header.ends_with(b" |") || header.ends_with(b" >")) && before[lead.len()..].contains(&b'\n') {
        let indent = near().count();
        let is_inside = |line: &[u8]| line.iter().take(indent).all(u8::is_ascii_whitespace);
        let lines = rest.split_inclusive(|byte| *byte == b'\n').enumerate();
        return lines
            .take_while(|(at, line)| *at == 0 || indent > 0 && is_inside(line))
            .map(|(_, line)| line.len())
            .sum();
    }
    if least > LONGEST_LINE {
        return 0;
    }
    if let Some(&quote) = rest.first().filter(|byte| matches!(**byte, b'"' | b'\'')) {
        let is_end = |pair: &[u8]| pair[1] == quote && pair[0] != b'\\';
        return rest.windows(2).take(LONGEST_LINE).position(is_end).map_or(rest.len().min(LONGEST_LINE), |at| at + 2);
    }
    let word = &rest[..rest.iter().take(LONGEST_WORD).take_while(|byte| !byte.is_ascii_whitespace()).count()];
    let is_flow = || near().chain(word.first()).any(|byte| matches!(byte, b'{' | b'['));
    if word.ends_with(b":") || word == b"-" || is_flow() {
        word.len()
    } else {
        rest.iter().take(LONGEST_LINE).take_while(|byte| **byte != b'\n').count()
    }
}

/// Helm reads these fields of every document, and refuses other shapes.
fn check_head(document: &Node) -> Result<()> {
    let (metadata, annotations) = (&document["metadata"], &document["metadata"]["annotations"]);
    let wrong = |what: &str, expected: &str, node: &Node| -> Result<()> {
        Err(Diagnostic::error(format!("{what} must be a {expected}, not a {}", node.type_name())).at(node.origin))
    };
    for (what, node) in [("a rendered document", document), ("`metadata`", metadata), ("`annotations`", annotations)] {
        if !node.is_null() && node.as_map().is_none() {
            return wrong(what, "map", node);
        }
    }
    for (key, node) in
        [("kind", &document["kind"]), ("name", &metadata["name"])].into_iter().chain(annotations.fields())
    {
        if node.as_map().is_some() || node.as_seq().is_some() {
            return wrong(&format!("`{key}`"), "string", node);
        }
    }
    Ok(())
}

/// Orders by kind, hooks last. As in Helm, a hook for an unknown event is dropped.
pub(crate) fn sort(documents: impl Iterator<Item = Node>, warnings: &mut Vec<Diagnostic>) -> Vec<Node> {
    fn hook(document: &Node) -> Option<&Node> {
        document["metadata"]["annotations"].get("helm.sh/hook")
    }
    let mut kept = Vec::new();
    for document in documents {
        match hook(&document).filter(|events| !events.text().split(',').all(is_event)) {
            Some(events) => {
                let message =
                    format!("this object is left out, because `{}` names an unknown hook event", events.text());
                warnings.push(Diagnostic::warning(message).at(events.origin));
            }
            None => kept.push(document),
        }
    }
    kept.sort_by_cached_key(|document| {
        let kind = document["kind"].text();
        let rank = INSTALL_ORDER.split(' ').position(|known| known == kind).unwrap_or(usize::MAX);
        (hook(document).is_some(), rank, kind.to_owned())
    });
    kept
}

fn is_event(word: &str) -> bool {
    let word = word.trim().to_lowercase();
    let action = word.strip_prefix("pre-").or(word.strip_prefix("post-"));
    matches!(action, Some("install" | "upgrade" | "rollback" | "delete")) || word == "test" || word == "test-success"
}
