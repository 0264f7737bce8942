//! The tests inside a line, whose outcomes no count of lines can tell: `&&`, `?:`, a one-line `if`, a macro's branches.
//!
//! They come from the compiler, which has also seen files that the gate keeps back. So a line is described only if
//! the cleared text accounts for its branches, and only with the names and numbers that this text spells.

use std::collections::{BTreeMap, BTreeSet};

use dynamis_forecast::pattern;
use dynamis_model::{Block, Condition, Exit, Function, Operand, Test};
use dynamis_predictor::branches_by_line;

use super::definitions::Definitions;
use super::text::Text;

/// A reader loses count of more tests than this on one line.
const MOST_TESTS: usize = 10;
const MOST_LINES: u32 = 3;

/// For those of `lines` that hide a branch, their tests in the order of a forecast's edges.
pub fn described(
    body: &Function,
    text: &Text,
    definitions: &Definitions,
    lines: &BTreeSet<u32>,
) -> BTreeMap<u32, String> {
    let describe = |(line, blocks): (u32, Vec<usize>)| {
        let is_hidden = blocks.len() > 1 || is_inside_its_line(body, blocks[0]);
        if !lines.contains(&line) || !is_hidden || blocks.len() > MOST_TESTS {
            return None;
        }
        let cleared = definitions.expanded(&statement_around(text, line));
        let spelled = pattern!(r"\b(?:if|for|while)\b|\?|&&|\|\|").find_iter(&cleared).count();
        let test = |&block: &usize| match &body.blocks[block].exit {
            Exit::Branch(condition) => Some(test(condition, &cleared)),
            _ => None,
        };
        let tests: Vec<String> = blocks.iter().map(test).collect::<Option<_>>()?;
        (tests.len() <= spelled).then(|| (line, tests.join("; ")))
    };
    branches_by_line(body).into_iter().filter_map(describe).collect()
}

/// The compiler may put a test on any line of its condition.
fn statement_around(text: &Text, line: u32) -> String {
    let goes_on = |line: u32| !text.line(line).ends_with([';', '{', '}']);
    let first =
        (line.saturating_sub(MOST_LINES)..line).rev().take_while(|&above| goes_on(above)).last().unwrap_or(line);
    let last = (line..line + MOST_LINES).find(|&below| !goes_on(below)).unwrap_or(line + MOST_LINES);
    (first..=last).map(|line| text.line(line)).collect::<Vec<_>>().join(" ")
}

/// It leads to code on its own line, or it is one test of a longer condition. A loop's test follows from its trip count.
fn is_inside_its_line(body: &Function, at: usize) -> bool {
    let block = &body.blocks[at];
    let successors = || block.successors.iter().map(|&to| &body.blocks[to as usize]);
    let is_on_the_line =
        |next: &Block| !next.places.is_empty() && next.places.iter().all(|it| it.line == block.exit_line);
    let goes_on = |next: &Block| {
        matches!(next.exit, Exit::Branch(_)) && next.successors.iter().any(|to| block.successors.contains(to))
    };
    successors().any(goes_on)
        || successors().any(is_on_the_line) && successors().all(|next| next.innermost_loop == block.innermost_loop)
}

fn test(Condition { left, test, right, .. }: &Condition, cleared: &str) -> String {
    let sign = match test {
        Test::Equal => "==",
        Test::NotEqual => "!=",
        Test::Less => "<",
        Test::LessOrEqual => "<=",
        Test::Greater => ">",
        Test::GreaterOrEqual => ">=",
    };
    format!("{}{sign}{}", operand(left, cleared), operand(right, cleared))
}

fn operand(value: &Operand, cleared: &str) -> String {
    let spelled = |name: &str| {
        let word = name.rsplit("::").next().unwrap_or(name);
        pattern!(r"\w+").find_iter(cleared).any(|found| found.as_str() == word).then(|| word.to_owned())
    };
    let known = match value {
        Operand::Constant(0) => Some("0".into()),
        Operand::Constant(number) => {
            let letter = u8::try_from(*number).ok().map(|byte| format!("{:?}", char::from(byte)));
            let literal = letter.filter(|letter| cleared.contains(letter));
            literal.or_else(|| spelled(&number.to_string())).or(Some("K".into()))
        }
        Operand::Parameter { name, .. } | Operand::Local(name) | Operand::Field(name) | Operand::Global(name) => {
            spelled(name)
        }
        Operand::Call(name) => Some(spelled(name).unwrap_or("_".into()) + "()"),
        Operand::Bits(inner) => Some(format!("({}&K)", operand(inner, cleared))),
        Operand::Element => Some("*_".into()),
        Operand::Computed => None,
    };
    known.unwrap_or("_".into())
}
