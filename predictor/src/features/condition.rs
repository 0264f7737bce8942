//! What is true on one successor of a branch.

use dynamis_model::{Condition, Domain, Operand, Test};

use super::words;
use crate::weights::Features;

/// The test that holds on the given successor.
pub fn holding(condition: &Condition, successor: bool) -> Test {
    match (condition.test, successor) {
        (test, true) => test,
        (Test::Equal, _) => Test::NotEqual,
        (Test::NotEqual, _) => Test::Equal,
        (Test::Less, _) => Test::GreaterOrEqual,
        (Test::LessOrEqual, _) => Test::Greater,
        (Test::Greater, _) => Test::LessOrEqual,
        (Test::GreaterOrEqual, _) => Test::Less,
    }
}

pub fn holds(left: i64, test: Test, right: i64) -> bool {
    match test {
        Test::Equal => left == right,
        Test::NotEqual => left != right,
        Test::Less => left < right,
        Test::LessOrEqual => left <= right,
        Test::Greater => left > right,
        Test::GreaterOrEqual => left >= right,
    }
}

pub fn describe(features: &mut dyn Features, condition: &Condition, successor: bool) {
    let test = holding(condition, successor);
    let (left, sign, right) = (kind(&condition.left), sign(test), kind(&condition.right));
    features.flag(&["test", domain(condition.domain), sign, right]);
    features.flag(&["test", left, sign, right]);
    features.flag(&["test", domain(condition.domain), left, sign, right]);
    if let Operand::Constant(value @ (-2..=256 | 0x7ff | 0x800 | 0xffff | 0x10000 | 0x7fff_ffff)) = condition.right {
        features.flag(&["test", sign, "constant", &value.to_string()]);
    }
    let (of_left, of_right) = match (test, &condition.right) {
        (Test::Equal, Operand::Constant(0)) => ("zero", ""),
        (Test::NotEqual, Operand::Constant(0)) => ("set", ""),
        (Test::Equal, _) => ("equal", "equal"),
        (Test::NotEqual, _) => ("unequal", "unequal"),
        (Test::Less | Test::LessOrEqual, _) => ("low", "high"),
        (Test::Greater | Test::GreaterOrEqual, _) => ("high", "low"),
    };
    words(features, &["value", of_left], name(&condition.left), 1.0);
    words(features, &["value", of_right], name(&condition.right), 1.0);
}

pub fn name(operand: &Operand) -> &str {
    match operand {
        Operand::Parameter { name, .. } | Operand::Local(name) | Operand::Field(name) | Operand::Global(name) => name,
        Operand::Call(callee) => dynamis_names::unqualified(callee),
        Operand::Bits(whole) => name(whole),
        Operand::Constant(_) | Operand::Element | Operand::Computed => "",
    }
}

pub fn kind(operand: &Operand) -> &'static str {
    match operand {
        Operand::Constant(..0) => "negative",
        Operand::Constant(0) => "0",
        Operand::Constant(1) => "1",
        Operand::Constant(2..=31) => "small",
        Operand::Constant(32..=126) => "medium",
        Operand::Constant(127..=4095) => "large",
        Operand::Constant(_) => "huge",
        Operand::Parameter { .. } => "parameter",
        Operand::Local(_) => "local",
        Operand::Field(_) => "field",
        Operand::Global(_) => "global",
        Operand::Element => "element",
        Operand::Call(_) => "call",
        Operand::Bits(_) => "bits",
        Operand::Computed => "computed",
    }
}

pub fn sign(test: Test) -> &'static str {
    match test {
        Test::Equal => "==",
        Test::NotEqual => "!=",
        Test::Less => "<",
        Test::LessOrEqual => "<=",
        Test::Greater => ">",
        Test::GreaterOrEqual => ">=",
    }
}

fn domain(domain: Domain) -> &'static str {
    match domain {
        Domain::Integer => "integer",
        Domain::Byte => "byte",
        Domain::Boolean => "boolean",
        Domain::Pointer => "pointer",
        Domain::Float => "float",
    }
}
