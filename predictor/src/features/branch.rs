//! The features of one successor of a branch or one case of a switch. The successors' scores compete.

use dynamis_model::{Block, CallKind, Condition, Exit, Function, FunctionId, Operand};

use super::{bucket, callee_name, condition, words};
use crate::context::{Context, normal_successors};
use crate::dominance::Dominance;
use crate::flow::blocks::loops_left;
use crate::weights::{Features, Task, Weights};

/// How much of the code on a successor is read for its words.
const LINES_READ: usize = 3;
const BLOCKS_FOLLOWED: usize = 4;

pub struct Successor<'a> {
    pub context: &'a Context<'a>,
    pub id: FunctionId,
    pub dominance: &'a Dominance,
    pub from: usize,
    pub successor: usize,
}

impl<'a> Successor<'a> {
    pub fn score(&self, weights: &Weights) -> f64 {
        weights.score(Task::Branch, |features| self.describe(features))
    }

    pub fn describe(&self, features: &mut dyn Features) {
        let block = self.block();
        let role = self.role();
        self.describe_loops(features);
        match &block.exit {
            Exit::Branch(condition) => self.describe_condition(features, condition, role),
            Exit::Switch { cases, .. } => {
                self.describe_case(features, cases.get(self.successor).map_or(&[], |values| values))
            }
            _ => {}
        }
        if self.dominance.no_return[self.to()] {
            features.flag(&["never-returns"]);
        }
        if role != "skips" {
            self.describe_region(features, role);
        }
        if self.is_inside_expression() {
            features.flag(&["inside-expression", self.position()]);
            self.straight_run().0.iter().for_each(|block| self.describe_calls(features, &[block], 1.0));
        } else if role != "skips" {
            self.describe_start(features);
            self.describe_end_of_chain(features);
        }
        self.describe_setting(features, role);
    }

    /// Whether the branch is an operator, such as a `?:` in a macro, whose value a later test on its line reads. The
    /// statement on that line then belongs to the later test.
    fn is_inside_expression(&self) -> bool {
        let (function, block) = (self.function(), self.block());
        let join = self.dominance.post_dominator[self.from].map(|join| &function.blocks[join]);
        let stays_on_line = |&to: &u32| function.blocks[to as usize].exit_line == block.exit_line;
        matches!(block.exit, Exit::Branch(_))
            && block.successors.iter().all(stays_on_line)
            && join.is_some_and(|join| matches!(join.exit, Exit::Branch(_)) && join.exit_line == block.exit_line)
    }

    fn position(&self) -> &'static str {
        if self.successor == 0 { "first" } else { "later" }
    }

    /// In `a && b`, only `b` has the guarded code as a successor. It tells of `a` too.
    fn describe_end_of_chain(&self, features: &mut dyn Features) {
        let [first, second] = self.block().successors[..] else { return };
        let other = if self.successor == 0 { second } else { first };
        let next = |test: &Self| match self.function().blocks[test.to()].successors[..] {
            [first, second] if (first == other) != (second == other) && test.role() == "own" => {
                Some(Self { from: test.to(), successor: usize::from(first == other), ..*self })
            }
            _ => None,
        };
        let tests = std::iter::successors(next(self), next).take(BLOCKS_FOLLOWED);
        if let Some(last) = tests.last().filter(|last| matches!(last.block().exit, Exit::Branch(_))) {
            last.describe_start(&mut Scaled(features, 0.5));
        }
    }

    /// What the successor stands against, and where: this counts only together with other features.
    fn describe_setting(&self, features: &mut dyn Features, role: &str) {
        let (function, block) = (self.function(), self.block());
        features.flag(&["at", "depth", bucket(function.loop_depth(block).into())]);
        features.flag(&["at", "size", bucket(self.context.of(self.id).size.into())]);
        features.flag(&["joins", bucket(self.dominance.predecessors[self.to()].len() as u64), role]);
        if function.traits.library {
            features.flag(&["at", "library", role]);
        }
        if block.successors.len() == 2 {
            let other = Self { successor: 1 - self.successor, ..*self };
            let region = self.dominance.regions[other.to()];
            features.flag(&["against", other.role(), "as", role]);
            features.flag(&["against", other.role(), "size", bucket(region.size.into())]);
            features.flag(&["against", other.role(), "calls", bucket(region.calls.into())]);
            features.flag(&["against", other.straight_run().1, "as", role]);
        }
    }

    /// The share of the function's call sites whose constant argument leads to this successor, and of those with one.
    pub fn share_of_callers(&self) -> Option<(f64, f64)> {
        let Exit::Branch(condition) = &self.block().exit else { return None };
        let (Operand::Parameter { index, .. }, &Operand::Constant(right)) = (&condition.left, &condition.right) else {
            return None;
        };
        let facts = self.context.of(self.id);
        let passed = facts.constants.get(index)?;
        let test = condition::holding(condition, self.successor == 0);
        let (below, up_to) =
            (passed.partition_point(|&left| left < right), passed.partition_point(|&left| left <= right));
        let alike = [&passed[..below], &passed[below..up_to], &passed[up_to..]];
        let leads_here = |alike: &&[i64]| alike.first().is_some_and(|&left| condition::holds(left, test, right));
        let here: usize = alike.into_iter().filter(leads_here).map(<[_]>::len).sum();
        Some((here as f64 / f64::from(facts.sites), passed.len() as f64 / f64::from(facts.sites)))
    }

    fn function(&self) -> &'a Function {
        &self.context.program[self.id]
    }

    fn block(&self) -> &'a Block {
        &self.function().blocks[self.from]
    }

    fn to(&self) -> usize {
        self.block().successors[self.successor] as usize
    }

    /// Whether the successor skips to where the paths meet, has code of its own, or shares its code with another branch.
    fn role(&self) -> &'static str {
        match self.to() {
            to if self.dominance.post_dominator[self.from] == Some(to) && self.dominance.predecessors[to].len() > 1 => {
                "skips"
            }
            to if self.dominance.dominator[to] == Some(self.from) => "own",
            _ => "shared",
        }
    }

    fn describe_loops(&self, features: &mut dyn Features) {
        let function = self.function();
        let Some(around) = self.block().innermost_loop.map(|index| &function.loops[index as usize]) else { return };
        if loops_left(function, self.from, self.to()).next().is_some() {
            features.flag(&["leaves-loop"]);
            features.flag(&["leaves-loop", if around.header as usize == self.from { "at-header" } else { "midway" }]);
        }
    }

    fn describe_condition(&self, features: &mut dyn Features, condition: &Condition, role: &str) {
        let is_true = self.successor == 0;
        let successor = if is_true { "true" } else { "false" };
        condition::describe(features, condition, is_true);
        features.flag(&["side", successor, role]);
        features.flag(&[
            "side",
            successor,
            role,
            if self.block().innermost_loop.is_some() { "in-loop" } else { "no-loop" },
        ]);
        features.flag(&["side", successor, role, condition::kind(&condition.left)]);
        let in_function = if self.from == 0 { "at-entry" } else { "later" };
        features.flag(&["side", successor, role, in_function, bucket(self.function().blocks.len() as u64)]);
        features.flag(&["side", successor, "equality", condition::sign(condition.test)]);
        features.flag(&["holds", condition::sign(condition::holding(condition, is_true)), role]);
        self.describe_chain(features, condition);
        let text = self.context.line(self.function(), self.block().exit_line);
        let keyword = ["if", "while", "for", "?", "&&", "||"].into_iter().find(|keyword| text.contains(keyword));
        features.flag(&["written", keyword.unwrap_or("in-a-macro"), successor, role]);
        if condition.expected == Some(is_true) {
            features.flag(&["expected"]);
        }
        if let Some((share, _)) = self.share_of_callers() {
            features.add(&["callers-pass-constant"], share);
        }
        if role == "skips" || role == "own" && is_true {
            let prefix = ["condition", if role == "skips" { "skipped" } else { "taken" }];
            words(features, &prefix, self.context.line(self.function(), self.block().exit_line), 1.0);
        }
        let tested = condition::name(&condition.left);
        let next = self.function().blocks[self.to()].places.first().map_or(0, |place| place.line);
        let after = self.context.line(self.function(), next);
        if role != "skips" && tested.len() > 1 && next != self.block().exit_line {
            // `if (!table) table = …` is set-up on first use; `if (p) use(p)` is a guard.
            if let Some((_, rest)) = after.split_once(tested) {
                let assigned = rest.trim_start().strip_prefix('=').is_some_and(|rest| !rest.starts_with('='));
                features.flag(&[if assigned { "assigns-tested-value" } else { "uses-tested-value" }]);
            }
        }
        if condition.right == Operand::Constant(0)
            && condition::holding(condition, is_true) == dynamis_model::Test::NotEqual
        {
            self.describe_workload_words(features, "option", tested);
        }
    }

    /// A test's place in a row of tests: `a && b`, `a || b`, or an `else if` on the same value.
    fn describe_chain(&self, features: &mut dyn Features, condition: &Condition) {
        let (function, successor) = (self.function(), if self.successor == 0 { "true" } else { "false" });
        let (next, other) = (&function.blocks[self.to()], self.block().successors[1 - self.successor]);
        if let Exit::Branch(following) = &next.exit {
            if next.successors.contains(&other) {
                features.flag(&["chain", "goes-on", successor]);
            }
            if following.left == condition.left && !condition::name(&condition.left).is_empty() {
                features.flag(&["chain", "tests-again", successor]);
            }
        }
        let leads_here = |above: usize| self.dominance.predecessors[self.to()].binary_search(&(above as u32)).is_ok();
        if self.dominance.dominator[self.from].is_some_and(leads_here) {
            features.flag(&["chain", "joins-earlier-test", successor]);
        }
        if let Operand::Call(_) = condition.left
            && let Some(&[callee]) = self.block().calls.last().map(|call| &call.targets[..])
        {
            let test = condition::sign(condition::holding(condition, self.successor == 0));
            features.flag(&["result", test, "callee-size", bucket(self.context.of(callee).size.into())]);
        }
    }

    fn describe_case(&self, features: &mut dyn Features, values: &[i64]) {
        let cases = bucket(self.block().successors.len() as u64);
        let is_character = |value: &i64| (9..127).contains(value);
        match self.successor {
            0 => {
                features.flag(&["default", "of", cases]);
                features.flag(&["default", self.role()]);
                if let Exit::Switch { cases, .. } = &self.block().exit
                    && cases.iter().flatten().filter(|value| **value >= 32).count() * 2 > cases.iter().flatten().count()
                    && cases.iter().flatten().all(|value| *value == 0 || is_character(value))
                {
                    features.flag(&["default", "of", "characters"]);
                }
            }
            position => {
                features.add(&["case", "position"], (position as f64).ln());
                features.add(&["case", "values"], (values.len().max(1) as f64).ln());
            }
        }
        for value in values.iter().take(4).filter(|value| (-1..128).contains(*value)) {
            features.add(&["case", "value", &value.to_string()], 1.0 / (values.len() as f64).sqrt());
        }
        if values.iter().any(|&value| self.context.vocabulary.flags.iter().any(|&flag| i64::from(flag) == value)) {
            features.flag(&["workload", "flag"]);
        }
        let first_line = self.function().blocks[self.to()].places.first().map_or(0, |place| place.line);
        let mut above = (0..3).map(|back| self.context.line(self.function(), first_line.saturating_sub(back)));
        if let Some(label) = above.find(|text| text.contains("case")) {
            words(features, &["case", "label"], label, 1.0);
            self.describe_workload_words(features, "case", label);
        }
    }

    fn describe_workload_words(&self, features: &mut dyn Features, place: &str, text: &str) {
        let vocabulary = &self.context.vocabulary;
        let (mut named, mut opposed) = (false, false);
        crate::words::for_each_stem(text, |stem| {
            named |= vocabulary.named.contains(stem);
            opposed |= vocabulary.opposed.contains(stem);
        });
        if named || opposed {
            features.flag(&["workload", if opposed { "opposes" } else { "names" }, place]);
        }
    }

    fn describe_region(&self, features: &mut dyn Features, role: &str) {
        let region = self.dominance.regions[self.to()];
        let whole = f64::from(self.context.of(self.id).size.max(1));
        features.flag(&[role, "size", bucket(region.size.into())]);
        features.add(&[role, "share-of-function"], f64::from(region.size) / whole);
        features.flag(&[role, "calls", bucket(region.calls.into())]);
        features.flag(&["loops", bucket(region.loops.saturating_sub(self.function().loop_depth(self.block())).into())]);
        features.add(&["leads-to", "much-of-the-program"], region.inclusive_size.sqrt());
        if role == "own" && self.block().exit != Exit::ComputedGoto {
            features.add(&["own", "log-size"], f64::from(region.size).ln_1p() / 3.0);
        }
        if region.stores {
            features.flag(&[role, "stores"]);
        }
        features.add(&["workload", "names", "callee"], region.relevance);
        if region.opposed && !self.context.of(self.id).opposed {
            features.flag(&["workload", "opposes", "callee"]);
        }
    }

    /// The straight run of blocks that the successor starts with: its blocks, and how it ends.
    fn straight_run(&self) -> (Vec<&'a Block>, &'static str) {
        let function = self.function();
        let mut run = vec![&function.blocks[self.to()]];
        let ending = loop {
            let last = run[run.len() - 1];
            match *normal_successors(last) {
                [] => break "returns",
                [next] if self.dominance.predecessors[next as usize].len() == 1 && run.len() < BLOCKS_FOLLOWED => {
                    run.push(&function.blocks[next as usize]);
                }
                [next] if function.blocks[next as usize].exit == Exit::Return => break "jumps-to-return",
                [next] if loops_left(function, next as usize, self.to()).next().is_some() => break "enters-loop",
                [_] => break "rejoins",
                _ if last.exit_line == self.block().exit_line => break "tests-more",
                _ => break "branches",
            }
        };
        (run, ending)
    }

    fn describe_calls(&self, features: &mut dyn Features, run: &[&Block], weight: f64) {
        for call in run.iter().flat_map(|block| &block.calls).take(LINES_READ) {
            if call.kind == CallKind::Pointer && call.targets.is_empty() {
                features.flag(&["callee", "is", "never-set"]);
            }
            words(features, &["callee"], callee_name(self.context, call), weight);
            if let (CallKind::Direct, &[callee]) = (call.kind, &call.targets[..]) {
                let (facts, traits) = (self.context.of(callee), self.context.program[callee].traits);
                features.add(&["callee", "size", bucket(facts.size.into())], weight);
                features.add(&["callee", "loops", bucket(facts.loops_below.into())], weight);
                features.add(&["callee", "sites", bucket(facts.sites.into())], weight);
                facts
                    .external_callees
                    .iter()
                    .for_each(|name| words(features, &["callee", "calls"], name, weight / 2.0));
                let marks = [
                    (traits.cold, "cold"),
                    (traits.no_inline, "noinline"),
                    (callee == self.id, "itself"),
                    (self.context.is_aside(facts), "aside"),
                ];
                marks.iter().filter(|mark| mark.0).for_each(|mark| features.flag(&["callee", "is", mark.1]));
            }
        }
    }

    fn describe_start(&self, features: &mut dyn Features) {
        let (function, (run, ending)) = (self.function(), self.straight_run());
        features.flag(&["then", ending]);
        features.flag(&["then", ending, self.position()]);
        features.flag(&["then", ending, if self.block().innermost_loop.is_some() { "in-loop" } else { "no-loop" }]);
        let is_brief = !matches!(ending, "branches" | "tests-more" | "enters-loop");
        let weight = if is_brief { 1.0 } else { 0.5 };

        self.describe_calls(features, &run, weight);
        let mut lines: Vec<_> = run.iter().flat_map(|block| &block.places).map(|place| place.line).collect();
        lines.dedup();
        for (at, &line) in lines.iter().take(LINES_READ).enumerate() {
            let mut text = self.context.line(function, line);
            if line == self.block().exit_line {
                text = text.rsplit_once(')').filter(|_| is_brief).map_or("", |(_, statement)| statement);
            } else if at == 0 && line > self.block().exit_line + 1 {
                let above = self.context.line(function, line - 1);
                if above.starts_with("/*") || above.starts_with("//") || above.ends_with("*/") {
                    words(features, &["comment"], above, 1.0);
                }
            }
            words(features, &["text"], text, weight);
            if text.contains('"') {
                features.add(&["has-string"], weight);
            }
        }
        // A bare `return`, `break` or `goto` has no place of its own, so it is read from the jump's line.
        if is_brief {
            let jump = self.context.line(function, run[run.len() - 1].exit_line);
            if let Some(start) = ["return", "goto", "break", "continue"].iter().find_map(|word| jump.find(word)) {
                words(features, &["jump"], &jump[start..], 1.0);
                let value = jump[start..].strip_prefix("return").map(|value| value.trim_start_matches([' ', '(']));
                if let Some(first) = value.and_then(|value| value.get(..1)).filter(|first| "-01;".contains(first)) {
                    features.flag(&["jump", "return", first]);
                }
            }
        }
    }
}

/// Hands features on with less weight.
struct Scaled<'a>(&'a mut dyn Features, f64);

impl Features for Scaled<'_> {
    fn add(&mut self, name: &[&str], value: f64) {
        self.0.add(name, value * self.1);
    }
}
