//! Finds the programs that the sandbox and the tests run, and installs the missing ones under `target/tools`.

use std::fs::{self, File};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use crate::Result;

pub(crate) const REGISTRY: &str = "docker-registry";

/// Each program and its package: Debian's for the registry, conda-forge's for the rest.
const PROGRAMS: [(&str, &str); 18] = [
    ("etcd", "etcd"),
    ("kube-apiserver", "kubernetes-server"),
    ("kube-controller-manager", "kubernetes-server"),
    ("kube-scheduler", "kubernetes-server"),
    ("kubectl", "kubernetes-client"),
    ("helm", "kubernetes-helm"),
    ("helmfile", "helmfile"),
    ("kustomize", "kustomize"),
    ("oras", "oras"),
    ("skopeo", "skopeo"),
    ("cosign", "cosign"),
    ("gpg", "gnupg"),
    ("sops", "go-sops"),
    ("age-keygen", "age"),
    ("bwrap", "bubblewrap"),
    ("sshd", "openssh"),
    ("ssh-keygen", "openssh"),
    (REGISTRY, REGISTRY),
];

/// The path of one of the programs above.
pub fn find(program: &str) -> Result<PathBuf> {
    // CNCF's own releases call the registry `registry`.
    if let Some(path) = on_path(program).or_else(|| on_path("registry").filter(|_| program == REGISTRY)) {
        return Ok(path);
    }
    let (_, package) =
        PROGRAMS.iter().find(|(name, _)| *name == program).ok_or(format!("unknown program {program}"))?;
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).with_file_name("target").join("tools");
    fs::create_dir_all(&root)?;
    let lock = File::create(root.join("lock"))?;
    lock.lock()?;
    let prefix = root.join(package);
    let (path, marker) =
        (prefix.join(if program == REGISTRY { "usr/bin" } else { "bin" }).join(program), prefix.join("installed"));
    if !(marker.exists() && path.exists()) {
        let supplier = if program == REGISTRY { "Debian" } else { "conda-forge" };
        install(package, &prefix).map_err(|error| {
            format!("{program} is not on PATH, and cannot be installed: {error}\nhint: install {supplier}'s package {package}")
        })?;
        File::create(marker)?;
    }
    Ok(path)
}

/// The directories that hold all the programs.
pub fn directories() -> Result<Vec<PathBuf>> {
    let mut directories = Vec::new();
    for (program, _) in PROGRAMS {
        let mut directory = find(program)?;
        directory.pop();
        if !directories.contains(&directory) {
            directories.push(directory);
        }
    }
    Ok(directories)
}

pub(crate) fn on_path(program: &str) -> Option<PathBuf> {
    let runs =
        |path: &PathBuf| path.metadata().is_ok_and(|file| file.is_file() && file.permissions().mode() & 0o111 != 0);
    env::split_paths(&env::var_os("PATH")?).map(|directory| directory.join(program)).find(runs)
}

fn install(package: &str, prefix: &Path) -> Result<()> {
    eprintln!("sandbox: installing {package} in {}", prefix.display());
    if prefix.exists() {
        fs::remove_dir_all(prefix)?;
    }
    if package == REGISTRY {
        return unpack_debian(package, prefix);
    }
    let conda = ["micromamba", "mamba", "conda"].into_iter().find_map(on_path);
    let mut command = Command::new(conda.ok_or("none of micromamba, mamba and conda is on PATH")?);
    command.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
    run(command.arg(prefix).arg(package))
}

/// Needs no root: apt keeps its lists in a scratch directory.
fn unpack_debian(package: &str, prefix: &Path) -> Result<()> {
    let scratch = tempfile::tempdir()?;
    fs::create_dir_all(scratch.path().join("lists/partial"))?;
    let apt = |arguments: &[&str]| {
        let places = [("Dir::State::Lists", "lists"), ("Dir::Cache", "")];
        let options = places.map(|(option, name)| format!("-o{option}={}", scratch.path().join(name).display()));
        run(Command::new("apt-get").arg("-qq").args(options).args(arguments).current_dir(&scratch))
    };
    // One broken source fails the update, though the others may have the package.
    let updated = apt(&["update"]);
    apt(&["download", package]).map_err(|error| updated.err().unwrap_or(error))?;
    let mut paths = fs::read_dir(&scratch)?.flatten().map(|entry| entry.path());
    let archive = paths.find(|path| path.extension().is_some_and(|extension| extension == "deb"));
    run(Command::new("dpkg").arg("-x").arg(archive.ok_or("apt-get downloaded nothing")?).arg(prefix))
}

fn run(command: &mut Command) -> Result<()> {
    let name = command.get_program().display().to_string();
    let status =
        command.stdin(Stdio::null()).stdout(io::stderr()).status().map_err(|error| format!("{name}: {error}"))?;
    if status.success() { Ok(()) } else { Err(format!("{name} ended with {status}").into()) }
}
