//! Which servers' certificates are trusted, and which certificate the client shows.

use std::sync::{Arc, OnceLock};

use pkg_document::Diagnostic;
use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_parser::parse_x509_certificate;

use crate::Result;

/// Whose certificates are accepted. A server's own certificate may be among the authorities.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Trust {
    /// The system's authorities, and these.
    SystemAnd(Vec<CertificateDer<'static>>),
    /// These alone, as for a cluster whose kubeconfig names its authority.
    Only(Vec<CertificateDer<'static>>),
    /// Any certificate at all.
    Anyone,
}

impl Trust {
    /// The same, and the system's authorities too.
    pub fn with_system(self) -> Self {
        if let Self::Only(given) = self { Self::SystemAnd(given) } else { self }
    }
}

/// A client's certificate with its key.
#[derive(Clone)]
pub struct Identity(Arc<CertifiedKey>);

impl PartialEq for Identity {
    fn eq(&self, other: &Self) -> bool {
        self.0.cert == other.0.cert
    }
}

impl Identity {
    /// Each argument is what messages call a PEM text, and the text.
    ///
    /// The pair is compared here, because rustls would refuse a certificate of version 1, which older OpenSSL writes
    /// by default and which Go sends.
    pub fn parse((cert_name, cert_pem): (&str, &[u8]), (key_name, key_pem): (&str, &[u8])) -> Result<Self> {
        let chain = parse_certificates(cert_name, cert_pem)?;
        let key = PrivateKeyDer::from_pem_slice(without_bom(key_pem)).ok();
        let key = key.and_then(|key| provider().key_provider.load_private_key(key).ok()).ok_or_else(|| {
            Diagnostic::error(format!("{key_name} holds no private key that can be used"))
                .hint("give an unencrypted PEM key: RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519")
        })?;
        let (_, certificate) = parse_x509_certificate(&chain[0])
            .map_err(|error| Diagnostic::error(format!("{cert_name} holds an invalid certificate: {error}")))?;
        if key.public_key().is_some_and(|public| *public != *certificate.public_key().raw) {
            return Err(Diagnostic::error(format!("{key_name} is not the key of the certificate in {cert_name}")));
        }
        Ok(Self(Arc::new(CertifiedKey::new(chain, key))))
    }
}

/// The certificates of a PEM text that messages call `name`. As in Go, one that is invalid is passed over, unless all are.
pub fn parse_authorities(name: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    let mut authorities = parse_certificates(name, pem)?;
    let check = |certificate: &CertificateDer<'_>| RootCertStore::empty().add(certificate.clone());
    let first = check(&authorities[0]);
    authorities.retain(|certificate| check(certificate).is_ok());
    match first {
        Err(error) if authorities.is_empty() => {
            Err(Diagnostic::error(format!("{name} holds an invalid certificate: {error}")))
        }
        _ => Ok(authorities),
    }
}

/// The result is never empty.
fn parse_certificates(name: &str, pem: &[u8]) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(without_bom(pem)).collect::<std::result::Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Diagnostic::error(format!("{name} holds no PEM certificate"))),
    }
}

fn without_bom(pem: &[u8]) -> &[u8] {
    pem.strip_prefix("\u{feff}".as_bytes()).unwrap_or(pem)
}

pub fn system_authorities() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is our one TLS stack")]
fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

pub fn client_config(trust: Trust, identity: Option<Identity>) -> Result<ClientConfig> {
    let provider = provider();
    let verifier = Verifier { provider: provider.clone(), trust, chains: OnceLock::new() };
    let builder = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(|error| Diagnostic::error(format!("cannot set up TLS: {error}")))?
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier));
    Ok(match identity {
        Some(Identity(key)) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(key))),
        None => builder.with_no_client_auth(),
    })
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

/// Verifies as Go does: a certificate is good if an authority signed it, or if it is itself among the trusted ones.
/// rustls alone refuses the second kind when it is marked as an authority, as `openssl req -x509` marks it.
#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    trust: Trust,
    /// The system's authorities are read at the first handshake. It is empty if there are none, and none were given.
    chains: OnceLock<Option<Arc<dyn ServerCertVerifier>>>,
}

impl Verifier {
    fn chain_verifier(
        &self,
        given: &[CertificateDer<'static>],
        with_system: bool,
    ) -> Option<Arc<dyn ServerCertVerifier>> {
        let provider = self.provider.clone();
        if with_system {
            return Some(Arc::new(
                rustls_platform_verifier::Verifier::new_with_extra_roots(given.to_vec(), provider).ok()?,
            ));
        }
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(given.to_vec());
        Some(WebPkiServerVerifier::builder_with_provider(Arc::new(roots), provider).build().ok()?)
    }
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Verdict<ServerCertVerified> {
        let (given, with_system) = match &self.trust {
            Trust::SystemAnd(given) => (given, true),
            Trust::Only(given) => (given, false),
            Trust::Anyone => return Ok(ServerCertVerified::assertion()),
        };
        let chains = self.chains.get_or_init(|| self.chain_verifier(given, with_system));
        let verdict = match chains {
            Some(chains) => chains.verify_server_cert(certificate, intermediates, name, ocsp, now),
            None => Err(CertificateError::UnknownIssuer.into()),
        };
        if verdict.is_err()
            && (given.contains(certificate) || with_system && system_authorities().contains(certificate))
        {
            return verify_alone(certificate, name, now);
        }
        verdict
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls12_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        verify_tls13_signature(message, certificate, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

/// A certificate that is trusted as it is must still be in date, be meant for a server, and name the host.
fn verify_alone(certificate: &CertificateDer<'_>, name: &ServerName<'_>, now: UnixTime) -> Verdict<ServerCertVerified> {
    let (_, parsed) = parse_x509_certificate(certificate).map_err(|_| CertificateError::BadEncoding)?;
    let now = i64::try_from(now.as_secs()).unwrap_or(i64::MAX);
    if now < parsed.validity().not_before.timestamp() {
        return Err(CertificateError::NotValidYet.into());
    }
    if now > parsed.validity().not_after.timestamp() {
        return Err(CertificateError::Expired.into());
    }
    let usage = parsed.extended_key_usage().map_err(|_| CertificateError::BadEncoding)?;
    if usage.is_some_and(|usage| !usage.value.server_auth && !usage.value.any) {
        return Err(CertificateError::InvalidPurpose.into());
    }
    rustls::client::verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
    Ok(ServerCertVerified::assertion())
}
