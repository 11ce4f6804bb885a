#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    pkg_fuzz_checks::run(pkg_fuzz_checks::openpgp, input);
});
