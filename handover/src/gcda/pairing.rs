//! Which of the profile's branches each `if` of GCC's is.
//!
//! A macro or a `&&` puts several branches on one line, and GCC has by now folded some and turned others round. What
//! survives is what a branch compares with. So those of one line that make the same comparison are paired in order.

use dynamis_model::Exit;
use rustc_hash::FxHashMap;

use super::comparison::{Comparison, Question};
use super::dump::GimpleBlock;
use super::source::Source;

/// The probability that the profile gives a branch of GCC's.
#[derive(Clone, Copy)]
pub enum Pairing {
    OfTrueEdge(f64),
    /// GCC asks another question, as in `i != 100` for `i < 100`, so it is not known which edge is meant.
    OfOneEdge(f64),
}

/// The probabilities of a yes, by line and question.
type Branches = FxHashMap<u32, FxHashMap<Question, Vec<f64>>>;

/// One for each block.
pub fn pair(source: &Source, own: usize, blocks: &[GimpleBlock]) -> Vec<Option<Pairing>> {
    let mut lines = FxHashMap::<_, FxHashMap<_, Vec<_>>>::default();
    for (at, block) in blocks.iter().enumerate().filter(|(_, block)| block.edges.len() == 2) {
        if let Some((line, Comparison { question, answer })) = block.test
            && let Some(function) = source.owner(own, line)
        {
            lines.entry((function, line.number)).or_default().entry(question).or_default().push((at, answer));
        }
    }
    let (mut pairings, mut known) = (vec![None; blocks.len()], FxHashMap::default());
    for ((function, line), questions) in lines {
        let branches = known.entry(function).or_insert_with(|| branches_of(source, function));
        let (mut stated, mut unpaired) = (branches.remove(&line).unwrap_or_default(), Vec::new());
        for (question, tests) in questions {
            // Each inlined copy repeats the line's branches, and `__builtin_expect(a && b, 1)` becomes two.
            let may_repeat = function != own || question == Question::IsAsExpected;
            let fits = |it: &Vec<f64>| it.len() == tests.len() || may_repeat && tests.len().is_multiple_of(it.len());
            if !stated.get(&question).is_some_and(fits) {
                unpaired.extend(tests.iter().map(|test| test.0));
                continue;
            }
            for (&(at, answer), probability) in tests.iter().zip(stated.remove(&question).iter().flatten().cycle()) {
                pairings[at] = Some(Pairing::OfTrueEdge(if answer { *probability } else { 1.0 - probability }));
            }
        }
        if let (&[at], &[probability]) = (&unpaired[..], &stated.into_values().flatten().collect::<Vec<_>>()[..]) {
            pairings[at] = Some(Pairing::OfOneEdge(probability));
        }
    }
    pairings
}

fn branches_of(source: &Source, function: usize) -> Branches {
    let conditions = source.program.functions[function].blocks.iter().filter_map(|block| match &block.exit {
        Exit::Branch(condition) if block.successors.len() == 2 => Some(Comparison::of(condition)),
        _ => None,
    });
    let mut branches = Branches::default();
    for (Comparison { question, answer }, branch) in conditions.zip(&source.profile.functions[function].branches) {
        let probability = if answer { branch.probability } else { 1.0 - branch.probability };
        branches.entry(branch.line).or_default().entry(question).or_default().push(probability);
    }
    branches
}
