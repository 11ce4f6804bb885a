//! Recognises private keys and saved plans.

use std::io::Read;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD as BASE64;
use flate2::read::GzDecoder;
use memchr::memmem;
use serde::Deserialize;
use serde::de::IgnoredAny;

const PRIVATE_KEY: &str = "a private key";

/// The names that cosign, kubectl, OpenSSH and the usual OpenSSL recipes give to private keys.
const KEY_NAMES: [&str; 10] = [
    "cosign.key",
    "tls.key",
    "ca.key",
    "server.key",
    "client.key",
    "private.key",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];

/// The smallest key, one for Ed25519, takes this many characters of base64.
const SHORTEST_KEY: usize = 64;
/// How deep archives within archives are searched.
const MAX_NESTING: usize = 3;

/// What secret a file holds, in words that can follow "holds".
pub(super) fn find(path: &str, content: &[u8]) -> Option<String> {
    find_within(path, content, 0, &mut (pkg_document::FileSet::MAX_BYTES as usize))
}

/// `room` is how many more bytes may be unpacked.
fn find_within(path: &str, content: &[u8], depth: usize, room: &mut usize) -> Option<String> {
    if content.starts_with(b"\x1f\x8b") && depth < MAX_NESTING && *room > 0 {
        let Ok(files) = pkg_bundle::unpack(content, path) else {
            let mut file = Vec::new();
            GzDecoder::new(content).take(*room as u64).read_to_end(&mut file).ok()?;
            *room -= file.len();
            return find_within(path.trim_end_matches(".gz"), &file, depth + 1, room);
        };
        *room = room.saturating_sub(files.iter().map(|(_, content)| content.len()).sum());
        let found = |(inner, content): (&str, &std::sync::Arc<[u8]>)| {
            find_within(inner, content, depth + 1, room).map(|secret| format!("{secret} (in {inner})"))
        };
        return files.iter().find_map(found);
    }
    // PowerShell redirects output as UTF-16. Keys and plans are ASCII, so dropping the zero bytes decodes them.
    let narrowed: Vec<u8>;
    let text = match content {
        [0xff, 0xfe, rest @ ..] | [0xfe, 0xff, rest @ ..] => {
            narrowed = rest.iter().copied().filter(|byte| *byte != 0).collect();
            &narrowed
        }
        [0xef, 0xbb, 0xbf, rest @ ..] => rest,
        _ => content,
    };
    let text = text.trim_ascii();
    if is_saved_plan(text) {
        return Some("a saved plan with a release's secrets".to_owned());
    }
    let is_key = has_key_name(path, text) || has_text_key(text) || has_encoded_key(text) || is_binary_key(content);
    is_key.then(|| PRIVATE_KEY.to_owned())
}

fn is_saved_plan(text: &[u8]) -> bool {
    /// The fields that every version of the format has.
    #[derive(Deserialize)]
    struct Plan {
        #[serde(rename = "format")]
        _format: u32,
        #[serde(rename = "release")]
        _release: IgnoredAny,
        #[serde(rename = "goal")]
        _goal: IgnoredAny,
    }
    text.starts_with(b"{") && serde_json::from_slice::<Plan>(text).is_ok()
}

/// An empty placeholder is no key. If the file is PEM, its content tells whether it is one.
fn has_key_name(path: &str, text: &[u8]) -> bool {
    KEY_NAMES.contains(&path.rsplit('/').next().unwrap_or(path))
        && !text.is_empty()
        && !text.starts_with(b"-----BEGIN ")
}

/// Finds PEM, OpenSSH, PGP, cosign, PuTTY and age keys, also inside YAML and JSON.
fn has_text_key(text: &[u8]) -> bool {
    const AGE: &str = "AGE-SECRET-KEY-1";
    const AGE_LENGTH: usize = 58;
    let is_age_key = |at: usize| {
        let key = text[at + AGE.len()..].get(..AGE_LENGTH);
        key.is_some_and(|key| key.iter().all(u8::is_ascii_alphanumeric))
    };
    text.starts_with(b"PuTTY-User-Key-File-")
        || memmem::find_iter(text, AGE).any(is_age_key)
        || memmem::find_iter(text, "-----BEGIN ").any(|at| is_private_block(text, at))
}

fn is_private_block(text: &[u8], at: usize) -> bool {
    let rest = &text[at + "-----BEGIN ".len()..];
    let Some(end) = memmem::find(&rest[..rest.len().min(64)], b"-----") else { return false };
    if memmem::find(&rest[..end], b"PRIVATE KEY").is_none() {
        return false;
    }
    // A file of PEM blocks needs no closer look. Elsewhere, documentation often shows a key with its body left out.
    if text.starts_with(b"-----BEGIN ") {
        return true;
    }
    let body = &rest[end + "-----".len()..];
    let Some(length) = memmem::find(body, b"-----").filter(|at| body[*at..].starts_with(b"-----END ")) else {
        return false;
    };
    let body = String::from_utf8_lossy(&body[..length]).replace("\\r", "").replace("\\n", "\n");
    // Encrypted and PGP keys have header lines such as `Proc-Type: 4,ENCRYPTED`.
    let data = body.lines().filter(|line| !line.contains(": ")).flat_map(str::bytes);
    let data: Vec<u8> = data.filter(|byte| !byte.is_ascii_whitespace() && !b"#\\".contains(byte)).collect();
    data.len() >= SHORTEST_KEY && data.iter().all(|byte| is_base64(*byte) || *byte == b'=')
}

/// Finds a PEM key in base64, as a Secret's `data` and a kubeconfig hold it.
fn has_encoded_key(text: &[u8]) -> bool {
    const ENCODED_BEGIN: &[u8] = b"LS0tLS1CRUdJTi";
    let mut rest = text;
    while let Some(at) = memmem::find(rest, ENCODED_BEGIN) {
        let mut encoded = Vec::new();
        rest = &rest[at..];
        // `base64` wraps its lines at 76 characters, and other tools at 64.
        loop {
            let length = rest.iter().take_while(|byte| is_base64(**byte)).count();
            encoded.extend_from_slice(&rest[..length]);
            rest = rest[length..].trim_ascii_start();
            if !matches!(length, 64 | 76) {
                break;
            }
        }
        encoded.truncate(encoded.len() / 4 * 4);
        let decoded = BASE64.decode(encoded).unwrap_or_default();
        // An example that is cut short has no end.
        if memmem::find_iter(&decoded, "PRIVATE KEY").count() >= 2 && has_text_key(&decoded) {
            return true;
        }
    }
    false
}

fn is_base64(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'+' || byte == b'/'
}

/// Finds a key in DER, and a PKCS #12 or Java key store that holds one. A store of certificates alone is no secret.
fn is_binary_key(content: &[u8]) -> bool {
    /// The object identifiers of PKCS #12's `keyBag` and `pkcs8ShroudedKeyBag` (RFC 7292, section 4.2).
    const KEY_BAGS: [&[u8]; 2] =
        [b"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x01", b"\x2a\x86\x48\x86\xf7\x0d\x01\x0c\x0a\x01\x02"];
    /// The start of the identifiers of the algorithms with which Java protects a key, 1.3.6.1.4.1.42.2.
    const JAVA_PROTECTION: &[u8] = b"\x2b\x06\x01\x04\x01\x2a\x02";
    /// The identifier of PBES2, which starts an encrypted PKCS #8 key.
    const PBES2: &[u8] = b"\x06\x09\x2a\x86\x48\x86\xf7\x0d\x01\x05\x0d";
    let holds = |mark: &[u8]| memmem::find(content, mark).is_some();
    if content.starts_with(b"\xfe\xed\xfe\xed") || content.starts_with(b"\xce\xce\xce\xce") {
        return holds(JAVA_PROTECTION);
    }
    match sequence(content) {
        // PKCS #8, PKCS #1 and SEC 1 start with a version, and then an algorithm, a modulus or the key's bytes.
        Some([0x02, 0x01, 0x00 | 0x01, 0x30 | 0x02 | 0x04, ..]) => true,
        Some([0x02, 0x01, 0x03, ..]) => KEY_BAGS.into_iter().any(holds),
        Some([0x30, _, algorithm @ ..]) => algorithm.starts_with(PBES2),
        _ => false,
    }
}

/// The content of the DER sequence that fills `der`.
fn sequence(der: &[u8]) -> Option<&[u8]> {
    let (length, content) = match der {
        [0x30, 0x82, high, low, content @ ..] => (u16::from_be_bytes([*high, *low]), content),
        [0x30, 0x81, length, content @ ..] | [0x30, length @ ..=0x7f, content @ ..] => (u16::from(*length), content),
        _ => return None,
    };
    (usize::from(length) == content.len()).then_some(content)
}
