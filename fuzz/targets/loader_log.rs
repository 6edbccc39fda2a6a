#![no_main]
libfuzzer_sys::fuzz_target!(|bytes: &[u8]| cudald::fuzz::loader_log(bytes));
