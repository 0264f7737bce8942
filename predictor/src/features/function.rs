//! The features of a function, for the ranker. The scores of a program's functions compete.

use dynamis_model::{Exit, FunctionId, Program};
use dynamis_names::unqualified;

use super::{bucket, own_name, words};
use crate::context::Context;
use crate::rank::graph::Graph;
use crate::rank::views::View;
use crate::weights::Features;

/// How the rest of the program uses a function.
#[derive(Clone, Default)]
pub struct Use {
    callers: u32,
    callees: u32,
    sites_in_loops: u32,
    indirect_sites: u32,
    calls_itself: bool,
    pub cost_per_call: f64,
}

pub fn uses(program: &Program, graph: &Graph, costs_per_call: &[f64]) -> Vec<Use> {
    let mut uses: Vec<_> =
        costs_per_call.iter().map(|&cost_per_call| Use { cost_per_call, ..Use::default() }).collect();
    for sites in graph.edges.chunk_by(|a, b| (a.caller, a.callee) == (b.caller, b.callee)) {
        let (caller, callee) = (sites[0].caller, sites[0].callee);
        uses[caller].callees += u32::from(sites[0].is_direct && !program.functions[callee].traits.library);
        let used = &mut uses[callee];
        used.callers += 1;
        used.calls_itself |= caller == callee && sites[0].is_direct;
        used.sites_in_loops += sites.iter().filter(|site| site.is_direct && site.iterations > 0.1).count() as u32;
        used.indirect_sites += sites.iter().filter(|site| !site.is_direct).count() as u32;
    }
    uses
}

pub fn describe<'a>(
    features: &mut dyn Features,
    context: &Context,
    at: usize,
    used: &Use,
    views: impl Iterator<Item = &'a View>,
) {
    for view in views {
        let (value, place) = view.standing[at];
        features.add(&[view.name, "value"], value / 4.0);
        features.add(&[view.name, "place"], place / 2.0);
    }
    let id = FunctionId(at as u32);
    let (function, facts) = (&context.program[id], context.of(id));
    let log = |count: u32| f64::from(count).ln_1p() / 2.0;
    let widest = function.blocks.iter().map(|block| block.successors.len() as u32).max().unwrap_or(0);
    let deepest = function.loops.iter().map(|inner| inner.depth).max().unwrap_or(0);
    let outside_calls = function.call_sites().filter(|site| site.1.external.is_some()).count() as u32;
    let counts = [
        ("size", facts.size),
        ("sites", facts.sites),
        ("callers", used.callers),
        ("callees", used.callees),
        ("sites-in-loops", used.sites_in_loops),
        ("indirect-sites", used.indirect_sites),
        ("outside-calls", outside_calls),
        ("loop-depth", deepest),
        ("loops-below", facts.loops_below),
        ("widest-branch", widest),
        ("dispatch-width", facts.dispatch_width),
        ("branches", function.blocks.iter().filter(|block| block.successors.len() > 1).count() as u32),
        ("size-in-loops", function.blocks.iter().filter(|it| it.innermost_loop.is_some()).map(|it| it.size).sum()),
        ("largest-block", function.blocks.iter().map(|block| block.size).max().unwrap_or(0)),
        ("calls", function.call_sites().count() as u32),
    ];
    counts.iter().for_each(|&(name, count)| features.add(&[name], log(count)));
    features.flag(&["size", bucket(facts.size.into())]);
    features.add(&["cost-per-call"], used.cost_per_call.ln_1p() / 2.0);
    features.add(&["leads-to", "much-of-the-program"], facts.inclusive_size.sqrt());
    features.add(&["workload", "names"], facts.relevance);
    features.add(&["workload", "names", "file"], facts.file_relevance);
    features.add(&["workload", "names", "callee"], facts.relevance_below);

    let traits = function.traits;
    let has_text = |text: &str| {
        (function.line..=function.end_line).take(400).any(|line| context.line(function, line).contains(text))
    };
    let file = function.file.rsplit('/').next().unwrap_or_default();
    let marks = [
        (traits.inline_hint, "inline"),
        (traits.internal, "static"),
        (traits.no_inline || traits.cold, "noinline"),
        (traits.hot, "marked-hot"),
        (facts.never_returns, "never-returning"),
        (facts.opposed, "opposed-to-workload"),
        (used.calls_itself, "recursive"),
        (used.callees == 0, "a-leaf"),
        (file.contains(".h") || file.contains(".H"), "in-a-header"),
        (own_name(function).starts_with("operator"), "an-operator"),
        (function.blocks.iter().any(|block| block.stores), "storing"),
        (traits.address_taken, "address-taken"),
        (function.loops.iter().any(|inner| inner.trip_count.is_some()), "with-a-counted-loop"),
        (has_text("["), "indexing"),
        (has_text("^") || has_text("<<"), "mixing-bits"),
        (has_text(" * ") && has_text("+"), "multiplying"),
        (has_text("return -") || has_text("return NULL") || has_text("goto "), "fallible"),
        (context.is_aside(facts), "aside-from-the-steady-state"),
        (
            function.blocks.iter().any(|block| matches!(&block.exit, Exit::Branch(test) if test.expected.is_some())),
            "tuned",
        ),
        (has_text("\""), "with-strings"),
        (has_text("++") || has_text(">>"), "stepping-or-shifting"),
    ];
    marks.iter().filter(|mark| mark.0).for_each(|mark| features.flag(&["is", mark.1]));
    facts.external_callees.iter().for_each(|name| words(features, &["calls"], unqualified(name), 0.2));
    words(features, &["name"], own_name(function), 0.25);
    words(features, &["file"], file.split('.').next().unwrap_or_default(), 0.3);
}
