//! A private certificate authority, a certificate for loopback, and clients that trust them.

use std::sync::Arc;

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::TlsAcceptor;

use crate::Result;
use crate::process::Scratch;

/// In PEM.
pub(crate) struct Certificates {
    pub(crate) authority: String,
    certificate: String,
    key: String,
}

impl Certificates {
    /// Makes them, and writes `ca.crt`, `server.crt` and `server.key`.
    pub(crate) fn create(directory: &Scratch) -> Result<Self> {
        let mut authority = CertificateParams::default();
        authority.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        authority.distinguished_name.push(DnType::CommonName, "pkg sandbox authority");
        let authority = CertifiedIssuer::self_signed(authority, KeyPair::generate()?)?;
        let key = KeyPair::generate()?;
        let certificate =
            CertificateParams::new(["127.0.0.1".into(), "localhost".into()])?.signed_by(&key, &authority)?;
        let made = Self { authority: authority.pem(), certificate: certificate.pem(), key: key.serialize_pem() };
        for (name, content) in
            [("ca.crt", &made.authority), ("server.crt", &made.certificate), ("server.key", &made.key)]
        {
            directory.write(name, content)?;
        }
        Ok(made)
    }

    pub(crate) fn acceptor(&self) -> Result<TlsAcceptor> {
        let chain = vec![CertificateDer::from_pem_slice(self.certificate.as_bytes())?];
        let config =
            rustls::ServerConfig::builder_with_provider(Arc::new(provider())).with_safe_default_protocol_versions()?;
        let config = config
            .with_no_client_auth()
            .with_single_cert(chain, PrivateKeyDer::from_pem_slice(self.key.as_bytes())?)?;
        Ok(Arc::new(config).into())
    }
}

/// A client that trusts `authority` alone, if there is one, and uses no proxy.
pub(crate) fn client(authority: &str) -> Result<reqwest::Client> {
    // This fails only if the process has chosen already.
    let _ = provider().install_default();
    let builder =
        reqwest::Client::builder().no_proxy().user_agent("sandbox").redirect(reqwest::redirect::Policy::none());
    Ok(builder.tls_certs_only(reqwest::Certificate::from_pem_bundle(authority.as_bytes())?).build()?)
}

#[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is our one TLS stack")]
fn provider() -> CryptoProvider {
    rustls::crypto::ring::default_provider()
}

pub(crate) fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    provider().secure_random.fill(&mut bytes).expect("the system gives no random bytes");
    bytes
}

pub(crate) fn random_hex<const N: usize>() -> String {
    random::<N>().iter().map(|byte| format!("{byte:02x}")).collect()
}
