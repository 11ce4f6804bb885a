//! Words a failure for someone who has a resource to edit, and no command line.

use pkg_core::Error;

use crate::subject::Kind;

/// What a hint mentions, and what to do instead with a Release and with Carvel's resources.
const INSTEAD: [(&str, &str, Option<&str>); 9] = [
    ("`pkg login", LOGIN, Some(CARVEL_LOGIN)),
    ("`pkg repo add` a user", LOGIN, Some(CARVEL_LOGIN)),
    ("pass --adopt", "set `allow.adopt` to make it part of this release", None),
    ("--recreate and --delete-data", "set `allow.recreate` and `allow.deleteData` if what it holds may go", None),
    ("--recreate to", "set `allow.recreate` to delete it and create it anew", None),
    ("--delete-data", "set `allow.deleteData` if what it holds may go", None),
    ("--regenerate", "or delete the data, or the Secret, that the old password is no longer needed for", None),
    ("--timeout", "`timeout` sets how long the controller waits; it tries again by itself", None),
    ("--create-namespace", "create the namespace, or add it to the package", Some("create the namespace")),
];
const LOGIN: &str = "check the package's name, and name a Secret with a login in `credentialsFrom`";
const CARVEL_LOGIN: &str = "check the image's name, and name a Secret with a login in the fetch step's `secretRef`";

pub(super) fn worded(error: &Error, kind: Kind) -> String {
    let reword = |hint: &String| match INSTEAD.iter().find(|(mention, ..)| hint.contains(mention)) {
        Some((_, own, _)) if kind == Kind::Release => Some((*own).to_owned()),
        Some((.., carvel)) => carvel.map(str::to_owned),
        None => Some(hint.clone()),
    };
    let mut reports = error.reports().to_vec();
    for report in &mut reports {
        report.hints = report.hints.iter().filter_map(reword).collect();
    }
    let text = reports.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n");
    text.trim_start_matches("error: ").trim_end().to_owned()
}
