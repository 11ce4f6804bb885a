//! Kubeconfigs. Their reader takes a path, so the text passes through a temporary file. Nothing that it names is opened.

#[allow(dead_code, reason = "only its parser is checked")]
#[path = "../../../core/deploy/src/cluster/config/entries.rs"]
mod entries;
#[allow(dead_code, reason = "only its parser is checked")]
#[path = "../../../core/deploy/src/cluster/config/files.rs"]
mod files;

use pkg_document::Diagnostic;
use tempfile::NamedTempFile;

use self::files::Kubeconfig;

type Result<T> = std::result::Result<T, Diagnostic>;

pub(crate) fn kubeconfig(text: &str) -> bool {
    let text = text.trim_start_matches('\u{feff}');
    let wide: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let chosen = read(text.as_bytes());
    assert_eq!(read(&wide), chosen, "it reads differently in UTF-16");
    chosen.is_some()
}

/// The namespace, the server and the token of the current context.
fn read(content: &[u8]) -> Option<[String; 3]> {
    let file = NamedTempFile::new().expect("a temporary file can be made");
    std::fs::write(file.path(), content).expect("a temporary file can be written");
    let config = Kubeconfig::load(Some(file.path()), None).ok()?;
    let context = config.context(&config.current_context).unwrap_or_default();
    let server = config.cluster(&context.cluster).unwrap_or_default();
    let user = config.user(&context.user).unwrap_or_default();
    Some([context.namespace, server.url, user.token])
}
