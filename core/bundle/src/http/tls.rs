//! Which servers' certificates are trusted, and which certificate the client shows.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use pkg_document::{Diagnostic, FileSet};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use x509_parser::parse_x509_certificate;

use crate::Result;

/// The files that TLS is set up from.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct TlsFiles {
    /// PEM files of authorities to trust beside the system's. A server's own certificate may be among them.
    pub ca_files: Vec<PathBuf>,
    pub client_certificate: Option<ClientCertificate>,
}

/// PEM files, which may be the same one.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClientCertificate {
    pub cert_file: PathBuf,
    pub key_file: PathBuf,
}

impl TlsFiles {
    pub(crate) fn authorities(&self) -> Result<Vec<CertificateDer<'static>>> {
        let mut authorities = Vec::new();
        for path in &self.ca_files {
            for certificate in read_certificates(path)? {
                RootCertStore::empty().add(certificate.clone()).map_err(|error| {
                    Diagnostic::error(format!("{} holds an invalid certificate: {error}", path.display()))
                })?;
                authorities.push(certificate);
            }
        }
        Ok(authorities)
    }

    pub(super) fn client_config(&self) -> Result<ClientConfig> {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is our one TLS stack")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let verifier = Verifier { provider: provider.clone(), given: self.authorities()?, chains: OnceLock::new() };
        let builder = ClientConfig::builder_with_provider(provider.clone())
            .with_safe_default_protocol_versions()
            .map_err(|error| Diagnostic::error(format!("cannot set up TLS: {error}")))?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        Ok(match &self.client_certificate {
            Some(files) => builder.with_client_cert_resolver(Arc::new(SingleCertAndKey::from(files.read(&provider)?))),
            None => builder.with_no_client_auth(),
        })
    }
}

impl ClientCertificate {
    /// The pair is compared here, because rustls would refuse a certificate of version 1, which older OpenSSL writes
    /// by default and which Go sends.
    fn read(&self, provider: &CryptoProvider) -> Result<CertifiedKey> {
        let (cert_file, key_file) = (self.cert_file.display(), self.key_file.display());
        let chain = read_certificates(&self.cert_file)?;
        let key = PrivateKeyDer::from_pem_slice(&read_pem(&self.key_file)?).ok();
        let key = key.and_then(|key| provider.key_provider.load_private_key(key).ok()).ok_or_else(|| {
            Diagnostic::error(format!("{key_file} holds no private key that can be used"))
                .hint("give an unencrypted PEM key: RSA of 2048 to 4096 bits, ECDSA on P-256 or P-384, or Ed25519")
        })?;
        let (_, certificate) = parse_x509_certificate(&chain[0])
            .map_err(|error| Diagnostic::error(format!("{cert_file} holds an invalid certificate: {error}")))?;
        if key.public_key().is_some_and(|public| *public != *certificate.public_key().raw) {
            return Err(Diagnostic::error(format!("{key_file} is not the key of the certificate in {cert_file}")));
        }
        Ok(CertifiedKey::new(chain, key))
    }
}

fn read_pem(path: &Path) -> Result<Vec<u8>> {
    let content = FileSet::read_file(path)?;
    Ok(content.strip_prefix(crate::BOM).unwrap_or(&content).to_vec())
}

/// The result is never empty.
fn read_certificates(path: &Path) -> Result<Vec<CertificateDer<'static>>> {
    match CertificateDer::pem_slice_iter(&read_pem(path)?).collect::<std::result::Result<Vec<_>, _>>() {
        Ok(certificates) if !certificates.is_empty() => Ok(certificates),
        _ => Err(Diagnostic::error(format!("{} holds no PEM certificate", path.display()))),
    }
}

pub(crate) fn system_authorities() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}

type Verdict<T> = std::result::Result<T, rustls::Error>;

/// Verifies as Go does: a certificate is good if an authority signed it, or if it is itself among the trusted ones.
/// rustls alone refuses the second kind when it is marked as an authority, as `openssl req -x509` marks it.
#[derive(Debug)]
struct Verifier {
    provider: Arc<CryptoProvider>,
    given: Vec<CertificateDer<'static>>,
    /// The system's authorities are read at the first handshake. It is empty if there are none, and none were given.
    chains: OnceLock<Option<rustls_platform_verifier::Verifier>>,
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
        let chains = self.chains.get_or_init(|| {
            rustls_platform_verifier::Verifier::new_with_extra_roots(self.given.clone(), self.provider.clone()).ok()
        });
        let verdict = match chains {
            Some(chains) => chains.verify_server_cert(certificate, intermediates, name, ocsp, now),
            None => Err(CertificateError::UnknownIssuer.into()),
        };
        if verdict.is_err() && (self.given.contains(certificate) || system_authorities().contains(certificate)) {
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
