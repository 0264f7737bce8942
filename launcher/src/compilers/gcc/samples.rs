//! Handing GCC a sample profile, where it cannot be given counters.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use dynamis_handover::{AutoFdoVersion, SampleProfile};

use super::driver;
use crate::call::Call;
use crate::compilers::{Handover, PROFILE_DESCRIPTOR, Request, words};
use crate::process;
use crate::store::{Store, digest};

pub fn hand_over(call: &Call, request: &Request, store: &Store) -> Result<Handover> {
    let profile = store.keep(&request.samples.to_autofdo(version(call.compiler(), store)?), "afdo")?;
    // GCC writes its flags into the debug information, which must not depend on where the cache is.
    let by_descriptor = !call.runs_elsewhere();
    let named = if by_descriptor { format!("/dev/fd/{PROFILE_DESCRIPTOR}").into() } else { profile.clone() };
    // Under link-time optimisation, the compile stops before that pass.
    let has_dump = !request.choices.link_time_optimisation;
    Ok(Handover {
        flags: flags(request, &named),
        read_back_flags: Vec::from_iter(has_dump.then(|| driver::dump_flag("whole-program"))),
        open_profile: by_descriptor.then_some(profile),
    })
}

pub fn flags(request: &Request, profile: &Path) -> Vec<String> {
    let mut flags = vec![format!("-fauto-profile={}", profile.display())];
    // The profile would turn these on, and they add half again to the code for no fewer instructions.
    flags.extend(words("-fno-unroll-loops -fno-peel-loops -fno-tracer"));
    flags.push(driver::section_flag(request));
    flags
}

/// Each GCC reads one version, and is asked once.
fn version(compiler: &Path, store: &Store) -> Result<AutoFdoVersion> {
    let is_read = |&version: &AutoFdoVersion| {
        let Ok(profile) = store.keep(&SampleProfile::default().to_autofdo(version), "afdo") else { return false };
        let mut gcc = process::command(compiler);
        gcc.arg(format!("-fauto-profile={}", profile.display())).args(words("-O2 -S -x c /dev/null -o -"));
        gcc.output().is_ok_and(|output| output.status.success())
    };
    let key = format!("compilers/{}", digest(crate::compilers::identity(compiler)));
    let probed = || AutoFdoVersion::ALL.into_iter().find(is_read).inspect(|version| store.put(&key, version));
    let version = store.get(&key).or_else(probed);
    version.with_context(|| format!("{} reads none of the AutoFDO versions 1 to 3", compiler.display()))
}

/// GCC does not say which samples it used, so a function whose entry got a count is credited with all.
pub fn read_back(printed: &str, samples: &SampleProfile) -> BTreeMap<String, u64> {
    let (mut applied, mut symbol) = (BTreeMap::new(), "");
    for line in printed.lines() {
        if !line.starts_with(' ') {
            symbol = line.split(['/', '.']).next().unwrap_or_default();
        } else if line.contains("Function flags: count:") && line.contains("(auto FDO)") && !line.contains("count:0 ") {
            applied.extend(samples.0.get(symbol).map(|function| (symbol.into(), function.total())));
        }
    }
    applied
}
