//! Links the program so that it starts quickly, on the targets where that is known to work.

use std::env;
use std::path::Path;
use std::process::Command;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let setting = |name: &str| env::var(format!("CARGO_CFG_TARGET_{name}")).unwrap_or_default();
    let is_known =
        setting("OS") == "linux" && setting("ENV") == "gnu" && matches!(&*setting("ARCH"), "x86_64" | "aarch64");
    // A static link has start-up code of its own, which must match how it is relocated.
    if !is_known || setting("FEATURE").split(',').any(|feature| feature == "crt-static") {
        return;
    }
    // At a random address, the loader would patch some 60,000 pointers at each start, which takes longer than a small
    // render. The stack, the heap and the system's libraries still get random addresses.
    println!("cargo::rustc-link-arg-bins=-no-pie");
    if has_static_unwinder() {
        // One shared library fewer to load.
        println!("cargo::rustc-link-arg-bins=-Wl,--push-state,--whole-archive,-l:libgcc_eh.a,--pop-state");
    }
}

/// Whether the program is linked by this machine's `cc`, and that has GCC's unwinder as an archive.
fn has_static_unwinder() -> bool {
    let is_usual = env::var("HOST") == env::var("TARGET")
        && env::var_os("RUSTC_LINKER").is_none()
        && !env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().contains("link");
    let found = || Command::new("cc").arg("-print-file-name=libgcc_eh.a").output();
    is_usual && found().is_ok_and(|found| Path::new(String::from_utf8_lossy(&found.stdout).trim()).is_absolute())
}
