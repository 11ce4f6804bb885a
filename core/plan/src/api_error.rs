//! An error response of the API server, and what it means for a plan.

use pkg_document::{Diagnostic, Node, Origin, Remedy};
use pkg_resource::{MUST_BE_QUANTITY, ObjectId, Path, Segment, is_quantity, is_quantity_field};

use crate::Redactor;

#[derive(Clone, Debug, Default)]
pub struct ApiError {
    pub code: u16,
    pub reason: String,
    pub message: String,
    pub causes: Vec<Cause>,
}

#[derive(Clone, Debug)]
pub struct Cause {
    pub field: String,
    pub message: String,
}

/// How servers say that a field cannot change. Most kinds use the first wording; the rest have their own.
const IMMUTABLE: [&str; 8] = [
    "immutable",
    "updates to statefulset spec for fields other than",
    "cannot change roleRef",
    "may not change once set",
    "pod updates may not change fields other than",
    "may not be changed in an update",
    "are forbidden.",
    "field can not be less than",
];

const STORED_VERSION_HINT: &str = "a CRD cannot drop a version in which objects may be stored; migrate them, then \
    remove it from `status.storedVersions`";

impl ApiError {
    /// Parses a `Status` object, or falls back to the text that a proxy sent instead.
    pub fn parse(code: u16, body: &[u8]) -> Self {
        let status = Node::from_json(body).unwrap_or_default();
        let cause =
            |cause: &Node| Cause { field: cause["field"].text().into(), message: cause["message"].text().into() };
        Self {
            code,
            reason: status["reason"].text().to_owned(),
            message: status["message"].as_str().map_or_else(|| format!("HTTP status {code}"), str::to_owned),
            causes: status["details"]["causes"].items().iter().map(cause).collect(),
        }
    }

    pub(crate) fn fields(&self) -> Vec<String> {
        self.causes.iter().map(|cause| cause.field.clone()).collect()
    }

    /// Whether immutable fields are all that is wrong.
    pub fn is_immutable(&self) -> bool {
        self.all_causes(|message| IMMUTABLE.iter().any(|wording| message.contains(wording)))
    }

    /// Whether the error names fields, and none of them is immutable.
    pub(crate) fn is_about_mutable_fields(&self) -> bool {
        self.all_causes(|message| !IMMUTABLE.iter().any(|wording| message.contains(wording)))
    }

    /// Whether a new object is refused only because its predecessor is still there.
    pub fn is_conflict_with_existing(&self) -> bool {
        self.reason == "AlreadyExists" || self.all_causes(|message| message.contains("already allocated"))
    }

    fn all_causes(&self, holds: impl Fn(&str) -> bool) -> bool {
        // What follows the last colon is the server's own words; what precedes it may quote the user's. For Pods and
        // claims, further lines show the difference.
        let own_words = |cause: &Cause| {
            let first_line = cause.message.lines().next().unwrap_or_default();
            holds(first_line.rsplit("\": ").next().unwrap_or_default())
        };
        self.code == 422 && !self.causes.is_empty() && self.causes.iter().all(own_words)
    }

    /// Whether the object itself is at fault, whatever else exists.
    pub fn is_invalid(&self) -> bool {
        self.code == 422 || self.is_schema_error() || self.code == 400 && !self.message.contains("admission webhook")
    }

    pub fn is_webhook_down(&self) -> bool {
        self.message.contains("failed calling webhook") || self.message.contains("conversion webhook for")
    }

    /// The name of the admission webhook that does not answer.
    pub(crate) fn unreachable_webhook(&self) -> Option<&str> {
        Some(self.message.split_once("failed calling webhook \"")?.1.split_once('"')?.0)
    }

    /// Whether the object does not fit its kind's schema, which servers report as an internal error.
    pub fn is_schema_error(&self) -> bool {
        self.message.contains("failed to create typed patch object")
    }

    /// Whether RBAC denied the request, as opposed to an admission rule.
    pub fn is_denied(&self) -> bool {
        self.code == 403 && self.message.contains(" cannot ") && self.message.contains(" resource \"")
    }

    /// The Namespace that does not exist, if that is the cause.
    pub fn missing_namespace(&self) -> Option<&str> {
        self.message.strip_prefix("namespaces \"")?.strip_suffix("\" not found")
    }

    /// An error that points at the line which set the field at fault, and at the value which supplied it.
    pub fn explain(&self, id: &ObjectId, sent: &Node, redactor: &Redactor) -> Diagnostic {
        if let Some(namespace) = self.missing_namespace() {
            return Diagnostic::error(format!("the namespace `{namespace}` does not exist"))
                .remedy(Remedy::CreateNamespace, "create it, or pass --create-namespace if it is the release's");
        }
        let mut causes: Vec<Cause> = self.causes.iter().filter(|cause| !cause.field.is_empty()).cloned().collect();
        if self.is_schema_error() {
            causes = schema_causes(&self.message);
        } else if causes.is_empty() && self.message.contains("quantit") {
            find_bad_quantities(sent, sent, Path::default(), &mut causes);
        }
        let origin = |cause: &Cause| Path::parse(&cause.field).map_or(Origin::NONE, |path| path.origin_in(sent));
        let describe = |cause: &Cause| format!("{}: {}", cause.field, redactor.message(id, &cause.message));
        let error = match causes.split_first() {
            None => Diagnostic::error(redactor.message(id, &self.message)),
            Some((first, rest)) => {
                let error = Diagnostic::error(describe(first)).at(origin(first));
                rest.iter().fold(error, |error, cause| error.label(origin(cause), describe(cause))).with_suppliers()
            }
        };
        let drops_version = causes.iter().any(|cause| cause.field.starts_with("status.storedVersions"));
        let error = if drops_version { error.hint(STORED_VERSION_HINT) } else { error };
        error.context(format!("the server refuses {id}")).or_at(sent["metadata"]["name"].origin).without_excerpt()
    }
}

/// The server does not say which field it could not read as a quantity.
fn find_bad_quantities(object: &Node, node: &Node, path: Path, found: &mut Vec<Cause>) {
    if node.as_str().is_some_and(|text| !is_quantity(text)) && is_quantity_field(object, &path) {
        found.push(Cause { field: path.to_string(), message: MUST_BE_QUANTITY.into() });
    }
    let fields = node.fields().map(|(key, child)| (Segment::Key(key.into()), child));
    let items = node.items().iter().enumerate().map(|(index, child)| (Segment::Index(index), child));
    fields.chain(items).for_each(|(segment, child)| find_bad_quantities(object, child, path.join(segment), found));
}

/// Splits `…: .spec.replcas: field not declared in schema`, which may hold several lines.
pub(crate) fn schema_causes(message: &str) -> Vec<Cause> {
    let cause = |line: &str| {
        let start = line.find(" .")? + 2;
        let (field, message) = line[start..].split_once(": ")?;
        // The server goes on to print the value in Go's syntax.
        let message = message.split_once(", got &").map_or(message, |(expected, _)| expected);
        Some(Cause { field: field.to_owned(), message: message.to_owned() })
    };
    message.lines().filter_map(cause).collect()
}
