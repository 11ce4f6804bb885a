//! CNCF's `distribution` registry on a free loopback port.

use std::net::TcpStream;
use std::path::PathBuf;

use serde_json::json;

use crate::process::{Process, Scratch, free_port};
use crate::tls::Certificates;
use crate::{Result, tools};

/// [`Registry::PASSWORD`] under bcrypt, the only hash that the registry takes.
const PASSWORD_HASH: &str = "$2y$04$Hdemg4YYgXcMUUUKiceuIORz6Wqry2Pj.kMXJGH.STdo/x9dCu5Su";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Plain HTTP, no login.
    Open,
    /// Plain HTTP, with [`Registry::USER`] and [`Registry::PASSWORD`].
    Password,
    /// HTTPS under the authority in [`Registry::ca_file`], no login.
    Tls,
}

/// It starts empty, and stops when dropped.
pub struct Registry {
    _process: Process,
    host: String,
    scratch: Scratch,
}

impl Registry {
    pub const USER: &str = "tester";
    pub const PASSWORD: &str = "sandbox-password";

    pub fn start(access: Access) -> Result<Self> {
        let (scratch, host) = (Scratch::new()?, format!("127.0.0.1:{}", free_port()?));
        let storage =
            json!({"filesystem": {"rootdirectory": scratch.path.join("storage")}, "delete": {"enabled": true}});
        let mut config = json!({"version": "0.1", "storage": storage, "http": {"addr": host}});
        match access {
            Access::Open => {}
            Access::Password => {
                let path = scratch.write("htpasswd", format!("{}:{PASSWORD_HASH}\n", Self::USER))?;
                config["auth"] = json!({"htpasswd": {"realm": "sandbox", "path": path}});
            }
            Access::Tls => {
                Certificates::create(&scratch)?;
                config["http"]["tls"] = json!({"certificate": "server.crt", "key": "server.key"});
            }
        }
        scratch.write("config.yaml", format!("{config:#}"))?;
        let mut process = scratch.spawn(tools::REGISTRY, &["serve".into(), "config.yaml".into()])?;
        process.until(|| TcpStream::connect(&host).is_ok())?;
        Ok(Self { _process: process, host, scratch })
    }

    /// `127.0.0.1:PORT`
    pub fn host(&self) -> &str {
        &self.host
    }

    pub fn ca_file(&self) -> PathBuf {
        self.scratch.path.join("ca.crt")
    }
}
