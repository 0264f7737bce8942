//! The dump of GCC's profile pass: the blocks as the counters see them, which is after early inlining.

use dynamis_model::Test;
use rustc_hash::FxHashMap;

use super::comparison::Comparison;

/// `uid` ends each declared name in `D.` and a number, which tells a function from a pointer to one.
pub const GCC_GRAPH_DUMP: &str = "-fdump-ipa-profile-blocks-details-lineno-uid";
pub const ENTRY: usize = 0;
pub const EXIT: usize = 1;
pub const FIRST_BLOCK: usize = 2;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Line<'a> {
    pub file: &'a str,
    pub number: u32,
}

#[derive(Clone, Debug, Default)]
pub struct GimpleBlock<'a> {
    pub lines: Vec<Line<'a>>,
    /// The `if` that ends it.
    pub test: Option<(Line<'a>, Comparison)>,
    /// With none for exceptions and `longjmp`.
    pub edges: Vec<Edge>,
    pub indirect_calls: Vec<Line<'a>>,
}

#[derive(Clone, Copy, Debug)]
pub struct Edge {
    pub to: usize,
    /// GCC's own guess at its probability. Only an edge that GCC holds to be never taken has 0.
    pub guess: f64,
    pub is_true_edge: bool,
    is_abnormal: bool,
}

/// By the identity that a function has in the notes. Its second printing, after the pass, has other blocks.
pub fn bodies(dump: &str) -> FxHashMap<u32, &str> {
    let mut bodies = FxHashMap::default();
    for body in dump.split("\n;; Function ").skip(1) {
        let number = body.split_once("funcdef_no=").and_then(|(_, rest)| rest.split(',').next()?.parse::<u32>().ok());
        if let Some(number) = number {
            bodies.entry(number + 1).or_insert(body);
        }
    }
    bodies
}

/// By GCC's numbers. `None` unless there are as many as the notes have.
pub fn blocks(body: &str, count: usize) -> Option<Vec<GimpleBlock<'_>>> {
    let (mut blocks, mut seen) = (vec![GimpleBlock::default(); count.max(FIRST_BLOCK)], FIRST_BLOCK);
    let mut expectations = Vec::new();
    for text in body.split("\n}\n").next()?.split("\n;;   basic block ").skip(1) {
        let at: usize = text.split(',').next()?.parse().ok().filter(|at| (FIRST_BLOCK..count).contains(at))?;
        let (statements, edges) = text.split_once("\n;;    succ:").unwrap_or((text, ""));
        if seen == FIRST_BLOCK {
            blocks[ENTRY].edges.push(Edge { to: at, guess: 1.0, is_true_edge: false, is_abnormal: false });
        }
        seen += 1;
        let block = &mut blocks[at];
        block.edges = edges.lines().filter_map(edge).filter(|edge| edge.to < count).collect();
        if block.edges.iter().any(|edge| !edge.is_abnormal) {
            block.edges.retain(|edge| !edge.is_abnormal);
        }
        for statement in statements.lines().filter_map(|line| line.strip_prefix("  ")) {
            block.read(statement, &mut expectations);
        }
    }
    (seen == count).then_some(blocks)
}

/// Such as `4 [67.0% (guessed)]  count:6402 (estimated locally) (TRUE_VALUE,EXECUTABLE)`.
fn edge(line: &str) -> Option<Edge> {
    let line = line.trim_start_matches([';', ' ']);
    let to = line.split(' ').next()?.parse().ok()?;
    let flags = line.split(['(', ')', ',']);
    let has = |flag: &str| flags.clone().any(|it| it == flag);
    let guess = match line.split_once('[').and_then(|(_, rest)| rest.split(['%', ']']).next()) {
        Some("never") => 0.0,
        // The dump rounds to a tenth of a percent.
        Some(percent) => percent.parse().map_or(1.0, |percent: f64| percent.max(0.04) / 100.0),
        None => 1.0,
    };
    let (is_true_edge, is_abnormal) = (has("TRUE_VALUE"), has("ABNORMAL"));
    (!has("FAKE") && !has("EH")).then_some(Edge { to, guess, is_true_edge, is_abnormal })
}

impl<'a> GimpleBlock<'a> {
    /// `expectations` are the values that `__builtin_expect` has returned.
    fn read(&mut self, statement: &'a str, expectations: &mut Vec<&'a str>) {
        let (line, statement) = located(statement).unwrap_or((Line::default(), statement));
        let (result, value) = statement.split_once(" = ").unwrap_or(("", statement));
        if value.starts_with("__builtin_expect") {
            expectations.push(result);
        }
        if is_indirect_call(value) {
            self.indirect_calls.push(line);
        }
        if let Some(condition) = statement.strip_prefix("if (").and_then(|rest| rest.strip_suffix(')')) {
            let is_expected = condition.split(' ').next().is_some_and(|tested| expectations.contains(&tested));
            let likely = self.edges.iter().any(|edge| edge.is_true_edge && edge.guess > 0.5);
            let comparison = if is_expected { Some(Comparison::expecting(likely)) } else { comparison(condition) };
            self.test = comparison.map(|comparison| (line, comparison));
        }
        // These carry the line of code that ran somewhere else, or of no code at all.
        let is_work = !["goto ", "return", "#", "//"].iter().any(|start| statement.starts_with(start))
            && !statement.contains("{CLOBBER");
        if is_work && line.number > 0 && self.lines.last() != Some(&line) {
            self.lines.push(line);
        }
    }
}

/// Such as `[a.c:11:8 discrim 1] if (_3 == 0)`.
fn located(statement: &str) -> Option<(Line<'_>, &str)> {
    let (place, rest) = statement.strip_prefix('[')?.split_once("] ")?;
    let mut parts = place.rsplitn(3, ':').skip(1);
    let number = parts.next()?.parse().ok()?;
    Some((Line { file: parts.next().unwrap_or_default(), number }, rest))
}

fn is_indirect_call(value: &str) -> bool {
    let is_ssa_name = |name: &str| {
        let name = name.trim_end_matches("(ab)").trim_end_matches("(D)");
        let has_version = name.rsplit_once('_').is_some_and(|(_, version)| version.parse::<u32>().is_ok());
        has_version && !name.starts_with('.') && !name.contains(' ')
    };
    value.starts_with("OBJ_TYPE_REF(") || value.split_once(" (").is_some_and(|(callee, _)| is_ssa_name(callee))
}

fn comparison(condition: &str) -> Option<Comparison> {
    let mut words = condition.split(' ').skip(1);
    let test = match words.next()? {
        "==" => Test::Equal,
        "!=" => Test::NotEqual,
        "<" => Test::Less,
        "<=" => Test::LessOrEqual,
        ">" => Test::Greater,
        ">=" => Test::GreaterOrEqual,
        _ => return None,
    };
    // A pointer's constant ends in `B`.
    let constant = words.next()?.trim_end_matches('B').parse::<i128>().ok();
    Some(Comparison::new(test, constant.map(|constant| constant as i64)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_call_through_a_pointer_is_told_from_a_direct_one() {
        for call in ["fp.3_5 (i_8);", "_2 ();", "next_7(D) (1);", "OBJ_TYPE_REF(_2;(struct A)p_1(D)->0B) (p_1(D));"] {
            assert!(is_indirect_call(call), "{call}");
        }
        for other in ["step_2D.3005 (2);", "if (n_8(D) != 0)", "switch (_4) <", "(long int) _3;", ".UBSAN_1 (x_1);"] {
            assert!(!is_indirect_call(other), "{other}");
        }
    }
}
