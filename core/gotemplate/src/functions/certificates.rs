//! Private keys and X.509 certificates.

use std::thread;
use std::time::Duration;

use crypto_bigint::{U1024, U2048, Uint};
use crypto_primes::hazmat::{AStarBase, LucasCheck, MillerRabin, Sieve, lucas_test};
use rcgen::{
    BasicConstraints, CertificateParams, DistinguishedName, DnType, ExtendedKeyUsagePurpose, IsCa, Issuer, KeyPair,
    KeyUsagePurpose, SanType, SerialNumber,
};
use rsa::pkcs1::{DecodeRsaPrivateKey, EncodeRsaPrivateKey, LineEnding};
use rsa::pkcs8::der::{Encode, EncodePem};
use rsa::pkcs8::{AlgorithmIdentifierRef, EncodePrivateKey, ObjectIdentifier, PrivateKeyInfo, SecretDocument};
use rsa::{BigUint, RsaPrivateKey};
use sec1::EcPrivateKey;

use super::bytes::decode_base64;
use super::secrets::random;
use super::{Function, derives, ok};
use crate::engine::RANDOM;
use crate::{Engine, Host, Record, Result, Text, Value, fail, foreign};

pub(super) const FUNCTIONS: &[Function] = &[
    derives("genPrivateKey", 1, 1, private_key),
    derives("genCA", 2, 2, |e, a| issue(e, "genCA", a, Role::Authority, false)),
    derives("genCAWithKey", 3, 3, |e, a| issue(e, "genCAWithKey", a, Role::Authority, true)),
    derives("genSelfSignedCert", 4, 4, |e, a| issue(e, "genSelfSignedCert", a, Role::SelfSigned, false)),
    derives("genSelfSignedCertWithKey", 5, 5, |e, a| issue(e, "genSelfSignedCertWithKey", a, Role::SelfSigned, true)),
    derives("genSignedCert", 5, 5, |e, a| issue(e, "genSignedCert", a, Role::Signed, false)),
    derives("genSignedCertWithKey", 6, 6, |e, a| issue(e, "genSignedCertWithKey", a, Role::Signed, true)),
    derives("buildCustomCert", 2, 2, |_, a| {
        let [cert, key] = [&a[0], &a[1]].map(|part| decode_base64(part.str()?).map(|bytes| Text::from_bytes(&bytes)));
        let (cert, key) = (cert?, key?);
        Issuer::from_ca_cert_pem(&cert, key_pair(&key)?).map_err(foreign)?;
        Ok(certificate(&cert, &key))
    }),
];

/// P-256 and P-384.
const CURVES: [ObjectIdentifier; 2] =
    [ObjectIdentifier::new_unwrap("1.2.840.10045.3.1.7"), ObjectIdentifier::new_unwrap("1.3.132.0.34")];

const RSA_EXPONENT: u32 = 65537;
const DAY: u64 = 24 * 60 * 60;
/// X.509 cannot write a date after the year 9999.
const LAST_SECOND: u64 = 253_402_300_799;

#[derive(Clone, Copy, PartialEq)]
enum Role {
    Authority,
    SelfSigned,
    Signed,
}

fn certificate(cert: &str, key: &str) -> Value {
    let fields = vec![("Cert", "Cert", cert.into()), ("Key", "Key", Value { origin: RANDOM, ..key.into() })];
    Value::object(Record { type_name: "sprig.certificate", fields, text: None })
}

fn private_key(engine: &mut Engine<'_>, a: &[Value]) -> Result<Value> {
    let algorithm = match a[0].str()? {
        "" | "rsa" => None,
        "ecdsa" => Some(&rcgen::PKCS_ECDSA_P256_SHA256),
        "ed25519" => Some(&rcgen::PKCS_ED25519),
        "dsa" => return fail("DSA keys are not supported; use rsa, ecdsa or ed25519"),
        other => return ok(format!("Unknown type {other}")),
    };
    engine.count_slow_call()?;
    engine.generate_text("genPrivateKey", a, |engine| match algorithm {
        Some(algorithm) if *algorithm == rcgen::PKCS_ECDSA_P256_SHA256 => ecdsa_key(),
        Some(algorithm) => Ok(KeyPair::generate_for(algorithm).map_err(foreign)?.serialize_pem()),
        None => rsa_key::<{ U2048::LIMBS }>(engine.host),
    })
}

/// The first prime from `start` on that suits the exponent, by the Baillie-PSW test.
fn next_prime<const LIMBS: usize>(start: &[u8]) -> Option<BigUint> {
    let is_prime = |number: &Uint<LIMBS>| {
        MillerRabin::new(number).test_base_two().is_probably_prime()
            && lucas_test(number, AStarBase, LucasCheck::Strong).is_probably_prime()
    };
    let primes = Sieve::new(&Uint::from_be_slice(start), Uint::<LIMBS>::BITS, false).filter(is_prime);
    let mut primes = primes.map(|prime| BigUint::from_bytes_le(&prime.to_words().map(|it| it.to_le_bytes()).concat()));
    primes.find(|prime| prime % RSA_EXPONENT != BigUint::from(1u8))
}

/// A key whose two primes have `LIMBS` words each. `RsaPrivateKey::new` takes over three times as long as Helm does.
fn rsa_key<const LIMBS: usize>(host: &dyn Host) -> Result<String> {
    let starts = [(); 2].map(|()| {
        let mut bytes = vec![0; Uint::<LIMBS>::BYTES];
        host.fill_random(&mut bytes);
        // With the two top bits of both primes set, their product has its full size.
        bytes[0] |= 0xC0;
        bytes
    });
    let primes = thread::scope(|scope| {
        let [first, second] = starts.each_ref().map(|start| move || next_prime::<LIMBS>(start));
        let helper = thread::Builder::new().spawn_scoped(scope, second);
        first().zip(helper.map_or_else(|_| second(), |helper| helper.join().ok()?))
    });
    let Some((p, q)) = primes else { return fail("the source of randomness gives no primes") };
    let key = RsaPrivateKey::from_p_q(p, q, RSA_EXPONENT.into()).map_err(foreign)?;
    Ok(key.to_pkcs1_pem(LineEnding::LF).map_err(foreign)?.to_string())
}

/// A P-256 key in SEC 1's form, which names its curve within.
fn ecdsa_key() -> Result<String> {
    let pair = KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).map_err(foreign)?;
    let info = PrivateKeyInfo::try_from(pair.serialized_der()).map_err(foreign)?;
    let key = EcPrivateKey { parameters: Some(CURVES[0].into()), ..info.private_key.try_into().map_err(foreign)? };
    key.to_pem(LineEnding::LF).map_err(foreign)
}

fn sec1_key_pair(pem: &str) -> Option<KeyPair> {
    let (_, der) = SecretDocument::from_pem(&pem[pem.find("-----BEGIN EC PRIVATE KEY")?..]).ok()?;
    CURVES.iter().find_map(|curve| {
        let algorithm = AlgorithmIdentifierRef { oid: sec1::ALGORITHM_OID, parameters: Some(curve.into()) };
        KeyPair::try_from(PrivateKeyInfo::new(algorithm, der.as_bytes()).to_der().ok()?).ok()
    })
}

fn key_pair(pem: &str) -> Result<KeyPair> {
    if let Some(pair) = sec1_key_pair(pem.trim()) {
        return Ok(pair);
    }
    let pair = match RsaPrivateKey::from_pkcs1_pem(pem.trim()) {
        Ok(key) => KeyPair::from_pem(&key.to_pkcs8_pem(LineEnding::LF).map_err(foreign)?),
        Err(_) => KeyPair::from_pem(pem),
    };
    pair.or_else(|_| fail("the private key must be PEM text: PKCS #8, PKCS #1 or SEC 1"))
}

fn names(list: &Value) -> Result<Vec<String>> {
    if list.is_nil() {
        return Ok(Vec::new());
    }
    list.as_list()?.items.iter().map(|name| name.str().map(str::to_owned)).collect()
}

/// The arguments are the name; addresses and host names, unless it is an authority; days; the issuer; the key.
fn issue(engine: &mut Engine<'_>, function: &str, a: &[Value], role: Role, has_key: bool) -> Result<Value> {
    let days = a[if role == Role::Authority { 1 } else { 3 }].as_int()?;
    let life = (days.max(0) as u64).saturating_mul(DAY);
    engine.count_slow_call()?;
    let (parts, taint) = engine.generate(function, a, Some(life).filter(|life| *life > 0), |engine| {
        let params = parameters(engine, a, role, life)?;
        let key = if has_key { a[a.len() - 1].str()?.to_owned() } else { rsa_key::<{ U1024::LIMBS }>(engine.host)? };
        let cert = if role == Role::Signed {
            let (cert, signer) = (a[4].member("Cert", &[])?, a[4].member("Key", &[])?);
            let issuer = Issuer::from_ca_cert_pem(cert.str()?, key_pair(signer.str()?)?).map_err(foreign)?;
            params.signed_by(&key_pair(&key)?, &issuer)
        } else {
            params.self_signed(&key_pair(&key)?)
        };
        Ok(vec![cert.map_err(foreign)?.pem(), key])
    })?;
    let [cert, key] = &parts[..] else {
        return fail("the release's record of this certificate is damaged; use --regenerate");
    };
    engine.sources.secrets().note(key);
    Ok(Value { taint, ..certificate(cert, key) })
}

fn parameters(engine: &Engine<'_>, a: &[Value], role: Role, life: u64) -> Result<CertificateParams> {
    let mut params = CertificateParams::default();
    let (epoch, now) = (rcgen::date_time_ymd(1970, 1, 1), engine.seconds_now().min(LAST_SECOND));
    params.not_before = epoch + Duration::from_secs(now);
    params.not_after = epoch + Duration::from_secs(now.saturating_add(life).min(LAST_SECOND));
    params.serial_number = Some(SerialNumber::from_slice(&random::<16>(engine.host)));
    params.distinguished_name = DistinguishedName::new();
    params.distinguished_name.push(DnType::CommonName, a[0].str()?);
    params.key_usages = vec![KeyUsagePurpose::DigitalSignature, KeyUsagePurpose::KeyEncipherment];
    params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth, ExtendedKeyUsagePurpose::ClientAuth];
    params.use_authority_key_identifier_extension = role == Role::Signed;
    if role == Role::Authority {
        params.key_usages.push(KeyUsagePurpose::KeyCertSign);
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        return Ok(params);
    }
    params.is_ca = IsCa::ExplicitNoCa;
    for name in names(&a[2])? {
        params.subject_alt_names.push(SanType::DnsName(name.try_into().map_err(foreign)?));
    }
    for address in names(&a[1])? {
        params.subject_alt_names.push(SanType::IpAddress(address.parse::<std::net::IpAddr>().map_err(foreign)?));
    }
    Ok(params)
}
