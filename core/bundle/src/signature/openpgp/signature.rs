//! Signature packets of versions 4 and 6, and what they hash.

use super::algorithms::{self, Digest};
use super::packet::Reader;

/// The types of signature that have a meaning here.
pub(super) mod kind {
    pub(crate) const BINARY: u8 = 0x00;
    pub(crate) const TEXT: u8 = 0x01;
    pub(crate) const SUBKEY_BINDING: u8 = 0x18;
    pub(crate) const PRIMARY_KEY_BINDING: u8 = 0x19;
    pub(crate) const KEY_REVOCATION: u8 = 0x20;
    pub(crate) const SUBKEY_REVOCATION: u8 = 0x28;
}

const KEY_FLAGS: u8 = 27;
const EMBEDDED_SIGNATURE: u8 = 32;
/// The subpackets that may be marked as critical: the above, the times of creation and expiry, the issuer's names, and
/// the URLs of a key server and of a policy. A signature with any other critical subpacket is void.
const UNDERSTOOD: [u8; 9] = [KEY_FLAGS, EMBEDDED_SIGNATURE, 2, 3, 9, 16, 33, 24, 26];
const CRITICAL: u8 = 0x80;
const MAY_SIGN: u8 = 0x02;

pub(super) struct Signature<'a> {
    pub(super) version: u8,
    pub(super) kind: u8,
    pub(super) algorithm: u8,
    hash: u8,
    /// The part of the packet that the signature covers.
    covered: &'a [u8],
    hashed: Vec<Subpacket<'a>>,
    unhashed: Vec<Subpacket<'a>>,
    salt: &'a [u8],
    /// In the algorithm's own form.
    pub(super) value: &'a [u8],
}

struct Subpacket<'a> {
    kind: u8,
    is_critical: bool,
    content: &'a [u8],
}

fn subpackets(area: &[u8]) -> Option<Vec<Subpacket<'_>>> {
    let (mut reader, mut all) = (Reader(area), Vec::new());
    while !reader.0.is_empty() {
        let (first, content) = reader.variably_counted()?.split_first()?;
        all.push(Subpacket { kind: first & !CRITICAL, is_critical: first & CRITICAL != 0, content });
    }
    Some(all)
}

/// The type of a signature of any version, read even if the rest cannot be.
pub(super) fn kind_of(body: &[u8]) -> Option<u8> {
    body.get(if *body.first()? <= 3 { 2 } else { 1 }).copied()
}

impl<'a> Signature<'a> {
    pub(super) fn read(body: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(body);
        let [version, kind, algorithm, hash] = reader.take(4)?.try_into().ok()?;
        let width = match version {
            4 => 2,
            6 => 4,
            _ => return None,
        };
        let hashed = subpackets(reader.counted(width)?)?;
        let covered = &body[..body.len() - reader.0.len()];
        let unhashed = subpackets(reader.counted(width)?)?;
        // The digest's first two bytes, which prove nothing.
        reader.take(2)?;
        let salt = match version {
            6 => reader.counted(1).filter(|salt| Some(salt.len()) == algorithms::salt_length(hash))?,
            _ => &[],
        };
        Some(Self { version, kind, algorithm, hash, covered, hashed, unhashed, salt, value: reader.0 })
    }

    pub(super) fn is_of_document(&self) -> bool {
        matches!(self.kind, kind::BINARY | kind::TEXT)
    }

    /// The error names what is not supported.
    pub(super) fn digest_of_document(&self, text: &[u8]) -> Result<Digest, String> {
        // Collisions of SHA-1 can be made for a text. They are of no use against the binding of an old subkey.
        if self.hash == algorithms::SHA1 {
            return Err("SHA-1".to_owned());
        }
        self.digest(text)
    }

    /// The error names what is not supported.
    pub(super) fn digest(&self, data: &[u8]) -> Result<Digest, String> {
        if let Some(unknown) = self.hashed.iter().find(|it| it.is_critical && !UNDERSTOOD.contains(&it.kind)) {
            return Err(format!("a critical subpacket of type {}", unknown.kind));
        }
        let length = (self.covered.len() as u32).to_be_bytes();
        let parts = [self.salt, data, self.covered, &[self.version, 0xff], &length];
        Digest::of(self.hash, &parts).ok_or_else(|| format!("the hash algorithm {}", self.hash))
    }

    /// Whether this binding lets its subkey sign documents.
    pub(super) fn allows_signing(&self) -> bool {
        self.hashed
            .iter()
            .any(|it| it.kind == KEY_FLAGS && it.content.first().is_some_and(|flags| flags & MAY_SIGN != 0))
    }

    /// These need not be covered, since each proves itself.
    pub(super) fn embedded(&self) -> impl Iterator<Item = Signature<'a>> {
        let all = self.hashed.iter().chain(&self.unhashed);
        all.filter(|it| it.kind == EMBEDDED_SIGNATURE).filter_map(|it| Signature::read(it.content))
    }
}
