//! The keys that a helmfile may have, and their types.
//!
//! A checked tree can be read without further care: text is a string, a flag is a boolean, and no key is null.

use pkg_document::yaml::{Dialect, scalar};
use pkg_document::{Diagnostic, Node, Sources, Value};

use crate::Result;

#[derive(Clone, Copy)]
pub(crate) enum Type {
    Text,
    Flag,
    Number,
    Any,
    /// A path, or else of the given type.
    PathOr(&'static Type),
    List(&'static Type),
    /// A list, or one item by itself.
    OneOrMore(&'static Type),
    Map(&'static Type),
    /// Each entry has the names of the fields of one type, with spaces between them.
    Record(&'static [(&'static str, Type)]),
}

use Type::{Any, Flag, List, Map, Number, OneOrMore, PathOr, Record, Text};

const TEXTS: Type = List(&Text);
/// Files, and maps that are written in place of one.
const ENTRIES: Type = List(&PathOr(&Map(&Any)));
const MISSING_FILE_CONFIG: Type = Record(&[("ignoreMissingGitBranch", Flag)]);
const SETTINGS: Type = List(&Record(&[("name value file", Text), ("values", List(&Any))]));
const HOOKS: Type =
    List(&Record(&[("name command", Text), ("events args", TEXTS), ("kubectlApply", Map(&Text)), ("showlogs", Flag)]));

/// The flags, numbers and texts that both a release and `helmDefaults` have.
const SHARED_FLAGS: &str = "verify enableDNS devel wait waitForJobs recreatePods force atomic rollbackOnFailure \
    cleanupOnFail forceConflicts createNamespace reuseValues disableOpenAPIValidation disableValidation \
    insecureSkipTLSVerify plainHttp skipDeps skipRefresh skipSchemaValidation disableAutoDetectedKubeVersionForDiff \
    deleteWait syncReleaseLabels takeOwnership";
const SHARED_NUMBERS: &str = "waitRetries timeout historyMax deleteTimeout helmStuckGrace";
const SHARED_TEXTS: &str = "kubeContext keyring postRenderer cascade serverSide trackMode";

const DEFAULTS: Type = Record(&[
    (SHARED_FLAGS, Flag),
    (SHARED_NUMBERS, Number),
    (SHARED_TEXTS, Text),
    ("skipCRDs", Flag),
    ("args diffArgs syncArgs templateArgs postRendererArgs suppressOutputLineRegex", TEXTS),
]);

const RELEASE: Type = Record(&[
    ("name namespace chart version condition directory description updateStrategy missingFileHandler", Text),
    ("values secrets valuesTemplate jsonPatches strategicMergePatches", ENTRIES),
    ("transformers", ENTRIES),
    ("labels", Map(&Text)),
    ("needs apiVersions adopt postRendererArgs suppressOutputLineRegex unitTests trackKinds skipKinds", TEXTS),
    ("set setString setTemplate env", SETTINGS),
    ("inherit", OneOrMore(&Record(&[("template", Text), ("except", TEXTS)]))),
    (
        "installed disableValidationOnInstall forceGoGetter suppressDiff trackLogs trackFailedLogs trackFailOnError",
        Flag,
    ),
    ("kubeVersion valuesPathPrefix forceNamespace", Text),
    ("verifyTemplate waitTemplate installedTemplate conditionTemplate", Text),
    (SHARED_FLAGS, Flag),
    (SHARED_NUMBERS, Number),
    (SHARED_TEXTS, Text),
    ("hooks", HOOKS),
    ("dependencies", List(&Record(&[("chart version alias", Text)]))),
    ("missingFileHandlerConfig", MISSING_FILE_CONFIG),
    ("trackTimeout trackResources kubedogQPS kubedogBurst", Any),
]);

const ENVIRONMENT: Type = Record(&[
    ("values", ENTRIES),
    ("secrets", TEXTS),
    ("kubeContext missingFileHandler mergeStrategy", Text),
    ("missingFileHandlerConfig", MISSING_FILE_CONFIG),
]);

const REPOSITORY: Type = Record(&[
    ("name url caFile certFile keyFile username password registryConfig managed keyring", Text),
    ("oci verify passCredentials skipTLSVerify plainHttp", Flag),
]);

const NESTED: Type =
    Record(&[("path", Text), ("selectors inherits", TEXTS), ("selectorsInherited", Flag), ("values", ENTRIES)]);

pub(crate) const HELMFILE: Type = Record(&[
    ("releases", List(&RELEASE)),
    ("templates", Map(&RELEASE)),
    ("environments", Map(&ENVIRONMENT)),
    ("repositories", List(&REPOSITORY)),
    ("helmfiles", List(&PathOr(&NESTED))),
    ("helmDefaults", DEFAULTS),
    ("values", ENTRIES),
    ("bases apiVersions", TEXTS),
    ("commonLabels", Map(&Text)),
    ("hooks", HOOKS),
    ("defaultInherit", OneOrMore(&Text)),
    ("kubeContext namespace chart kubeVersion missingFileHandler lockFilePath helmBinary kustomizeBinary", Text),
    ("missingFileHandlerConfig", MISSING_FILE_CONFIG),
    ("llm", Any),
]);

pub(crate) const LOCK: Type = Record(&[
    ("dependencies", List(&Record(&[("name repository version alias", Text)]))),
    ("version digest generated", Text),
]);

/// Checks a node, and converts its scalars to their fields' types. Messages call it `name`.
pub(crate) fn check(sources: &Sources, node: &mut Node, expected: Type, name: &str) -> Result<()> {
    let is_scalar = node.as_map().is_none() && node.as_seq().is_none();
    let wanted = match expected {
        Any => return Ok(()),
        Text if is_scalar => {
            node.value = spelling(sources, node);
            return Ok(());
        }
        // Go takes the string `yes` for a boolean, but not the string `true`.
        Flag if is_scalar && !matches!(node.text(), "true" | "false") => match flag(node) {
            Some(flag) => {
                node.value = flag.into();
                return Ok(());
            }
            None => "true or false",
        },
        Number if node.as_i64().is_some() => return Ok(()),
        PathOr(_) if node.as_str().is_some() => return Ok(()),
        PathOr(inner) if node.as_map().is_some() => return check(sources, node, *inner, name),
        OneOrMore(item) => {
            if node.as_seq().is_none() {
                *node = Node::new(vec![node.clone()], node.origin);
            }
            return check(sources, node, List(item), name);
        }
        List(item) if node.as_seq().is_some() => return check_items(sources, node, *item, name),
        Map(Any) if node.as_map().is_some() => return Ok(()),
        Map(value) if node.as_map().is_some() => {
            let mut entries = node.as_map_mut().into_iter().flat_map(|map| map.iter_mut());
            return entries.try_for_each(|(key, child)| check(sources, child, *value, &format!("`{key}`")));
        }
        Record(_) if node.is_null() => {
            node.value = pkg_document::Map::new().into();
            return Ok(());
        }
        Record(fields) if node.as_map().is_some() => return check_fields(sources, node, fields, name),
        Text => "text",
        Flag => "true or false",
        Number => "a whole number",
        PathOr(_) => "a path or a map",
        List(_) => "a list",
        Map(_) | Record(_) => "a map",
    };
    let found = node.type_name();
    Err(Diagnostic::error(format!("{name} must be {wanted}, but is of type {found}")).at(node.origin))
}

fn check_items(sources: &Sources, list: &mut Node, expected: Type, name: &str) -> Result<()> {
    let Some(items) = list.as_seq_mut().filter(|_| !matches!(expected, Any)) else { return Ok(()) };
    items.retain(|item| !item.is_null() || matches!(expected, PathOr(_)));
    let name = format!("an entry of {name}");
    items.iter_mut().try_for_each(|item| check(sources, item, expected, &name))
}

fn check_fields(sources: &Sources, node: &mut Node, fields: &[(&str, Type)], name: &str) -> Result<()> {
    let Some(map) = node.as_map_mut() else { return Ok(()) };
    let type_of = |key: &str| fields.iter().find(|(names, _)| names.split(' ').any(|name| name == key)).map(|it| it.1);
    if let Some(unknown) = map.entries().iter().find(|entry| type_of(&entry.key).is_none()) {
        let error = Diagnostic::error(format!("unknown key `{}` in {name}", unknown.key)).at(unknown.key_origin);
        return Err(error.suggest(&unknown.key, fields.iter().flat_map(|(names, _)| names.split(' '))));
    }
    map.retain(|_, child| !child.is_null());
    map.iter_mut().try_for_each(|(key, child)| check(sources, child, type_of(key).unwrap_or(Any), &format!("`{key}`")))
}

/// Where a boolean is expected, `yes` and `off` are booleans too.
pub(crate) fn flag(node: &Node) -> Option<bool> {
    node.as_bool().or_else(|| Node::from(scalar::resolve(node.as_str()?.trim(), Dialect::Kubernetes)).as_bool())
}

/// A scalar as it was written, so that `version: 1.10` keeps its zero.
fn spelling(sources: &Sources, node: &Node) -> Value {
    if node.is_null() {
        return "".into();
    }
    // Of strings, only a date was changed by the parser.
    if node.as_str().is_some_and(|text| scalar::timestamp(text).is_none()) {
        return node.value.clone();
    }
    let written = sources.resolve(node.origin).and_then(|(source, offset)| {
        let word = source.text()[offset..].split(|it: char| it.is_whitespace() || ",]}".contains(it)).next()?;
        (scalar::resolve(word, Dialect::Kustomize) == node.value).then(|| word.into())
    });
    written.unwrap_or_else(|| crate::text::scalar_text(node).into())
}
