//! Servers on loopback that pass connections on: one that ends TLS, and proxies.

use std::io;
use std::sync::{Arc, Mutex};

use rcgen::{BasicConstraints, Certificate, CertificateParams, IsCa, KeyPair};
use rustls::client::danger::HandshakeSignatureValid;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{DigitallySignedStruct, DistinguishedName, SignatureScheme};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::runtime::Runtime;
use tokio_rustls::TlsAcceptor;

/// Whatever a client asks for, its connection goes to the one upstream server.
pub(super) struct Relay {
    pub(super) port: u16,
    log: Log,
    _runtime: Runtime,
}

type Log = Arc<Mutex<Vec<String>>>;

impl Relay {
    /// `greet` deals with the start of a connection, and gives a line for the log.
    fn start<S, F>(upstream: String, greet: impl Fn(TcpStream) -> F + Send + 'static) -> Self
    where
        F: Future<Output = io::Result<(S, String)>> + Send + 'static,
        S: AsyncRead + AsyncWrite + Send + Unpin,
    {
        let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        let listener = runtime.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let (port, log) = (listener.local_addr().unwrap().port(), Log::default());
        let shared = log.clone();
        runtime.spawn(async move {
            while let Ok((stream, _)) = listener.accept().await {
                let (greeting, log, upstream) = (greet(stream), shared.clone(), upstream.clone());
                tokio::spawn(async move {
                    let (mut client, line) = greeting.await?;
                    log.lock().unwrap().push(line);
                    tokio::io::copy_bidirectional(&mut client, &mut TcpStream::connect(upstream).await?).await
                });
            }
        });
        Self { port, log, _runtime: runtime }
    }

    /// Logs the name that the client asked for, and its certificate in hex.
    pub(super) fn tls(upstream: String, (certificate, key): &(Certificate, KeyPair)) -> Self {
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but it is our one TLS stack")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = rustls::ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_client_cert_verifier(Arc::new(AnyClient))
            .with_single_cert(vec![certificate.der().clone()], PrivateKeyDer::try_from(key.serialize_der()).unwrap());
        let acceptor = TlsAcceptor::from(Arc::new(config.unwrap()));
        Self::start(upstream, move |stream| {
            let accepting = acceptor.accept(stream);
            async move {
                let stream = accepting.await?;
                let connection = stream.get_ref().1;
                let certificate = connection.peer_certificates().map(|chain| hex(&chain[0])).unwrap_or_default();
                let line = format!("{} {certificate}", connection.server_name().unwrap_or_default());
                Ok((stream, line))
            }
        })
    }

    /// Logs the head of each `CONNECT`.
    pub(super) fn http_proxy(upstream: String) -> Self {
        Self::start(upstream, |mut stream| async move {
            let mut head = String::new();
            while !head.ends_with("\r\n\r\n") {
                head.push(stream.read_u8().await?.into());
            }
            stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            Ok((stream, head))
        })
    }

    /// Logs the host that each client asks for by name.
    pub(super) fn socks_proxy(upstream: String) -> Self {
        async fn counted(stream: &mut TcpStream, skipped: usize) -> io::Result<Vec<u8>> {
            stream.read_exact(&mut vec![0; skipped]).await?;
            let mut bytes = vec![0; stream.read_u8().await?.into()];
            stream.read_exact(&mut bytes).await.map(|_| bytes)
        }
        Self::start(upstream, |mut stream| async move {
            let _methods = counted(&mut stream, 1).await?;
            stream.write_all(&[5, 0]).await?;
            let (host, port) = (counted(&mut stream, 4).await?, stream.read_u16().await?);
            stream.write_all(&[5, 0, 0, 1, 0, 0, 0, 0, 0, 0]).await?;
            Ok((stream, format!("{}:{port}", String::from_utf8_lossy(&host))))
        })
    }

    pub(super) fn host(&self) -> String {
        format!("127.0.0.1:{}", self.port)
    }

    /// The log since the last call.
    pub(super) fn take(&self) -> String {
        std::mem::take(&mut *self.log.lock().unwrap()).join("\n")
    }
}

pub(super) fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

/// A certificate as `openssl req -x509` makes it: it signs itself, and is marked as an authority.
pub(super) fn self_signed(name: &str) -> (Certificate, KeyPair) {
    let (mut parameters, key) = (CertificateParams::new([name.to_owned()]).unwrap(), KeyPair::generate().unwrap());
    parameters.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    (parameters.self_signed(&key).unwrap(), key)
}

/// The tests look at which certificate arrives, so the server takes any, or none.
#[derive(Debug)]
struct AnyClient;

type Verdict<T> = Result<T, rustls::Error>;

impl ClientCertVerifier for AnyClient {
    fn client_auth_mandatory(&self) -> bool {
        false
    }

    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(&self, _: &CertificateDer, _: &[CertificateDer], _: UnixTime) -> Verdict<ClientCertVerified> {
        Ok(ClientCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn verify_tls13_signature(
        &self,
        _: &[u8],
        _: &CertificateDer,
        _: &DigitallySignedStruct,
    ) -> Verdict<HandshakeSignatureValid> {
        Ok(HandshakeSignatureValid::assertion())
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        vec![SignatureScheme::ECDSA_NISTP256_SHA256, SignatureScheme::ECDSA_NISTP384_SHA384]
    }
}
