//! OpenPGP's numbers for hashes and signature algorithms, and the crates that compute them.

use p256::ecdsa::signature::hazmat::PrehashVerifier;
use ring::signature::{ED25519, UnparsedPublicKey};
use rsa::pkcs8::AssociatedOid;
use rsa::traits::PublicKeyParts;
use rsa::{BigUint, Pkcs1v15Sign, RsaPublicKey, sha2};

use super::packet::Reader;

pub(super) const SHA1: u8 = 2;

/// Checking a larger key could take minutes. GnuPG makes none.
const MAX_KEY_BITS: usize = 8192;

/// The curves' object identifiers.
const P256: &[u8] = &[0x2a, 0x86, 0x48, 0xce, 0x3d, 0x03, 0x01, 0x07];
const P384: &[u8] = &[0x2b, 0x81, 0x04, 0x00, 0x22];
const P521: &[u8] = &[0x2b, 0x81, 0x04, 0x00, 0x23];
const SECP256K1: &[u8] = &[0x2b, 0x81, 0x04, 0x00, 0x0a];
const LEGACY_ED25519: &[u8] = &[0x2b, 0x06, 0x01, 0x04, 0x01, 0xda, 0x47, 0x0f, 0x01];

pub(super) struct Digest {
    bytes: Vec<u8>,
    /// An RSA signature names its hash.
    padding: Pkcs1v15Sign,
}

impl Digest {
    /// `None` for a hash that is broken or unknown.
    pub(super) fn of(hash: u8, parts: &[&[u8]]) -> Option<Self> {
        Some(match hash {
            SHA1 => Self::by::<sha1::Sha1>(parts),
            8 => Self::by::<sha2::Sha256>(parts),
            9 => Self::by::<sha2::Sha384>(parts),
            10 => Self::by::<sha2::Sha512>(parts),
            11 => Self::by::<sha2::Sha224>(parts),
            12 => Self::by::<sha3::Sha3_256>(parts),
            14 => Self::by::<sha3::Sha3_512>(parts),
            _ => return None,
        })
    }

    fn by<Hash: sha2::Digest + AssociatedOid>(parts: &[&[u8]]) -> Self {
        let bytes = parts.iter().fold(Hash::new(), Hash::chain_update).finalize().to_vec();
        Self { bytes, padding: Pkcs1v15Sign::new::<Hash>() }
    }
}

/// The length of the salt in a signature of version 6.
pub(super) fn salt_length(hash: u8) -> Option<usize> {
    match hash {
        8 | 11 | 12 => Some(16),
        9 => Some(24),
        10 | 14 => Some(32),
        _ => None,
    }
}

pub(super) enum PublicKey<'a> {
    Rsa {
        modulus: &'a [u8],
        exponent: &'a [u8],
    },
    /// The numbers that the standard calls p, q, g and y.
    Dsa([&'a [u8]; 4]),
    Ecdsa {
        curve: &'a [u8],
        point: &'a [u8],
    },
    /// Its signature is two integers, where that of the next is plain bytes.
    LegacyEd25519(&'a [u8]),
    Ed25519(&'a [u8]),
    Ed448(&'a [u8]),
    ForEncryption,
}

impl<'a> PublicKey<'a> {
    pub(super) fn read(algorithm: u8, material: &'a [u8]) -> Option<Self> {
        let mut reader = Reader(material);
        Some(match algorithm {
            1 | 3 => Self::Rsa { modulus: reader.integer()?, exponent: reader.integer()? },
            17 => Self::Dsa([reader.integer()?, reader.integer()?, reader.integer()?, reader.integer()?]),
            19 => {
                let curve = reader.counted(1).filter(|curve| [P256, P384, P521, SECP256K1].contains(curve))?;
                Self::Ecdsa { curve, point: reader.integer()? }
            }
            22 if reader.counted(1)? == LEGACY_ED25519 => Self::LegacyEd25519(reader.integer()?.strip_prefix(&[0x40])?),
            27 => Self::Ed25519(material),
            28 => Self::Ed448(material),
            2 | 16 | 18 | 25 | 26 => Self::ForEncryption,
            _ => return None,
        })
    }

    /// `None` unless `value` is this key's signature of the digest.
    pub(super) fn verify(&self, digest: &Digest, value: &[u8]) -> Option<()> {
        let (mut reader, hashed) = (Reader(value), digest.bytes.as_slice());
        let number = |bytes: &[u8]| (bytes.len() * 8 <= MAX_KEY_BITS).then(|| BigUint::from_bytes_be(bytes));
        match *self {
            Self::Rsa { modulus, exponent } => {
                let key = RsaPublicKey::new_with_max_size(number(modulus)?, number(exponent)?, MAX_KEY_BITS).ok()?;
                key.verify(digest.padding.clone(), hashed, &padded(reader.integer()?, key.size())?).ok()
            }
            Self::Dsa([p, q, g, y]) => {
                let components = dsa::Components::from_components(number(p)?, number(q)?, number(g)?).ok()?;
                let signature = dsa::Signature::from_components(number(reader.integer()?)?, number(reader.integer()?)?);
                dsa::VerifyingKey::from_components(components, number(y)?)
                    .ok()?
                    .verify_prehash(hashed, &signature.ok()?)
                    .ok()
            }
            Self::Ecdsa { curve: P256, point } => {
                let signature = p256::ecdsa::Signature::from_slice(&pair(reader, 32)?).ok()?;
                p256::ecdsa::VerifyingKey::from_sec1_bytes(point).ok()?.verify_prehash(hashed, &signature).ok()
            }
            Self::Ecdsa { curve: P384, point } => {
                let signature = p384::ecdsa::Signature::from_slice(&pair(reader, 48)?).ok()?;
                p384::ecdsa::VerifyingKey::from_sec1_bytes(point).ok()?.verify_prehash(hashed, &signature).ok()
            }
            Self::Ecdsa { curve: P521, point } => {
                let signature = p521::ecdsa::Signature::from_slice(&pair(reader, 66)?).ok()?;
                p521::ecdsa::VerifyingKey::from_sec1_bytes(point).ok()?.verify_prehash(hashed, &signature).ok()
            }
            Self::Ecdsa { curve: SECP256K1, point } => {
                let signature = k256::ecdsa::Signature::from_slice(&pair(reader, 32)?).ok()?;
                // This crate takes only the lower of a signature's two forms, as Bitcoin does.
                let signature = signature.normalize_s().unwrap_or(signature);
                k256::ecdsa::VerifyingKey::from_sec1_bytes(point).ok()?.verify_prehash(hashed, &signature).ok()
            }
            // The standard allows these no hash that is weaker than their curve.
            Self::LegacyEd25519(_) | Self::Ed25519(_) if hashed.len() < 32 => None,
            Self::Ed448(_) if hashed.len() < 64 => None,
            Self::LegacyEd25519(key) => UnparsedPublicKey::new(&ED25519, key).verify(hashed, &pair(reader, 32)?).ok(),
            Self::Ed25519(key) => UnparsedPublicKey::new(&ED25519, key).verify(hashed, value).ok(),
            Self::Ed448(key) => {
                let signature = cx448::Signature::from_bytes(value.try_into().ok()?).ok()?;
                cx448::VerifyingKey::from_bytes(key.try_into().ok()?).ok()?.verify_raw(&signature, hashed).ok()
            }
            Self::Ecdsa { .. } | Self::ForEncryption => None,
        }
    }
}

/// An integer is written without its leading zeros.
fn padded(integer: &[u8], width: usize) -> Option<Vec<u8>> {
    Some([&vec![0; width.checked_sub(integer.len())?], integer].concat())
}

/// The two integers of a signature on a curve, one after the other.
fn pair(mut reader: Reader<'_>, width: usize) -> Option<Vec<u8>> {
    Some([padded(reader.integer()?, width)?, padded(reader.integer()?, width)?].concat())
}
