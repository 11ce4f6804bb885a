//! Which servers' certificates are trusted, and which certificate the client shows.

use std::path::PathBuf;

use pkg_document::FileSet;
use pkg_net::{Identity, Trust};
use rustls::ClientConfig;
use rustls::pki_types::CertificateDer;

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

impl ClientCertificate {
    /// Without a file of its own, the key is in the certificate's.
    pub fn of(cert_file: Option<PathBuf>, key_file: Option<PathBuf>) -> Option<Self> {
        cert_file.map(|cert_file| Self { key_file: key_file.unwrap_or(cert_file.clone()), cert_file })
    }
}

impl TlsFiles {
    pub(crate) fn authorities(&self) -> Result<Vec<CertificateDer<'static>>> {
        let read = |path: &PathBuf| pkg_net::parse_authorities(&path.display().to_string(), &FileSet::read_file(path)?);
        Ok(self.ca_files.iter().map(read).collect::<Result<Vec<_>>>()?.concat())
    }

    pub(crate) fn client_config(&self) -> Result<ClientConfig> {
        let identity = self.client_certificate.as_ref().map(ClientCertificate::read).transpose()?;
        pkg_net::client_config(Trust::SystemAnd(self.authorities()?), identity)
    }
}

impl ClientCertificate {
    fn read(&self) -> Result<Identity> {
        let (certificate, key) = (FileSet::read_file(&self.cert_file)?, FileSet::read_file(&self.key_file)?);
        Identity::parse(
            (&self.cert_file.display().to_string(), &certificate),
            (&self.key_file.display().to_string(), &key),
        )
    }
}
