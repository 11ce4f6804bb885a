//! A release's `set`, `setString` and `env`, as Helm's flags.

use pkg_document::{Diagnostic, Node};
use pkg_render::{Setting, SettingKind};

use crate::values::{Files, refuse_secret_stores};
use crate::{Chart, Patches, Result, paths, text};

pub(crate) fn read(files: &Files, chart: &Chart, patches: &Patches) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    for (key, kind) in [("set", SettingKind::Auto), ("env", SettingKind::Auto), ("setString", SettingKind::String)] {
        let Some(first) = files.spec[key].items().first() else { continue };
        if matches!(chart, Chart::Kustomization(_)) {
            let error = Diagnostic::error(format!("`{key}` cannot be used with a kustomization")).at(first.origin);
            return Err(error.hint("`values` can set its `images`, `namePrefix` and `nameSuffix`"));
        }
        if key != "set" && !patches.is_empty() {
            let message =
                format!("`{key}` has no effect on a release with patches or `forceNamespace`, as in helmfile");
            files.reader.warn(Diagnostic::warning(message).at(first.origin).without_excerpt().hint("use `values`"));
            continue;
        }
        for entry in files.spec[key].items() {
            let setting = setting(files, key, kind, entry);
            settings.extend(setting.map_err(|error| error.or_at(entry.origin).without_excerpt())?);
        }
    }
    // Helm applies all of one flag before any of the next.
    settings.sort_by_key(|setting| (setting.kind == SettingKind::File, setting.kind == SettingKind::String));
    Ok(settings)
}

fn setting(files: &Files, key: &str, kind: SettingKind, entry: &Node) -> Result<Vec<Setting>> {
    refuse_secret_stores(entry)?;
    let (name, value) = (escape(entry["name"].text()), entry["value"].text());
    let value = if key == "env" {
        let missing = || Diagnostic::error(format!("the environment variable `{value}` is not set"));
        escape(&files.reader.host.variable(value)?.ok_or_else(missing)?)
    } else if !value.is_empty() {
        escape(value)
    } else if key == "set" && !entry["file"].text().is_empty() {
        let content = files.reader.text(&paths::join(files.directory(), entry["file"].text()))?;
        return Ok(vec![Setting { kind: SettingKind::File, path: name, value: content.to_string() }]);
    } else if !entry["values"].items().is_empty() {
        let items: Vec<String> = entry["values"].items().iter().map(|item| escape(&text::scalar_text(item))).collect();
        format!("{{{}}}", items.join(","))
    } else {
        let warning = Diagnostic::warning(format!("`{name}` has no value, so it is not set, as in helmfile"));
        files.reader.warn(warning.at(entry.origin).hint("to set an empty string or null, use `values`"));
        return Ok(Vec::new());
    };
    Setting::parse(kind, &format!("{name}={value}"))
}

/// Keeps Helm from reading a comma or a brace as syntax. A backslash stays an escape.
fn escape(text: &str) -> String {
    text.replace('{', "\\{").replace('}', "\\}").replace(',', "\\,")
}
