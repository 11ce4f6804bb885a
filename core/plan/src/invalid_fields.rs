//! Drops the invalid fields that the server ignores on create, but rejects on server-side apply.

use pkg_document::{Diagnostic, Node};
use pkg_resource::Path;

use crate::api_error::schema_causes;
use crate::{ApiError, Step};

impl ApiError {
    fn unknown_fields(&self) -> Vec<String> {
        if self.is_schema_error() {
            let causes = schema_causes(&self.message).into_iter();
            return causes.filter(|it| it.message.contains("field not declared")).map(|it| it.field).collect();
        }
        let quoted = self.message.split("unknown field \"").skip(1);
        quoted.filter_map(|rest| Some(rest.split_once('"')?.0.to_owned())).collect()
    }
}

impl Step {
    /// Takes what the server has refused out of the desired object, if it is a null or, with `is_lenient`, a field that
    /// its kind does not have. Returns a warning for each.
    pub fn drop_invalid_fields(&mut self, api_error: &ApiError, is_lenient: bool) -> Vec<Diagnostic> {
        let Some(object) = &mut self.desired else { return Vec::new() };
        let nulls = api_error.causes.iter().filter_map(|cause| Path::parse(&cause.field));
        let mut invalid_fields: Vec<(Path, &str)> =
            nulls.filter(|path| path.get(object).is_some_and(Node::is_null)).map(|path| (path, "it is null")).collect();
        let unknown = api_error.unknown_fields().into_iter().filter_map(|field| Path::parse(&field));
        invalid_fields.extend(unknown.filter(|_| is_lenient).map(|path| (path, "its kind has no such field")));
        let mut warnings = Vec::new();
        for (path, why) in invalid_fields {
            let at = path.origin_in(object);
            if path.get(object).is_some() {
                path.remove(object);
                let warning = Diagnostic::warning(format!("`{path}` of {} is left out: {why}", self.id));
                warnings.push(warning.at(at).without_excerpt());
            }
        }
        warnings
    }
}
