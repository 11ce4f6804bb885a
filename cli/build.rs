//! Has the linker pack the binary's relocations, which then take a thirtieth of the space. The loader reads them at each start.

use std::env;
use std::process::Command;

/// The first glibc that can load them.
const OLDEST_GLIBC: [u32; 2] = [2, 36];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if env::var("HOST") == env::var("TARGET") && glibc_version().is_some_and(|version| version[..] >= OLDEST_GLIBC[..])
    {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

/// `None` if this machine has another C library.
fn glibc_version() -> Option<Vec<u32>> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let text = String::from_utf8(output.stdout).ok()?;
    text.trim().strip_prefix("glibc ")?.split('.').map(|number| number.parse().ok()).collect()
}
