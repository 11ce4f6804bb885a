//! The `pkg` binary.

// Rendering allocates many small nodes, which the system's allocator is slow at. Huge pages are off, because zeroing
// them takes a fifth of a small render's time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pkg_cli::main()
}
