//! OpenPGP's text forms: armoured packets, and the clear-signed message.

use base64::Engine;
use base64::engine::general_purpose::STANDARD as BASE64;

/// The packets of all blocks, passing over the text around them.
pub(super) fn packets_in(text: &str) -> Vec<u8> {
    let (mut lines, mut packets) = (lines_of(text), Vec::new());
    while lines.any(|line| line.starts_with("-----BEGIN PGP ")) {
        packets.extend(block(&mut lines).unwrap_or_default());
    }
    packets
}

/// The lines that are signed, and the packets that sign them.
pub(super) fn clear_signed(text: &str) -> Option<(Vec<&str>, Vec<u8>)> {
    let mut lines = lines_of(text);
    lines.find(|line| *line == "-----BEGIN PGP SIGNED MESSAGE-----")?;
    // Any other header would look like a part of the message, and nobody has signed it.
    if !lines.by_ref().take_while(|line| !line.is_empty()).all(|header| header.starts_with("Hash: ")) {
        return None;
    }
    let signed = lines.by_ref().take_while(|line| *line != "-----BEGIN PGP SIGNATURE-----");
    let signed = signed.map(|line| line.strip_prefix("- ").unwrap_or(line)).collect();
    Some((signed, block(&mut lines)?))
}

fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().map(|line| line.trim_end_matches([' ', '\t']))
}

/// Decodes a block whose first line has been read. The standard says not to check its checksum.
fn block<'a>(lines: &mut impl Iterator<Item = &'a str>) -> Option<Vec<u8>> {
    let is_header_or_checksum = |line: &&str| line.contains(':') || line.len() == 5 && line.starts_with('=');
    let content = lines.take_while(|line| !line.starts_with("-----END PGP "));
    BASE64.decode(content.filter(|line| !is_header_or_checksum(line)).collect::<String>()).ok()
}
