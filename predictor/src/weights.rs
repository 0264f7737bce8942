//! The learned model: for each task, a network with one hidden layer over named features.
//!
//! Each feature has a row of weights. The rows of a thing's features are summed, each times the feature's value. The
//! first lane of the sum is a linear score. Each other lane is a hidden unit, which counts only where it is above
//! zero: the odd ones for the score, and the even ones against it.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::LazyLock;

use rustc_hash::FxHashMap;

/// Larger weights would overflow the scores.
const LARGEST_WEIGHT: f32 = 50.0;
pub const LANES: usize = 16;
/// The feature that everything has.
pub const BIAS: &str = "bias";

pub type Row = [f32; LANES];

static BUILT_IN: LazyLock<Weights> =
    LazyLock::new(|| Weights::parse(include_str!("../weights.tsv")).expect("a test reads the built-in weights"));

/// Receives the features of one thing to be scored. A name comes in parts, so that scoring never builds a string.
pub trait Features {
    fn add(&mut self, name: &[&str], value: f64);

    fn flag(&mut self, name: &[&str]) {
        self.add(name, 1.0);
    }
}

/// The questions that the model answers. Each has features and weights of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Task {
    Branch,
    Trips,
    Target,
    FirstRound,
    SecondRound,
    Calls,
    Time,
    /// A function's calls and time when only its own unit is known, as multiples of the program's mean function's.
    UnitCalls,
    UnitTime,
    /// How long a whole run is.
    Run,
}

impl Task {
    pub fn name(self) -> &'static str {
        match self {
            Self::Branch => "branch",
            Self::Trips => "trips",
            Self::Target => "target",
            Self::FirstRound => "round-1",
            Self::SecondRound => "round-2",
            Self::Calls => "calls",
            Self::Time => "time",
            Self::UnitCalls => "unit-calls",
            Self::UnitTime => "unit-time",
            Self::Run => "run",
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Weights {
    names: Vec<String>,
    rows: FxHashMap<u64, Row>,
}

#[derive(Debug, thiserror::Error)]
#[error("line {0} is not a feature's name, a tab and at most {LANES} numbers from -50 to 50")]
pub struct WeightsError(usize);

impl Weights {
    pub fn built_in() -> &'static Self {
        &BUILT_IN
    }

    pub fn parse(text: &str) -> Result<Self, WeightsError> {
        let mut weights = Self::default();
        for (at, line) in text.lines().enumerate().filter(|(_, line)| !line.trim().is_empty() && !line.starts_with('#'))
        {
            let (name, numbers) = line.split_once('\t').ok_or(WeightsError(at + 1))?;
            weights.set(name, parse_row(numbers).ok_or(WeightsError(at + 1))?);
        }
        Ok(weights)
    }

    /// `name` starts with the task's.
    pub fn set(&mut self, name: &str, row: Row) {
        if self.rows.insert(hash(HASH_START, name), row).is_none() {
            self.names.push(name.to_owned());
        }
    }

    pub(crate) fn knows(&self, task: Task) -> bool {
        self.rows.contains_key(&key(task, &[BIAS]))
    }

    fn sum(&self, task: Task, describe: impl FnOnce(&mut dyn Features)) -> Row {
        let mut scorer = Scorer { weights: self, task: hash(HASH_START, task.name()), sum: Row::default() };
        scorer.flag(&[BIAS]);
        describe(&mut scorer);
        scorer.sum
    }

    pub(crate) fn score(&self, task: Task, describe: impl FnOnce(&mut dyn Features)) -> f64 {
        let sum = self.sum(task, describe);
        f64::from(dot(&sum, &slopes(&sum)))
    }

    /// What each feature adds to the score, through the hidden units that are active.
    pub(crate) fn contributions(&self, task: Task, describe: impl Fn(&mut dyn Features)) -> BTreeMap<String, f64> {
        let (slopes, mut contributions) = (slopes(&self.sum(task, &describe)), BTreeMap::new());
        describe(&mut Named(|name: String, value| {
            if let Some(row) = self.rows.get(&key(task, &[&name])) {
                *contributions.entry(name).or_default() += f64::from(dot(row, &slopes)) * value;
            }
        }));
        contributions
    }
}

fn parse_row(numbers: &str) -> Option<Row> {
    let (mut row, mut lanes) = (Row::default(), 0);
    for number in numbers.split_ascii_whitespace() {
        *row.get_mut(lanes)? = number.parse().ok().filter(|weight: &f32| weight.abs() < LARGEST_WEIGHT)?;
        lanes += 1;
    }
    (lanes > 0).then_some(row)
}

/// How much the score changes with each lane of `sum`.
pub fn slopes(sum: &Row) -> Row {
    std::array::from_fn(|lane| match lane {
        0 => 1.0,
        _ if sum[lane] <= 0.0 => 0.0,
        _ if lane % 2 == 1 => 1.0,
        _ => -1.0,
    })
}

pub fn dot(a: &Row, b: &Row) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn add_scaled(sum: &mut Row, row: &Row, factor: f32) {
    sum.iter_mut().zip(row).for_each(|(sum, weight)| *sum += weight * factor);
}

impl fmt::Display for Weights {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        writeln!(out, "# Written by `dynamis train`. Each line: the task, the feature, and its weight in each lane.")?;
        for name in BTreeSet::from_iter(&self.names) {
            let row = &self.rows[&hash(HASH_START, name)];
            let used = row.iter().rposition(|&weight| weight != 0.0).unwrap_or(0);
            let numbers: Vec<_> = row[..=used].iter().map(f32::to_string).collect();
            writeln!(out, "{name}\t{}", numbers.join(" "))?;
        }
        Ok(())
    }
}

/// Hands each feature to a function under its whole name.
pub struct Named<F>(pub F);

impl<F: FnMut(String, f64)> Features for Named<F> {
    fn add(&mut self, name: &[&str], value: f64) {
        self.0(name.join(" "), value);
    }
}

struct Scorer<'a> {
    weights: &'a Weights,
    task: u64,
    sum: Row,
}

impl Features for Scorer<'_> {
    fn add(&mut self, name: &[&str], value: f64) {
        if let Some(row) = self.weights.rows.get(&extend(self.task, name)) {
            add_scaled(&mut self.sum, row, value as f32);
        }
    }
}

/// Stands for a feature's whole name.
pub fn key(task: Task, name: &[&str]) -> u64 {
    extend(hash(HASH_START, task.name()), name)
}

fn extend(start: u64, parts: &[&str]) -> u64 {
    parts.iter().fold(start, |state, part| hash(hash(state, " "), part))
}

const HASH_START: u64 = 0xcbf2_9ce4_8422_2325;

/// FNV-1a, which gives the same value for a name and for its parts in turn.
fn hash(state: u64, text: &str) -> u64 {
    text.bytes().fold(state, |state, byte| (state ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3))
}

/// Scores to probabilities.
pub fn softmax(scores: &mut [f64]) {
    let highest = scores.iter().copied().fold(f64::MIN, f64::max);
    scores.iter_mut().for_each(|score| *score = (*score - highest).exp());
    crate::flow::blocks::normalise(scores);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn written_weights_score_as_before() {
        let weights = Weights::parse("branch calls abort\t-2\ntrips calls abort\t7\n").unwrap();
        let reread = Weights::parse(&weights.to_string()).unwrap();
        assert_eq!(reread.score(Task::Branch, |features| features.add(&["calls", "abort"], 0.5)), -1.0);
    }

    #[test]
    fn a_hidden_unit_counts_only_above_zero_and_contributions_add_up_to_the_score() {
        let weights = Weights::parse("branch a\t1 2 -1\nbranch b\t0 -3 4\n").unwrap();
        let both = |features: &mut dyn Features| ["a", "b"].iter().for_each(|name| features.flag(&[name]));
        assert_eq!(weights.score(Task::Branch, |features| features.flag(&["a"])), 3.0);
        assert_eq!(weights.score(Task::Branch, both), -2.0);
        assert_eq!(weights.contributions(Task::Branch, both).values().sum::<f64>(), -2.0);
    }

    #[test]
    fn the_built_in_weights_are_readable() {
        assert!(Weights::built_in().score(Task::Branch, |features| features.flag(&["never-returns"])) < 0.0);
    }
}
