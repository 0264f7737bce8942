//! Where bytes are spent and saved. A compiler inlines hot calls and makes cold functions small, so the line between
//! hot and not is drawn where the inlining is paid for, and cold is only what is very unlikely to matter.

use dynamis_model::{CallKind, Function, Profile, Program};

/// A smaller function is inlined wherever it is called, whatever the profile says. Sizes are unoptimised ones.
const INLINED_ANYWAY: f64 = 120.0;
/// Too little is saved on a smaller function to risk that it is no longer inlined.
pub const SMALLEST_COLD: u32 = 60;
/// The part of its size that a function loses when it is compiled as cold, and that may be spent elsewhere.
const SAVED_BY_COLD: f64 = 0.1;
/// A large program has more cold code than a small one, but not much more hot code. This is about 100 kB.
const LARGEST_ALLOWANCE: f64 = 40_000.0;
/// How many calls deep inlined callees are taken to be part of their callers.
const DEPTH: usize = 4;

#[derive(Clone, Copy)]
pub struct Budget {
    /// The part of the expected work that may lie in cold functions.
    pub risk: f64,
    /// The part of the program's size that hot inlining may add, beyond what its cold functions save.
    pub allowance: f64,
    /// A larger function is not inlined even at a hot call.
    pub largest_inlined: f64,
}

impl Budget {
    pub const OF_ESTIMATE: Self = Self { risk: 0.01, allowance: 0.0, largest_inlined: 500.0 };
    /// A model has named what is hot, so much more of the rest may be called cold.
    const OF_MODEL: Self = Self { risk: 0.1, allowance: 0.12, largest_inlined: 2000.0 };

    /// As far as a model is doubted, its budget is the estimate's.
    pub fn of_doubted_model(doubt: f64) -> Self {
        let mix = |part: fn(Self) -> f64| (1.0 - doubt) * part(Self::OF_MODEL) + doubt * part(Self::OF_ESTIMATE);
        Self { risk: mix(|it| it.risk), allowance: mix(|it| it.allowance), ..Self::OF_MODEL }
    }
}

/// The least count of a hot call at which hot inlining stays within the budget.
pub fn affordable_hot_count(program: &Program, profile: &Profile, budget: Budget) -> f64 {
    let Budget { allowance, largest_inlined, .. } = budget;
    let sizes = sizes_after_inlining(program);
    let mut sites = vec![0; sizes.len()];
    let calls =
        || profile.functions.iter().enumerate().flat_map(|(at, it)| it.callees.iter().map(move |call| (at, call)));
    calls().for_each(|(_, call)| sites[call.callee] += 1);

    let emitted = || (0..sizes.len()).filter(|&at| is_emitted(&program.functions[at], sizes[at]));
    let saved: f64 = emitted().filter(|&at| profile.functions[at].cold).map(|at| sizes[at]).sum();
    let affordable =
        (allowance * emitted().map(|at| sizes[at]).sum::<f64>()).min(LARGEST_ALLOWANCE) + SAVED_BY_COLD * saved;

    let may_add_bytes = |caller: usize, callee: usize| {
        let (from, to) = (&program.functions[caller], &program.functions[callee]);
        let is_moved = to.traits.internal && !to.traits.address_taken && sites[callee] == 1;
        let is_visible = to.units.is_empty() || from.units.iter().any(|unit| to.units.contains(unit));
        let is_inlined_anyway = sizes[callee] < INLINED_ANYWAY || to.traits.always_inline;
        caller != callee && is_visible && !is_moved && !to.traits.no_inline && !is_inlined_anyway
    };
    let mut costly: Vec<_> = calls()
        .filter(|(caller, call)| may_add_bytes(*caller, call.callee) && sizes[call.callee] < largest_inlined)
        .map(|(caller, call)| (caller, call.callee, profile.functions[caller].site_count(call)))
        .collect();
    costly.sort_by(|a, b| b.2.total_cmp(&a.2));
    let prefixes = Vec::from_iter(1..=costly.len());
    let paid = prefixes.partition_point(|&hot| growth(&sizes, &costly[..hot], largest_inlined) <= affordable);
    costly.get(paid).map_or(0.0, |first_unpaid| first_unpaid.2 * 1.01)
}

/// What inlining `calls` adds. A callee brings along the calls that were inlined into it.
fn growth(sizes: &[f64], calls: &[(usize, usize, f64)], largest_inlined: f64) -> f64 {
    let grown = (0..DEPTH).fold(sizes.to_vec(), |before, _| {
        let mut after = sizes.to_vec();
        calls.iter().for_each(|&(caller, callee, _)| after[caller] += before[callee].min(largest_inlined));
        after
    });
    grown.iter().zip(sizes).map(|(grown, size)| grown - size).sum()
}

fn is_emitted(function: &Function, size: f64) -> bool {
    let is_inline = function.traits.internal || function.traits.library || function.traits.inline_hint;
    !function.traits.always_inline && (size >= INLINED_ANYWAY || !is_inline)
}

fn sizes_after_inlining(program: &Program) -> Vec<f64> {
    // Moving arguments in and out is much of a small unoptimised function, and inlining removes it.
    const OVERHEAD: f64 = 8.0;
    let own: Vec<_> = program.functions.iter().map(|function| f64::from(function.size())).collect();
    (0..DEPTH).fold(own.clone(), |sizes, _| {
        let with_callees = |(function, own): (&Function, &f64)| {
            let direct = function.call_sites().filter(|(_, call)| call.kind == CallKind::Direct);
            let callees = direct.flat_map(|(_, call)| &call.targets);
            let inlined = callees.filter(|&&id| sizes[id.index()] < INLINED_ANYWAY || program[id].traits.always_inline);
            inlined.fold(*own, |size, id| size + (sizes[id.index()] - OVERHEAD).max(0.0))
        };
        program.functions.iter().zip(&own).map(with_callees).collect()
    })
}

/// The functions with the least expected work for their size, until together they hold `risk` of it. Size counts by
/// its root, since a mistake on a large function costs much at once.
pub fn coldest(program: &Program, shares: &[f64], risk: f64) -> Vec<usize> {
    let candidates = program.own_functions().map(|(id, function)| (id.index(), function.size()));
    let mut candidates: Vec<_> = candidates.filter(|&(_, size)| size >= SMALLEST_COLD).collect();
    let density = |&(at, size): &(usize, u32)| shares[at] / f64::from(size).sqrt();
    candidates.sort_by(|a, b| density(a).total_cmp(&density(b)));
    let mut left = risk;
    let within_risk = |at: &usize| {
        left -= shares[*at];
        left >= 0.0
    };
    candidates.into_iter().map(|(at, _)| at).take_while(within_risk).collect()
}

#[cfg(test)]
mod tests {
    use dynamis_model::{Block, CallCount, FunctionProfile, Place};

    use super::*;

    fn program(sizes: &[u32]) -> Program {
        let function = |&size| Function { blocks: vec![Block { size, ..Block::default() }], ..Function::default() };
        Program { functions: sizes.iter().map(function).collect(), ..Program::default() }
    }

    #[test]
    fn cold_functions_pay_for_the_hottest_calls() {
        let (program, mut profile) = (program(&[100, 200, 3000]), Profile::default());
        profile.functions = vec![FunctionProfile::default(); 3];
        let call = |count| CallCount { place: Place::default(), callee: 1, count, indirect: false };
        profile.functions[0].callees = vec![call(10.0), call(1000.0)];
        assert!(affordable_hot_count(&program, &profile, Budget::OF_ESTIMATE) > 1000.0);
        profile.functions[2].cold = true;
        assert!((10.001..1000.0).contains(&affordable_hot_count(&program, &profile, Budget::OF_ESTIMATE)));
    }

    #[test]
    fn an_inlined_callee_brings_along_what_was_inlined_into_it() {
        let calls = [(0, 1, 9.0), (1, 2, 9.0)];
        assert_eq!(growth(&[100.0, 200.0, 300.0], &calls, 2000.0), 300.0 + 500.0);
        assert_eq!(growth(&[100.0, 200.0, 300.0], &calls, 400.0), 300.0 + 400.0);
    }

    #[test]
    fn no_more_work_than_the_risk_is_called_cold_and_no_small_function() {
        assert_eq!(coldest(&program(&[10, 400, 400, 400]), &[0.0, 0.96, 0.03, 0.01], 0.03), [3]);
    }
}
