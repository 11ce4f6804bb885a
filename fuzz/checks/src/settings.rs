//! `--set` and its kin. Each line is one flag's text.

use pkg_document::{Map, Node, Sources};
use pkg_render::{Layer, Setting, SettingKind, merge_layers};

const KINDS: [SettingKind; 5] =
    [SettingKind::Auto, SettingKind::String, SettingKind::Json, SettingKind::File, SettingKind::Define];

/// A line is taken if it sets values as `--set` or as `--set-json`.
pub fn set(text: &str) -> bool {
    let mut taken = true;
    for line in text.lines() {
        assert_can_be_escaped(line);
        let [auto, _, json, ..] = KINDS.map(|kind| flag(kind, line));
        taken &= auto || json;
    }
    taken
}

fn flag(kind: SettingKind, text: &str) -> bool {
    let Ok(settings) = Setting::parse(kind, text) else { return false };
    if matches!(kind, SettingKind::Auto | SettingKind::String) {
        for setting in &settings {
            let alone = Setting::parse(kind, &format!("{}={}", setting.path, setting.value));
            assert_eq!(alone.ok(), Some(vec![setting.clone()]), "an entry reads differently alone");
        }
    }
    let Some(once) = values(&settings) else { return false };
    // Twice may be past a limit.
    if let Some(twice) = values(&[settings.as_slice(), &settings].concat()) {
        assert_eq!(twice, once, "setting twice is not setting once");
    }
    true
}

fn assert_can_be_escaped(text: &str) {
    if text.is_empty() {
        return;
    }
    let escaped: String = text.chars().flat_map(|character| ['\\', character]).collect();
    let settings = Setting::parse(SettingKind::String, &format!("{escaped}={escaped}")).expect("escaped text parses");
    assert_eq!(values(&settings), Some(Map::from_iter([(text, Node::from(text))]).into()));
}

fn values(settings: &[Setting]) -> Option<Node> {
    let layers: Vec<Layer> = settings.iter().cloned().map(Layer::Set).collect();
    merge_layers(&Sources::new(), &layers).ok()
}
