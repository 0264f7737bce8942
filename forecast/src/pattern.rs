//! Constant regular expressions.

/// A regular expression that is compiled once.
#[macro_export]
macro_rules! pattern {
    ($text:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($text).expect("the pattern is a valid constant"));
        &*PATTERN
    }};
}
