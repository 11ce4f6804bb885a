//! Starts a new package.

use std::path::Path;

use pkg_document::FileSet;
use pkg_plan::ReleaseId;
use pkg_report::Result;

use crate::schema::MANIFEST_SCHEMA;

const STARTER: [(&str, &str); 5] = [
    ("package.yaml", include_str!("starter/package.yaml")),
    (".package.schema.json", MANIFEST_SCHEMA),
    ("values.yaml", include_str!("starter/values.yaml")),
    ("values.schema.json", include_str!("starter/values.schema.json")),
    ("templates/app.yaml", include_str!("starter/app.yaml")),
];

pub fn init(directory: &Path) -> Result<String> {
    let absolute = std::path::absolute(directory).unwrap_or_default();
    let name = absolute.file_name().unwrap_or_default().to_string_lossy().into_owned();
    ReleaseId::new(&name, "default")
        .map_err(|error| error.note("the package, and by default its release, is named after its directory"))?;
    let mut files = FileSet::new("");
    STARTER.iter().for_each(|(path, text)| files.insert(*path, text.replace("PACKAGE-NAME", &name).into_bytes()));
    pkg_bundle::write_directory(directory, &files)?;
    Ok(name)
}
