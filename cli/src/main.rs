//! The `pkg` binary.

// Rendering allocates many small nodes, which system allocators are slow at. Huge pages are off, because they add a
// third or more to a large chart's peak memory.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    pkg_cli::main()
}
