//! `pkg` as a binary of this package, so that Cargo builds it afresh for the tests.

fn main() -> std::process::ExitCode {
    pkg_cli::main()
}
