//! From the full name of a C++ or Rust function to its shorter spellings.

use std::sync::LazyLock;

use regex::Regex;

static COMPILER_MARKS: LazyLock<Regex> = LazyLock::new(|| regex(r"[({]anonymous(?: namespace)?[)}]::|\[abi:\w+\]"));
static OPERATOR: LazyLock<Regex> = LazyLock::new(|| {
    regex(r"\boperator\b\s*(\(\)|\[\]|<=>|->\*?|<<=?|>>=?|&&|\|\||\+\+|--|[-+*/%^&|!=<>]=?|[~,]|[^(<]+)")
});
/// Rust spells a trait's method `<Type as Trait>::method`.
static TRAIT_METHOD: LazyLock<Regex> = LazyLock::new(|| regex(r"^<([\w:]+).* as .*>::"));

fn regex(pattern: &str) -> Regex {
    Regex::new(pattern).expect("the pattern is a valid constant")
}

/// A demangled name without its return type and parameters.
pub fn without_signature(signature: &str) -> &str {
    let mut name = signature;
    if let Some(close) = signature.rfind(')').filter(|&close| !signature[close..].contains([':', '}', '>'])) {
        let open = last_outside_brackets(&signature[..close], b'(').filter(|&open| open > 0);
        name = open.map(|open| &signature[..open]).filter(|name| !name.ends_with("operator")).unwrap_or(signature);
    }
    let before_operator = name.find("operator").map_or(name, |at| &name[..at]);
    last_outside_brackets(before_operator, b' ').map_or(name, |space| &name[space + 1..])
}

/// The name that a function has at either depth of analysis: without template arguments, parameters, ABI tags and
/// anonymous namespaces. Forecasts store it.
pub fn plain_name(name: &str) -> String {
    if name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') {
        return name.to_owned();
    }
    let name = COMPILER_MARKS.replace_all(name, "");
    let operator = OPERATOR.captures(&name);
    let scope = &name[..operator.as_ref().map_or(name.len(), |found| found.get_match().start())];
    let mut depth = 0;
    let outside_brackets = |letter: &char| {
        let before = depth;
        depth += i32::from("(<".contains(*letter)) - i32::from(")>".contains(*letter));
        before <= 0 && depth <= 0
    };
    let scope = TRAIT_METHOD.replace(scope, "$1::");
    let scope: String = scope.chars().filter(outside_brackets).collect();
    let scope = scope.trim().trim_end_matches(" const").trim_start_matches("::").replace("::::", "::");
    match operator.map(|found| found[1].trim().to_owned()) {
        Some(word) if word.starts_with(char::is_alphabetic) => format!("{scope}operator {word}"),
        Some(sign) => format!("{scope}operator{sign}"),
        None => scope,
    }
}

/// A name without its classes, namespaces and template arguments.
pub fn unqualified(name: &str) -> &str {
    let (mut depth, mut start, mut end) = (0, 0, name.len());
    for (at, character) in name.char_indices() {
        match character {
            _ if depth == 0 && name[start..].starts_with("operator") => break,
            '<' | '(' => {
                end = if depth == 0 { at.min(end) } else { end };
                depth += 1;
            }
            '>' | ')' => depth -= 1,
            ':' if depth == 0 => (start, end) = (at + 1, name.len()),
            _ => {}
        }
    }
    &name[start..end]
}

fn last_outside_brackets(text: &str, wanted: u8) -> Option<usize> {
    let mut depth = 0;
    text.bytes().rposition(|byte| {
        let found = depth == 0 && byte == wanted;
        depth += i32::from(b")>}]".contains(&byte)) - i32::from(b"(<{[".contains(&byte));
        found
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn demangled_names_lose_their_types() {
        for (signature, name) in [
            ("ns::Table::find(int) const", "ns::Table::find"),
            ("unsigned long twice<unsigned long>(unsigned long)", "twice<unsigned long>"),
            ("(anonymous namespace)::run(void (*)(int))", "(anonymous namespace)::run"),
            ("(anonymous namespace)::run", "(anonymous namespace)::run"),
            ("Less::operator()(int, int) const", "Less::operator()"),
            ("Less::operator()", "Less::operator()"),
            ("bool operator< <int>(A<int>, A<int>)", "operator< <int>"),
            ("Flag::operator bool() const", "Flag::operator bool"),
            ("main::{lambda(int)#1}::operator()(int) const", "main::{lambda(int)#1}::operator()"),
        ] {
            assert_eq!(without_signature(signature), name);
        }
    }

    #[test]
    fn compilers_and_parsers_agree_on_plain_names() {
        for (compiled, parsed) in [
            ("db::List<char const*, db::Less<int> >::Node::next", "db::List::Node::next"),
            ("db::(anonymous namespace)::Table::name[abi:cxx11]", "db::Table::name"),
            ("Vec<int>::operator[]", "Vec::operator []"),
            ("Vec<int>::operator<", "Vec::operator<"),
            ("less::operator()<std::pair<int, int> >", "less::operator()"),
            ("operator<< <int>", "operator<<"),
            ("operator==<int>", "operator=="),
            ("operator<<<int>", "operator<<"),
            ("Key::operator<=>", "Key::operator<=>"),
            ("Ptr<int>::operator->", "Ptr::operator->"),
            ("Text::operator+[abi:cxx11]", "Text::operator+"),
        ] {
            assert_eq!(plain_name(compiled), parsed.replace(' ', ""));
            assert_eq!(plain_name(compiled), plain_name(parsed));
        }
    }

    #[test]
    fn qualifiers_and_template_arguments_are_dropped() {
        assert_eq!(unqualified("ns::List<std::pair<int, int> >::find<ns::Key>"), "find");
        assert_eq!(unqualified("(anonymous namespace)::Key::operator<"), "operator<");
    }
}
