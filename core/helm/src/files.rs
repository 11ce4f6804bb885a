//! `.Files`: what a template may read of its chart.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pkg_document::FileSet;
use pkg_gotemplate::{Data, Object, Text, Value, to_yaml};

use crate::{Chart, Result, glob};

pub(crate) struct Files(FileSet);

impl Files {
    pub(crate) fn of(chart: &Chart) -> Value {
        let mut files = chart.files.clone();
        let is_v1 = chart.metadata()["apiVersion"].text() == "v1";
        files.retain(|path| {
            !path.starts_with("templates/")
                && (is_v1 || !matches!(path, "requirements.yaml" | "requirements.lock"))
                && !matches!(path, "Chart.yaml" | "Chart.lock" | "values.yaml" | "values.schema.json")
        });
        Value::object(Files(files))
    }

    fn bytes(&self, path: &str) -> Arc<[u8]> {
        let bytes = self.0.get(path).cloned().unwrap_or_default();
        bytes.strip_prefix(b"\xEF\xBB\xBF").map(Arc::from).unwrap_or(bytes)
    }

    fn text(&self, path: &str) -> Text {
        Text::from_bytes(&self.bytes(path))
    }

    fn lines(&self, path: &str) -> Value {
        Value::strings(self.text(path).split_terminator('\n'))
    }

    /// As in Helm, a pattern that is not valid matches every file.
    fn glob(&self, pattern: &str) -> Value {
        let (mut files, pattern) = (self.0.clone(), glob::compile(pattern));
        files.retain(|path| pattern.as_ref().is_none_or(|pattern| pattern.is_match(path)));
        Value::object(Files(files))
    }

    fn by_name(&self, content: impl Fn(&str) -> Value) -> Result<Value> {
        let named = self.0.paths().map(|path| (path.rsplit('/').next().unwrap_or(path), content(path)));
        to_yaml(&Value::map(named)).map(Value::from)
    }
}

impl Object for Files {
    fn type_name(&self) -> &'static str {
        "engine.files"
    }

    fn kind(&self) -> &'static str {
        "map"
    }

    fn member(&self, name: &str, arguments: &[Value]) -> Option<Result<Value>> {
        Some(match (name, arguments) {
            ("Get", [path]) => path.str().map(|path| self.text(path).into()),
            ("GetBytes", [path]) => path.str().map(|path| Data::Bytes(self.bytes(path)).into()),
            ("Lines", [path]) => path.str().map(|path| self.lines(path)),
            ("Glob", [pattern]) => pattern.str().map(|pattern| self.glob(pattern)),
            ("AsConfig", []) => self.by_name(|path| self.text(path).into()),
            ("AsSecrets", []) => self.by_name(|path| STANDARD.encode(self.bytes(path)).into()),
            _ => return None,
        })
    }

    fn plain(&self) -> Value {
        Value::map(self.0.paths().map(|path| (path, Value::from(Data::Bytes(self.bytes(path))))))
    }
}
