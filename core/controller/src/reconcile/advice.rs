//! Words a failure for someone who has a resource to edit, and no command line.

use pkg_document::Remedy;
use pkg_report::Error;

use crate::key::Kind;

/// What to do with a Release.
fn for_release(remedy: Remedy) -> Option<&'static str> {
    Some(match remedy {
        Remedy::Adopt => "set `allow.adopt` to make it part of this release",
        Remedy::AdoptFrom => "an object has one owner: rename it here, or remove it from that release first",
        Remedy::Recreate => "set `allow.recreate` to delete it and create it anew",
        Remedy::DeleteData => "set `allow.deleteData` if what it holds may go",
        Remedy::RecreateWithData => "it may hold data; set `allow.recreate` and `allow.deleteData` if that may go",
        Remedy::DowngradeCrds => "to write it all the same, apply the CRD yourself",
        Remedy::Regenerate => "or delete the Secret and the claims, if their data is not needed",
        Remedy::CreateNamespace => "create the namespace, or add it to the package",
        Remedy::RaiseTimeout => "`timeout` sets how long the controller waits; it tries again by itself",
        Remedy::Login => "check the package's name, and name a Secret with a login in `credentialsFrom`",
    })
}

/// What to do with one of Carvel's resources, which have no `allow` and no `timeout`.
fn for_carvel(remedy: Remedy) -> Option<&'static str> {
    match remedy {
        Remedy::Login => Some("check the image's name, and name a Secret with a login in the fetch step's `secretRef`"),
        Remedy::CreateNamespace => Some("create the namespace"),
        Remedy::DowngradeCrds | Remedy::Regenerate => for_release(remedy),
        _ => None,
    }
}

pub(super) fn worded(error: &Error, kind: Kind) -> String {
    let word = if kind == Kind::Release { for_release } else { for_carvel };
    let reports: Vec<String> = error.reports().iter().map(|report| report.reworded(word).to_string()).collect();
    reports.join("\n").trim_start_matches("error: ").trim_end().to_owned()
}
