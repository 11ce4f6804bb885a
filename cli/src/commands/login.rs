//! Commands that store and forget the credentials for a registry.

use std::io::{IsTerminal, stdin};

use clap::Args;
use pkg_document::Diagnostic;
use serde_json::json;

use super::{Context, Result};

#[derive(Args)]
#[command(after_help = "Example:\n  echo \"$TOKEN\" | pkg login registry.example.com -u ci --password-stdin")]
pub(crate) struct Login {
    /// The registry's host[:port]; with /PATH after it, the login is for that path alone
    host: String,
    /// The user to log in as [default: ask]
    #[arg(short, long)]
    username: Option<String>,
    /// The password, where other users of this machine can see it; prefer --password-stdin
    #[arg(short, long, conflicts_with = "password_stdin")]
    password: Option<String>,
    /// Read the password from standard input
    #[arg(long, requires = "username")]
    password_stdin: bool,
}

/// A username and a password from flags, standard input or the terminal.
pub(super) fn credentials(
    context: &Context,
    username: Option<String>,
    password: Option<String>,
    from_stdin: bool,
) -> Result<(String, String)> {
    if (username.is_none() || password.is_none() && !from_stdin) && !stdin().is_terminal() {
        return Err(Diagnostic::error("there is no terminal to ask on")
            .hint("pass --username and --password-stdin")
            .into());
    }
    let username = username.unwrap_or_else(|| context.terminal.ask("Username: "));
    let password = match password {
        Some(password) => Ok(password),
        None if from_stdin => {
            std::io::read_to_string(stdin()).map(|text| text.trim_end_matches(['\r', '\n']).to_owned())
        }
        None => rpassword::prompt_password("Password: "),
    };
    Ok((username, password.map_err(|error| Diagnostic::error(format!("cannot read the password: {error}")))?))
}

impl Login {
    pub(crate) async fn run(self, context: &Context<'_>) -> Result {
        let (username, password) = credentials(context, self.username, self.password, self.password_stdin)?;
        let store = context.pkg.login(&self.host, &username, &password).await?;
        context.terminal.result(&json!({"registry": self.host, "store": store}), || {
            format!("Logged in to {}; stored in {store}\n", self.host)
        })
    }
}

#[derive(Args)]
pub(crate) struct Logout {
    /// The registry's host[:port], with the path if the login has one
    host: String,
}

impl Logout {
    pub(crate) async fn run(self, Context { pkg, terminal, .. }: &Context<'_>) -> Result {
        let removed = pkg.logout(&self.host).await?;
        let said = if removed { "Logged out of" } else { "There was no login for" };
        terminal.result(&json!({"registry": self.host, "removed": removed}), || format!("{said} {}\n", self.host))
    }
}
