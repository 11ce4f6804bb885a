//! Public keys, and which of them may sign.

use super::algorithms::{Digest, PublicKey};
use super::armor;
use super::packet::{self, Reader};
use super::signature::{Signature, kind, kind_of};

pub(crate) struct Keyring {
    certificates: Vec<Certificate>,
    /// Those of primary keys, wherever they stand. One may have been appended to the file, after other keys.
    revocations: Vec<Vec<u8>>,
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
        let keyring = match packet::packets(content).next() {
            Some(first) if packet::BEGIN_KEYRING.contains(&first.tag) => Self::of(content),
            _ => Self::of(&armor::packets_in(&String::from_utf8_lossy(content))),
        };
        (!keyring.certificates.is_empty()).then_some(keyring)
    }

    fn of(bytes: &[u8]) -> Self {
        let (mut certificates, mut revocations, mut open) = (Vec::new(), Vec::new(), None::<Certificate>);
        for packet::Packet { tag, body } in packet::packets(bytes) {
            let key = || Key { body: body.to_vec(), signatures: Vec::new() };
            if tag == packet::SIGNATURE && kind_of(body) == Some(kind::KEY_REVOCATION) {
                revocations.push(body.to_vec());
            }
            match (tag, &mut open) {
                (packet::PUBLIC_KEY, _) => {
                    certificates.extend(open.replace(Certificate { primary: key(), subkeys: Vec::new() }))
                }
                (packet::SECRET_KEY, _) => certificates.extend(open.take()),
                (packet::PUBLIC_SUBKEY, Some(certificate)) => certificate.subkeys.push(key()),
                (packet::SIGNATURE, Some(Certificate { primary, subkeys })) => {
                    subkeys.last_mut().unwrap_or(primary).signatures.push(body.to_vec());
                }
                _ => {}
            }
        }
        certificates.extend(open);
        Self { certificates, revocations }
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
                || self
                    .revocations
                    .iter()
                    .filter_map(|body| Signature::read(body))
                    .any(|it| key.has_made(&it, &key.as_hashed()))
        };
        all().any(|Certificate { primary, subkeys }| {
            let is_signer = |key: &Key| key.has_signed(signature, digest) && !is_revoked(key);
            is_signer(primary)
                || subkeys.iter().any(|it| is_signer(it) && primary.vouches_for(it) && !is_revoked(primary))
        })
    }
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

    fn has_made(&self, signature: &Signature<'_>, data: &[u8]) -> bool {
        signature.digest(data).is_ok_and(|digest| self.has_signed(signature, &digest))
    }

    /// A revocation in its proper place is believed without a check, since another key may have the right to make it.
    fn has_revocation(&self) -> bool {
        // That of a primary key comes before its other signatures.
        self.signatures.first().is_some_and(|it| kind_of(it) == Some(kind::KEY_REVOCATION))
            || self.signatures.iter().any(|it| kind_of(it) == Some(kind::SUBKEY_REVOCATION))
    }

    /// Whether this key has signed that the subkey may sign, and the subkey that it belongs to this key.
    fn vouches_for(&self, subkey: &Key) -> bool {
        let both = [self.as_hashed(), subkey.as_hashed()].concat();
        let binds = |signer: &Key, signature: &Signature<'_>, kind: u8| {
            signature.kind == kind && signer.has_made(signature, &both)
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
