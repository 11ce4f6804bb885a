//! Finds the faults in a package that no values can mend, without running any of it.

use pkg_document::{Diagnostic, Sources};

use crate::package::is_incidental;
use crate::source::{helm, ytt};
use crate::values::{Layered, ValuesSchema};
use crate::{Inputs, Kind, Package};

/// Parses a package's templates, overlays, values and schema. Kustomizations and KCL modules are passed over.
pub fn check_syntax(sources: &Sources, package: &Package) -> Result<(), Diagnostic> {
    let is_ours = package.kind() == Kind::Package;
    for member in package.members() {
        check_member(sources, member.package, is_ours)?;
    }
    Ok(())
}

fn check_member(sources: &Sources, package: &Package, strict: bool) -> Result<(), Diagnostic> {
    for files in package.own_parts() {
        match Kind::of(&files) {
            Kind::Ytt => ytt::check_syntax(sources, &files, strict)?,
            Kind::Helm => helm::check_syntax(sources, &files)?,
            Kind::Kustomize | Kind::Kcl | Kind::Package => {}
        }
    }
    if package.kind() != Kind::Package {
        return Ok(());
    }
    ValuesSchema::read(sources, package.files())?;
    let profiles = package.profiles().iter().map(|name| package.profile(name)).collect::<Result<Vec<_>, _>>()?;
    for profile in [None].into_iter().chain(profiles.iter().map(Some)) {
        Layered::new(sources, package, profile, &Inputs::default())?;
        let mut overlays = profile.unwrap_or(package.files()).subdirectory("overlays");
        overlays.retain(|path| !is_incidental(path));
        ytt::check_syntax(sources, &overlays, true)?;
    }
    Ok(())
}
