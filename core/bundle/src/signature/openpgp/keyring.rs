//! Public keys, and which of them may sign.

use super::algorithms::{Digest, PublicKey};
use super::armor;
use super::packet::{self, Reader};
use super::signature::{Signature, kind, kind_of};

pub(crate) struct Keyring {
    certificates: Vec<Certificate>,
}

/// A primary key with its subkeys.
struct Certificate {
    primary: Key,
    subkeys: Vec<Key>,
}

/// A key's packet, and the signatures that follow it.
struct Key {
    body: Vec<u8>,
    signatures: Vec<Vec<u8>>,
}

impl Keyring {
    /// Takes what `gpg --export` writes, with or without armour. `None` if it holds no public key.
    pub(crate) fn read(content: &[u8]) -> Option<Self> {
        // A key's packet is never UTF-8.
        let blocks = str::from_utf8(content).map_or_else(|_| vec![content.to_vec()], armor::key_blocks);
        let certificates: Vec<Certificate> = blocks.iter().flat_map(|block| certificates(block)).collect();
        (!certificates.is_empty()).then_some(Self { certificates })
    }

    /// How many keys and subkeys are of a version or an algorithm that is not supported, though it is for signing.
    pub(crate) fn unsupported(&self) -> usize {
        let keys = self.certificates.iter().flat_map(|it| it.subkeys.iter().chain([&it.primary]));
        keys.filter(|key| key.public().is_none()).count()
    }

    pub(super) fn has_signed(&self, signature: &Signature<'_>, digest: &Digest) -> bool {
        // A keyring that was put together from files may hold a key twice, and revoked only once.
        let all = || self.certificates.iter();
        let is_revoked = |key: &Key| {
            let mut copies = all().flat_map(|it| it.subkeys.iter().chain([&it.primary]));
            copies.any(|copy| copy.body == key.body && copy.has_revocation())
        };
        all().any(|Certificate { primary, subkeys }| {
            let is_signer = |key: &Key| key.has_signed(signature, digest) && !is_revoked(key);
            is_signer(primary)
                || subkeys.iter().any(|it| is_signer(it) && primary.vouches_for(it) && !is_revoked(primary))
        })
    }
}

fn certificates(bytes: &[u8]) -> Vec<Certificate> {
    let (mut all, mut open) = (Vec::new(), None::<Certificate>);
    for packet::Packet { tag, body } in packet::packets(bytes) {
        let key = || Key { body: body.to_vec(), signatures: Vec::new() };
        match (tag, &mut open) {
            (packet::PUBLIC_KEY, _) => all.extend(open.replace(Certificate { primary: key(), subkeys: Vec::new() })),
            (packet::SECRET_KEY, _) => all.extend(open.take()),
            (packet::PUBLIC_SUBKEY, Some(certificate)) => certificate.subkeys.push(key()),
            (packet::SIGNATURE, Some(Certificate { primary, subkeys })) => {
                // A key's revocation may have been appended to its file.
                let subkey = subkeys.last_mut().filter(|_| kind_of(body) != Some(kind::KEY_REVOCATION));
                subkey.unwrap_or(primary).signatures.push(body.to_vec());
            }
            _ => {}
        }
    }
    all.extend(open);
    all
}

impl Key {
    /// With its version and its algorithm's number.
    fn public(&self) -> Option<(u8, u8, PublicKey<'_>)> {
        let mut reader = Reader(&self.body);
        let (version, _created, algorithm) = (reader.byte()?, reader.take(4)?, reader.byte()?);
        let material = match version {
            4 => reader.0,
            6 => reader.counted(4)?,
            _ => return None,
        };
        Some((version, algorithm, PublicKey::read(algorithm, material)?))
    }

    fn has_signed(&self, signature: &Signature<'_>, digest: &Digest) -> bool {
        self.public().is_some_and(|(version, algorithm, key)| {
            (version, algorithm) == (signature.version, signature.algorithm)
                && key.verify(digest, signature.value).is_some()
        })
    }

    /// A revocation is believed without a check, since it can only take trust away.
    fn has_revocation(&self) -> bool {
        self.signatures.iter().any(|it| matches!(kind_of(it), Some(kind::KEY_REVOCATION | kind::SUBKEY_REVOCATION)))
    }

    /// Whether this key has signed that the subkey may sign, and the subkey that it belongs to this key.
    fn vouches_for(&self, subkey: &Key) -> bool {
        let both = [self.as_hashed(), subkey.as_hashed()].concat();
        let binds = |signer: &Key, signature: &Signature<'_>, kind: u8| {
            signature.kind == kind && signature.digest(&both).is_ok_and(|digest| signer.has_signed(signature, &digest))
        };
        subkey.signatures.iter().filter_map(|body| Signature::read(body)).any(|binding| {
            binding.allows_signing()
                && binds(self, &binding, kind::SUBKEY_BINDING)
                && binding.embedded().any(|back| binds(subkey, &back, kind::PRIMARY_KEY_BINDING))
        })
    }

    fn as_hashed(&self) -> Vec<u8> {
        let length = (self.body.len() as u32).to_be_bytes();
        match self.body.first() {
            Some(6) => [&[0x9b], &length[..], &self.body].concat(),
            _ => [&[0x99], &length[2..], &self.body].concat(),
        }
    }
}
