//! Every field of Carvel's requests, and what becomes of it: it is honoured, warned of, or refused.

use pkg_document::{Diagnostic, Node};

use self::Shape::{Any, Flag, Ignored, List, Map, OneOf, Refused, Text, TextMap};

pub enum Shape {
    Any,
    Text,
    Flag,
    TextMap,
    List(&'static Shape),
    /// A key that ends in `!` must be given.
    Map(&'static [(&'static str, Shape)]),
    /// A map with exactly one of these keys, besides a `path` that holds text.
    OneOf(&'static [(&'static str, Shape)]),
    /// It changes nothing that is deployed, for this reason.
    Ignored(&'static str),
    /// Going on without it would deploy something else. With what to do.
    Refused(&'static str),
}

const TEXTS: Shape = List(&Text);
const NAMED: Shape = Map(&[("name!", Text)]);
const MOUNTED: Shape = Map(&[("name!", Text), ("directoryPath", Text)]);
const INLINE: Shape =
    Map(&[("paths", TextMap), ("pathsFrom", List(&OneOf(&[("secretRef", MOUNTED), ("configMapRef", MOUNTED)])))]);
const SELECTION: Shape = Map(&[("constraints", Text), ("prereleases", Map(&[("identifiers", TEXTS)]))]);
const TAGS: Shape = Map(&[("semver!", SELECTION)]);

const GIT: Shape = Map(&[
    ("url!", Text),
    ("ref", Text),
    ("subPath", Text),
    (
        "refSelection",
        Map(&[(
            "semver!",
            Map(&[("constraints", Text), ("prereleases", Refused("name a pre-release in `constraints`"))]),
        )]),
    ),
    ("secretRef", NAMED),
    ("forceHTTPBasicAuth", Ignored("the login is sent when the server asks for it")),
    ("lfsSkipSmudge", Flag),
    ("depth", Ignored("no history is fetched")),
]);

const FETCH: Shape = OneOf(&[
    ("path", Text),
    ("inline", INLINE),
    ("image", Map(&[("url!", Text), ("tagSelection", TAGS), ("secretRef", NAMED), ("subPath", Text)])),
    ("imgpkgBundle", Map(&[("image!", Text), ("tagSelection", TAGS), ("secretRef", NAMED)])),
    ("http", Map(&[("url!", Text), ("sha256", Text), ("secretRef", NAMED), ("subPath", Text)])),
    ("git", GIT),
    (
        "helmChart",
        Map(&[("name!", Text), ("version", Text), ("repository!", Map(&[("url!", Text), ("secretRef", NAMED)]))]),
    ),
]);

const VERSION: Shape = Map(&[("version", Text)]);
const APIS: Shape = Map(&[("groupVersions", TEXTS)]);
const FACT: Shape = Map(&[
    ("name!", Text),
    ("fieldPath", Text),
    ("kubernetesVersion", VERSION),
    ("kappControllerVersion", VERSION),
    ("kubernetesAPIs", APIS),
]);
const VALUES: Shape = List(&Map(&[
    ("secretRef", NAMED),
    ("configMapRef", NAMED),
    ("path", Text),
    ("downwardAPI", Map(&[("items", List(&FACT))])),
]));

const YTT: Shape = Map(&[
    ("ignoreUnknownComments", Flag),
    ("inline", INLINE),
    ("paths", TEXTS),
    ("valuesFrom", VALUES),
    ("strict", Ignored("kapp-controller does not pass it to ytt either")),
    ("fileMarks", Refused("rename those files, or leave them out of `paths`")),
]);

const HELM: Shape = Map(&[
    ("name", Text),
    ("namespace", Text),
    ("path", Text),
    ("valuesFrom", VALUES),
    ("kubernetesVersion", VERSION),
    ("kubernetesAPIs", APIS),
]);

const OTHER_TOOL: Shape = Refused("the template steps are ytt, kbld and helmTemplate");
const TEMPLATE: Shape = OneOf(&[
    ("ytt", YTT),
    ("kbld", Map(&[("paths", TEXTS)])),
    ("helmTemplate", HELM),
    ("sops", OTHER_TOOL),
    ("cue", OTHER_TOOL),
    ("kustomize", OTHER_TOOL),
    ("jsonnet", OTHER_TOOL),
]);

const NO_KAPP: Shape = Ignored("kapp is not run; `pkg apply --help` lists the options that there are");
const KAPP: Shape =
    Map(&[("intoNs", Text), ("mapNs", TEXTS), ("rawOptions", NO_KAPP), ("inspect", NO_KAPP), ("delete", NO_KAPP)]);

const ACCOUNT: Shape = Ignored("the objects are deployed with your own rights");
const CLUSTER: Shape = Refused("choose the cluster with --context or --kubeconfig");
const PERIOD: Shape = Ignored("the request is applied once");
const NO_DELETE: Shape = Ignored("`pkg uninstall` deletes the objects");

pub const APP: Shape = Map(&[
    ("fetch!", List(&FETCH)),
    ("template!", List(&TEMPLATE)),
    ("deploy", List(&OneOf(&[("kapp", KAPP)]))),
    ("defaultNamespace", Text),
    ("paused", Flag),
    ("canceled", Flag),
    ("serviceAccountName", ACCOUNT),
    ("cluster", CLUSTER),
    ("syncPeriod", PERIOD),
    ("noopDelete", NO_DELETE),
]);

const VALUES_SECRET: Shape =
    Map(&[("name!", Text), ("key", Ignored("as in kapp-controller, every key of the Secret is read"))]);

pub const INSTALL: Shape = Map(&[
    ("packageRef!", Map(&[("refName!", Text), ("versionSelection", SELECTION)])),
    ("values", List(&Map(&[("secretRef!", VALUES_SECRET)]))),
    ("defaultNamespace", Text),
    ("paused", Flag),
    ("canceled", Flag),
    ("serviceAccountName", ACCOUNT),
    ("cluster", CLUSTER),
    ("syncPeriod", PERIOD),
    ("noopDelete", NO_DELETE),
]);

pub const REPOSITORY: Shape = Map(&[("fetch!", FETCH), ("paused", Flag), ("syncPeriod", Text)]);

pub const PACKAGE: Shape = Map(&[
    ("refName!", Text),
    ("version!", Text),
    ("template!", Map(&[("spec!", APP)])),
    ("kubernetesVersionSelection", SELECTION),
    ("kappControllerVersionSelection", Ignored("no kapp-controller runs")),
    ("valuesSchema", Any),
    ("releasedAt", Any),
    ("releaseNotes", Any),
    ("licenses", Any),
    ("capacityRequirementsDescription", Any),
    ("includedSoftware", Any),
]);

/// Checks a document's `spec`. No message quotes a line, since Secrets may be written beside it.
pub fn check(document: &Node, shape: &Shape, warnings: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
    let what = format!("{} `{}`", super::kind(document), super::name(document));
    let mut found = Vec::new();
    let checked = match document.get("spec").filter(|spec| !spec.is_null()) {
        Some(spec) => shape.check(spec, "spec", &mut found),
        None => Err(Diagnostic::error("`spec` must be given").at(document.origin)),
    };
    warnings.extend(found.into_iter().map(|warning| warning.context(&what).without_excerpt()));
    checked.map_err(|error| error.context(&what).without_excerpt())
}

impl Shape {
    fn check(&self, node: &Node, path: &str, warnings: &mut Vec<Diagnostic>) -> Result<(), Diagnostic> {
        let expect = |wanted: &str| match node.type_name() {
            found if found == wanted => Ok(()),
            found => {
                Err(Diagnostic::error(format!("`{path}` must be a {wanted}, not of type {found}")).at(node.origin))
            }
        };
        let says_nothing = node.as_bool() == Some(false) || node.as_seq().is_some_and(<[Node]>::is_empty);
        match self {
            Any => Ok(()),
            Ignored(_) | Refused(_) if says_nothing => Ok(()),
            Ignored(why) => {
                warnings.push(Diagnostic::warning(format!("`{path}` has no effect: {why}")).at(node.origin));
                Ok(())
            }
            Refused(hint) => Err(Diagnostic::error(format!("`{path}` is not supported")).at(node.origin).hint(*hint)),
            Text => expect("string"),
            Flag => expect("boolean"),
            TextMap => {
                expect("map")?;
                node.fields().try_for_each(|(key, child)| Text.check(child, &format!("{path}.{key}"), warnings))
            }
            List(item) => {
                expect("list")?;
                let mut items = node.items().iter().enumerate();
                items.try_for_each(|(index, child)| item.check(child, &format!("{path}[{index}]"), warnings))
            }
            Map(fields) => expect("map").and_then(|()| check_fields(fields, node, path, warnings)),
            OneOf(fields) => {
                expect("map").and_then(|()| check_fields(fields, node, path, warnings))?;
                if node.fields().filter(|(key, child)| *key != "path" && !child.is_null()).count() == 1 {
                    return Ok(());
                }
                let names: Vec<&str> = fields.iter().map(|(key, _)| *key).filter(|key| *key != "path").collect();
                let error = Diagnostic::error(format!("`{path}` must have exactly one of {}", names.join(", ")));
                Err(error.at(node.origin).hint("one that has no settings is written with `{}`"))
            }
        }
    }
}

fn check_fields(
    fields: &[(&str, Shape)],
    node: &Node,
    path: &str,
    warnings: &mut Vec<Diagnostic>,
) -> Result<(), Diagnostic> {
    let names: Vec<&str> = fields.iter().map(|(key, _)| key.trim_end_matches('!')).collect();
    for (key, child) in node.fields() {
        let Some(index) = names.iter().position(|name| *name == key) else {
            let error = Diagnostic::error(format!("`{path}` has no field `{key}`")).at(child.origin);
            return Err(error.suggest(key, &names).note(format!("its fields are {}", names.join(", "))));
        };
        if !child.is_null() {
            fields[index].1.check(child, &format!("{path}.{key}"), warnings)?;
        }
    }
    match fields.iter().filter_map(|(key, _)| key.strip_suffix('!')).find(|key| node[*key].is_null()) {
        Some(key) => Err(Diagnostic::error(format!("`{path}.{key}` must be given")).at(node.origin)),
        None => Ok(()),
    }
}
