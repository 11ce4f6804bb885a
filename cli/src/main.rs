//! The `pkg` binary.

// Rendering allocates many small nodes, which most systems' allocators are slow at. glibc's stays: it grows a large
// block in place, and with mimalloc some runaway input exceeds the cap of `docs/reference/limits.md` before it meets a limit.
// Huge pages are off, because they add a third or more to a large chart's peak memory.
#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pkg_cli::main()
}
