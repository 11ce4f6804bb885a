//! The `pkg` binary.

// Rendering allocates many small nodes, which the system's allocator is slow at. Huge pages are off, because they add
// a third to a large chart's peak memory and save no time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pkg_cli::main()
}
