//! The fuzz targets, one for each kind of text that Dynamis parses itself. `FUZZ_TARGET` chooses one.
//!
//! `scripts/fuzz` builds this with libFuzzer, and runs it in a scratch folder that holds the sample program. An
//! ordinary build reads one input from standard input, for a debugger.

#![cfg_attr(feature = "libfuzzer", no_main)]

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use dynamis_analyzer::{Options, analyze, fuzzing};
use dynamis_files::decode;
use dynamis_forecast::{Forecast, parse_answer};
use dynamis_handover::{SampleProfile, Scaling};
use dynamis_measure::{Format, read_measured};
use dynamis_model::{Metric, Program};

static TARGET: LazyLock<fn(&[u8])> = LazyLock::new(|| match env::var("FUZZ_TARGET").as_deref() {
    Ok("forecast") => forecast,
    Ok("replies") => replies,
    Ok("ir") => ir,
    Ok("preprocessor") => preprocessor,
    Ok("profiles") => profiles,
    _ => panic!("set FUZZ_TARGET to forecast, replies, ir, preprocessor or profiles"),
});

static SAMPLE: LazyLock<Program> = LazyLock::new(|| {
    let options = Options { paths: vec!["sample.cpp".into()], no_build: true, no_cache: true, ..Options::default() };
    analyze(&options).expect("the sample program is in the current folder").program
});

fn forecast(bytes: &[u8]) {
    let Ok(forecast) = Forecast::parse(&decode(bytes)) else { return };
    forecast.match_to(&SAMPLE);
    forecast.staleness(&SAMPLE);
    forecast.to_string();
}

fn replies(bytes: &[u8]) {
    let claims = parse_answer(&decode(bytes)).match_to(&SAMPLE).claims;
    Forecast::parse(&Forecast::from_claims(&SAMPLE, &claims).to_string()).expect("what a reply claims can be stored");
}

fn ir(bytes: &[u8]) {
    fuzzing::read_ir(&decode(bytes));
}

/// What follows a form feed is a header that the unit can include.
fn preprocessor(bytes: &[u8]) {
    let mut parts = bytes.splitn(2, |&byte| byte == b'\x0c');
    let [unit, _] = ["unit.cpp", "header.h"].map(|name| saved(name, parts.next().unwrap_or_default()));
    fuzzing::read_declarations(&unit);
}

fn profiles(bytes: &[u8]) {
    let path = saved("profile", bytes);
    let binary = matches!(Format::of(&path), Ok(Format::Gmon)).then_some(Path::new("sample"));
    let Ok(read) = read_measured(&[path], binary) else { return };
    read.contents.profile.ranking(Metric::Time);
    SampleProfile::new(&read.contents.profile, &Scaling::of_program(&read.contents.profile, false)).to_llvm_binary();
}

fn saved(name: &str, bytes: &[u8]) -> PathBuf {
    // Many file systems flush a file that is overwritten.
    _ = fs::remove_file(name);
    fs::write(name, bytes).and_then(|()| std::path::absolute(name)).expect("the current folder is writable")
}

/// A panic cannot leave this function, so it aborts, and libFuzzer keeps the input.
///
/// # Safety
///
/// `start` points at `length` bytes.
#[unsafe(export_name = "LLVMFuzzerTestOneInput")]
pub unsafe extern "C" fn test_one_input(start: *const u8, length: usize) -> i32 {
    TARGET(unsafe { std::slice::from_raw_parts(start, length) });
    0
}

#[cfg(not(feature = "libfuzzer"))]
fn main() -> std::io::Result<()> {
    fs::read("/dev/stdin").map(|bytes| TARGET(&bytes))
}
