//! From a profile's counts to the counts that a compiler is given.
//!
//! Compilers read counts against thresholds. Hot code gets inlined calls, and cold code is made small. Every profile
//! is scaled to the same two thresholds, so units that were compiled at different times, or from different
//! forecasts, agree on what is hot, and can be joined by link-time optimisation.
//!
//! A wrong "hot" costs only bytes, but a wrong "cold" costs up to a tenth of the time. So for speed, each predicted
//! function that is not marked cold is lifted above cold: it keeps its branch weights, and is otherwise compiled as
//! usual. For size, the functions that run least are left out, and the compiler is told that what is left out is cold.

use dynamis_model::{CallCount, FunctionProfile, Hotness, Origin, Profile};

pub const HOT_COUNT: u64 = 100_000;
pub const COLD_COUNT: u64 = 10;
/// What the entry of a guessed function gets at least, and the mean line of one that a model described. Then only a
/// path that one call in a hundred takes is cold, which is near what LLVM assumes with no profile.
const LIFTED_COUNT: f64 = 1000.0;
/// No call is lifted above this, so that its callee has room to stay above its callers without becoming hot.
const LIFTED_CALL: f64 = HOT_COUNT as f64 / 20.0;
/// LLVM keeps the weights of branches and calls in 32 bits, and cuts off what is larger.
const LARGEST_COUNT: f64 = 2e9;
/// With no confidence at all, a line runs at least this often for each call.
const DOUBTED_LINE: f64 = 0.002;

/// Fitting a profile to a function with more places can take longer than compiling it, which a guess is not worth.
const LARGEST_GUESSED: usize = 1000;
/// The compiler fits our counts to its own graph, so the calls that it takes off may be somewhat more than ours.
const MARGIN: f64 = 1.2;
/// How many calls deep a caller's lift is passed on.
const LIFT_SWEEPS: usize = 8;

/// For each function, the factor on its counts, or `None` if it is left out, and the least count of a line.
#[derive(Default)]
pub struct Scaling(Vec<(Option<f64>, f64)>);

impl Scaling {
    /// With no `hotness`, nothing runs.
    pub fn new(profile: &Profile, hotness: Option<Hotness>, for_size: bool) -> Self {
        let scale = hotness.map_or(1.0, |hotness| HOT_COUNT as f64 / hotness.hot_count);
        let size_count = hotness.filter(|_| for_size).map(|it| it.size_count);
        let lifts = !for_size;
        let of = |function: &FunctionProfile| {
            let mean = function.executions() / function.lines.len().max(1) as f64;
            let is_hot = hotness.is_some_and(|hotness| function.hottest_line() >= hotness.hot_count);
            let is_dropped = size_count.map_or(!is_hot && function.lines.len() > LARGEST_GUESSED, |least| mean < least);
            let floor = DOUBTED_LINE * (1.0 - function.confidence) * function.calls.unwrap_or(0.0);
            let (factor, floor) = match function.lines_origin {
                Origin::Measured => (Some(scale), 0.0),
                _ if function.cold => ((!for_size).then_some(0.0), 0.0),
                _ if mean <= 0.0 || is_dropped && !function.is_stated() => (None, 0.0),
                _ if !lifts => (Some(scale), floor),
                Origin::Model => (Some(scale + LIFTED_COUNT / mean), floor),
                Origin::Estimate => {
                    let usual = function.calls.filter(|&calls| calls > 0.0).map_or(mean, |calls| calls.min(mean));
                    let lift = (LIFTED_COUNT / usual).min(LIFTED_CALL / hottest_call(function));
                    (Some(scale.max(lift)), floor)
                }
            };
            (factor.map(|factor| factor.min(LARGEST_COUNT / function.hottest_line())), floor)
        };
        let mut scaling = Self(profile.functions.iter().map(of).collect());
        let first_factors: Vec<_> = (0..profile.functions.len()).map(|at| scaling.factor(at)).collect();
        (0..LIFT_SWEEPS).for_each(|_| scaling.lift_callees(profile, &first_factors));
        scaling
    }

    /// A compiler takes each call that it inlines off the callee's count, and what is left may then seem cold. So a
    /// function that is not hot is lifted above the calls that its lifted callers make, as far as it stays not hot.
    /// One that is always inlined has no calls of its own that could be hot, so it has no such limit.
    fn lift_callees(&mut self, profile: &Profile, first_factors: &[f64]) {
        let mut inflow = vec![0.0; self.0.len()];
        for (caller, function) in profile.functions.iter().enumerate() {
            let calls = function.callees.iter().filter(|call| call.callee != caller);
            calls.for_each(|call| inflow[call.callee] += function.site_count(call) * self.factor(caller));
        }
        let functions = profile.functions.iter().zip(first_factors).zip(inflow);
        for (((function, own), inflow), (factor, _)) in functions.zip(&mut self.0) {
            if let (Some(factor), Some(calls), false) =
                (factor, function.calls, function.cold || function.lines_origin == Origin::Measured)
            {
                let largest = LARGEST_COUNT / function.hottest_line();
                let below_hot = 0.9 * HOT_COUNT as f64 / hottest_call(function);
                let most = if function.always_inline { largest } else { largest.min(below_hot.max(*own * MARGIN)) };
                *factor = factor.max(((MARGIN * inflow + LIFTED_COUNT) / calls).min(most));
            }
        }
    }

    /// For a profile of the whole program, which has its own scale.
    pub fn of_program(profile: &Profile, for_size: bool) -> Self {
        Self::new(profile, Hotness::of(profile), for_size)
    }

    pub fn includes(&self, function: usize) -> bool {
        self.0[function].0.is_some()
    }

    /// What a function's counts are multiplied by.
    pub fn factor(&self, function: usize) -> f64 {
        self.0[function].0.unwrap_or(0.0)
    }

    pub fn line(&self, function: usize, count: f64) -> u64 {
        let (factor, floor) = self.0[function];
        (count.max(floor) * factor.unwrap_or(0.0)).round() as u64
    }

    pub fn target(&self, function: usize, call: &CallCount) -> u64 {
        (call.count * self.0[function].0.unwrap_or(0.0)).round() as u64
    }
}

/// Only a hot call costs bytes.
fn hottest_call(function: &FunctionProfile) -> f64 {
    function.callees.iter().map(|call| function.site_count(call)).fold(function.calls.unwrap_or(0.0) / 10.0, f64::max)
}

#[cfg(test)]
mod tests {
    use dynamis_model::Place;

    use super::*;

    fn profile(counts: &[f64], origin: Origin) -> Profile {
        let function = |&count: &f64| FunctionProfile {
            lines: vec![(Place::default(), count)],
            lines_origin: origin,
            ..FunctionProfile::default()
        };
        Profile { functions: counts.iter().map(function).collect(), ..Profile::default() }
    }

    #[test]
    fn a_rare_function_is_neither_hot_nor_cold_for_speed_and_left_out_for_size() {
        let profile = profile(&[1e12, 1.0, 0.0], Origin::Estimate);
        let speed = Scaling::of_program(&profile, false);
        assert!(speed.line(0, 1e12) >= HOT_COUNT && (COLD_COUNT + 1..HOT_COUNT).contains(&speed.line(1, 1.0)));
        assert_eq!([0, 1, 2].map(|at| speed.includes(at)), [true, true, false]);
        assert_eq!([0, 1, 2].map(|at| Scaling::of_program(&profile, true).includes(at)), [true, false, false]);
    }

    #[test]
    fn a_lifted_function_is_called_more_often_than_its_lifted_callers_call_it() {
        let mut profile = profile(&[1e9, 20.0, 500.0], Origin::Estimate);
        profile.functions[1].callees.push(CallCount {
            place: Place::default(),
            callee: 2,
            count: 20.0,
            indirect: false,
        });
        profile.functions[2].calls = Some(500.0);
        let scaling = Scaling::of_program(&profile, false);
        assert!((scaling.line(1, 20.0) + COLD_COUNT..HOT_COUNT).contains(&scaling.line(2, 500.0)));
    }

    #[test]
    fn an_always_inlined_function_outlasts_its_callers_however_many() {
        let mut profile = profile(&[1e9, 1.0, 1.0], Origin::Estimate);
        let call = CallCount { place: Place::default(), callee: 2, count: 1.0, indirect: false };
        profile.functions[1].callees = vec![call; 5000];
        profile.functions[2] =
            FunctionProfile { calls: Some(1.0), always_inline: true, ..profile.functions[2].clone() };
        let scaling = Scaling::of_program(&profile, false);
        assert!(scaling.line(2, 1.0) > 5000 * scaling.line(1, 1.0));
    }

    #[test]
    fn a_function_that_is_marked_cold_is_not_lifted() {
        let mut profile = profile(&[1e9, 1.0], Origin::Estimate);
        profile.functions[1].cold = true;
        let scaling = Scaling::of_program(&profile, false);
        assert!(scaling.includes(1) && scaling.line(1, 1.0) <= COLD_COUNT);
    }

    #[test]
    fn no_count_needs_more_than_32_bits() {
        let hotness = Some(Hotness { hot_count: 5.0, size_count: 5.0 });
        for origin in [Origin::Estimate, Origin::Measured] {
            assert!(Scaling::new(&profile(&[1e13, 5.0], origin), hotness, false).line(0, 1e13) < u32::MAX.into());
        }
    }

    #[test]
    fn what_a_run_hardly_reached_is_cold() {
        let scaling = Scaling::of_program(&profile(&[5e6, 3.0, 0.0], Origin::Measured), false);
        assert!(scaling.line(1, 3.0) <= COLD_COUNT && scaling.includes(2));
    }
}
