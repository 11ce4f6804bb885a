//! The `pkg` binary.

// Rendering allocates many small nodes, which the system's allocator is slow at.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pkg_cli::main()
}
