//! What only the whole program can tell, worked out when the forecast is written so that each unit can read it.

use std::collections::{BTreeMap, BTreeSet};

use dynamis_forecast::{
    Claims, ColdUnit, Frozen, FunctionIndex, StoredClaim, StoredKey, StoredTarget, WORTH_KEEPING, file_fingerprint,
    rounded, stored_path,
};
use dynamis_model::{FunctionId, FunctionProfile, Hotness, Origin, Profile, Program};

use crate::CompilerProfile;
use crate::budget::SMALLEST_COLD;

/// The coldest units are cold while they hold this share of all executions: predicted ones, and measured ones.
const COLD_SHARE: (f64, f64) = (1e-3, 1e-6);
/// A smaller inline function is inlined wherever it is called, so its copy in a cold unit never runs.
const ALWAYS_INLINED_SIZE: u32 = 40;
/// Compilers turn at most three targets of a call into direct calls, and only frequent ones.
const TARGETS_KEPT: usize = 3;
const LEAST_TARGET_SHARE: f64 = 0.05;

/// `predicted` is what `claims` predict for `program`. `elsewhere` are functions that the project's other programs
/// run, of which the profile knows nothing.
pub fn frozen_part(
    program: &Program,
    claims: &Claims,
    predicted: &CompilerProfile,
    elsewhere: &[FunctionId],
) -> Frozen {
    let CompilerProfile { profile, hotness: Some(hotness) } = predicted else { return Frozen::default() };
    let (hotness, elsewhere) = (*hotness, BTreeSet::from_iter(elsewhere.iter().copied()));
    let index = FunctionIndex::new(program);
    let key = |id: FunctionId| StoredKey {
        file: stored_path(&program[id].file).into(),
        name: index.plain_name(id).into(),
        ..StoredKey::default()
    };
    let counted = claims.functions.iter().filter(|claim| claim.calls.is_some());
    let counted: BTreeSet<_> = counted.flat_map(|claim| &claim.functions).collect();
    let (mut estimates, mut targets) = (BTreeMap::<StoredKey, f64>::new(), Vec::new());
    let (mut unlisted, worth_keeping) = (BTreeSet::new(), hotness.size_count.min(WORTH_KEEPING * hotness.hot_count));
    for (id, _) in program.own_functions() {
        let function = &profile.functions[id.index()];
        let is_cold = function.cold && !elsewhere.contains(&id);
        if !is_cold && (counted.contains(&id) || function.hottest_line() < worth_keeping) {
            unlisted.insert(key(id));
        } else {
            *estimates.entry(key(id)).or_default() += function.calls.filter(|_| !is_cold).unwrap_or(0.0);
        }
        targets.extend(hot_targets(profile, function, hotness).map(|(line, symbol, share)| StoredTarget {
            caller: key(id),
            offset: line.saturating_sub(function.key.line),
            symbol,
            share,
        }));
    }
    // A name stands for all its overloads and instances, and is cold only if each is.
    estimates.retain(|name, calls| *calls > 0.0 || !unlisted.contains(name));
    let cold_units = cold_units(program, profile, hotness, &elsewhere);
    let estimate = |(function, calls)| StoredClaim { function, calls: Some(rounded(calls, 2)), ..Default::default() };
    Frozen {
        hot_count: Some(rounded(hotness.hot_count, 2)),
        size_count: Some(rounded(hotness.size_count, 2)),
        cold_units,
        estimates: estimates.into_iter().map(estimate).collect(),
        targets,
    }
}

/// The line, the symbol and the share of each frequent target of the function's hot indirect calls.
fn hot_targets(
    profile: &Profile,
    function: &FunctionProfile,
    hotness: Hotness,
) -> impl Iterator<Item = (u32, String, f64)> {
    let mut by_line = BTreeMap::<u32, BTreeMap<&String, f64>>::new();
    for call in function.callees.iter().filter(|call| call.indirect) {
        if let Some(symbol) = &profile.functions[call.callee].key.symbol {
            *by_line.entry(call.place.line).or_default().entry(symbol).or_default() += call.count;
        }
    }
    by_line.into_iter().flat_map(move |(line, targets)| {
        let total: f64 = targets.values().sum();
        let mut targets = Vec::from_iter(targets);
        targets.retain(|target| total >= hotness.hot_count && target.1 >= LEAST_TARGET_SHARE * total);
        targets.sort_by(|a, b| b.1.total_cmp(&a.1));
        let kept = targets.into_iter().take(TARGETS_KEPT);
        kept.map(move |(symbol, count)| (line, symbol.clone(), rounded(count / total, 2)))
    })
}

fn cold_units(
    program: &Program,
    profile: &Profile,
    hotness: Hotness,
    elsewhere: &BTreeSet<FunctionId>,
) -> Vec<ColdUnit> {
    let (mut executions, is_estimate) = (BTreeMap::<&String, f64>::new(), profile.is_estimate());
    for (id, counts) in program.ids().zip(&profile.functions) {
        let function = &program[id];
        let is_copied = function.units.len() > 1 && function.units.iter().all(|unit| *unit != function.file);
        let is_private = function.traits.internal || function.size() < ALWAYS_INLINED_SIZE;
        let weight = match () {
            // The linker keeps any one copy of a larger inline function, so each must get the profile.
            _ if is_copied && is_private => 0.0,
            _ if counts.hottest_line() >= hotness.hot_count || elsewhere.contains(&id) => f64::INFINITY,
            // An estimate's counts are too rough to tell: a function that is called once may hold the main loop.
            _ if is_estimate && (counts.cold || counts.executions() == 0.0) => 0.0,
            _ if is_estimate && function.size() < SMALLEST_COLD => counts.executions(),
            _ if is_estimate => f64::INFINITY,
            _ => counts.executions(),
        };
        function.units.iter().for_each(|unit| *executions.entry(unit).or_default() += weight);
    }
    let is_measured = profile.functions.iter().any(|function| function.lines_origin == Origin::Measured);
    let total: f64 = profile.functions.iter().map(FunctionProfile::executions).sum();
    let mut left = total * if is_measured { COLD_SHARE.1 } else { COLD_SHARE.0 };
    let mut units = Vec::from_iter(executions);
    units.sort_by(|a, b| a.1.total_cmp(&b.1));
    let coldest = units.into_iter().take_while(|(_, executions)| {
        left -= executions;
        left >= 0.0
    });
    // Only the compiler knows which unit holds an exported function.
    let known = coldest.filter(|(file, _)| program.from_compiler && !file.starts_with('/'));
    let cold = |(file, _): (&String, f64)| {
        Some(ColdUnit { file: file.clone(), text: Some(file_fingerprint(&program.source(file)?.text)) })
    };
    let mut cold: Vec<_> = known.filter_map(cold).collect();
    cold.sort_by(|a, b| a.file.cmp(&b.file));
    cold
}
