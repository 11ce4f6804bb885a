//! Logs in to a registry and out of it. Only Docker's config is ever written.

use std::path::Path;

use async_recursion::async_recursion as boxed;
use pkg_document::Diagnostic;
use reqwest::Method;

use crate::credentials::Scope;
use crate::http::Request;
use crate::keychain::Keychain;
use crate::{Client, Login, Registry, Result};

impl Client {
    /// Checks a login against the registry and stores it as Docker does. If the registry has a prefix, the login is for
    /// that path alone. Returns the file or helper that has it.
    #[boxed]
    pub async fn login(&self, registry: &Registry, login: Login) -> Result<String> {
        let (host, scope) = scope_of(registry)?;
        self.with_deadline().check_and_store(host, &scope, login).await
    }

    /// As [`Client::login`], but for the whole host, unless that would replace another login. One user may have
    /// a token for each path.
    #[boxed]
    pub async fn login_for_source(&self, registry: &Registry, login: Login) -> Result<String> {
        let ((host, scope), client) = (scope_of(registry)?, self.with_deadline());
        let scope = match Keychain::open(&client, self.docker_config()?)?.get(&scope).await? {
            Some((known, other)) if !known.is_whole_host() || other != login => scope,
            _ => scope.whole_host(),
        };
        client.check_and_store(host, &scope, login).await
    }

    async fn check_and_store(&self, host: &str, scope: &Scope, login: Login) -> Result<String> {
        if login.username().is_some_and(|username| username.is_empty() || username.contains(':')) {
            return Err(Diagnostic::error("a user's name cannot be empty or hold a `:`"));
        }
        let keychain = Keychain::open(self, self.docker_config()?)?;
        let server = self.open_server(host, Some(login.clone())).await?;
        server.send(self, "", "", Request::new(Method::GET, server.base.clone())).await?.success()?;
        if server.authorization("").is_none() {
            self.warn(format!("{host} asked for no login, so this one is stored unchecked"));
        }
        self.forget_servers();
        keychain.store(scope, &login).await
    }

    /// Returns whether there was a login.
    #[boxed]
    pub async fn logout(&self, registry: &Registry) -> Result<bool> {
        let ((host, scope), client) = (scope_of(registry)?, self.with_deadline());
        self.forget_servers();
        let removed = Keychain::open(&client, self.docker_config()?)?.erase(&scope).await?;
        for path in &self.settings().other_auth_files {
            // A file that cannot be read gives no login either.
            if let Ok(keychain) = Keychain::open(&client, path)
                && let Ok(Some(_)) = keychain.get(&scope).await
            {
                let path = path.display();
                self.warn(format!("{path} has a login for {host} too; log out with the tool that stored it"));
            }
        }
        Ok(removed)
    }

    fn docker_config(&self) -> Result<&Path> {
        let no_home = || Diagnostic::error("there is no place to keep logins").hint("set HOME or DOCKER_CONFIG");
        self.settings().docker_config.as_deref().ok_or_else(no_home)
    }
}

fn scope_of(registry: &Registry) -> Result<(&str, Scope)> {
    match registry {
        // People paste the URL of the registry's API, which `Scope::parse` knows to mean the host.
        Registry::Server { host, prefix } => Ok((host, Scope::parse(&format!("{host}/{prefix}")))),
        Registry::Directory(_) => {
            Err(Diagnostic::error(format!("{registry} is a directory, which has no logins")).hint("name a host"))
        }
    }
}
