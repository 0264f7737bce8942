//! Tells code from comments and literals in C, C++ and Rust, well enough to fingerprint and to show it.

use regex::Regex;

use crate::pattern;

pub struct Uncommented<'a> {
    /// With the lines of the original.
    pub code: String,
    /// Each with the line that it starts on.
    pub comments: Vec<(u32, &'a str)>,
}

/// Matches a comment, a string or a character. Only a comment starts with `/`.
pub fn comment_or_literal() -> &'static Regex {
    pattern!(r#"//[^\n]*|/\*(?s:.*?)(?:\*/|\z)|"(?:[^"\\\n]|\\\r?(?s:.))*"?|'(?:[^'\\\n]|\\.[^'\n]{0,8})'"#)
}

pub fn uncommented(text: &str) -> Uncommented<'_> {
    let (mut code, mut comments) = (String::with_capacity(text.len()), Vec::new());
    let (mut from, mut line) = (0, 1);
    let breaks = |text: &str| text.bytes().filter(|&byte| byte == b'\n').count();
    for comment in comment_or_literal().find_iter(text).filter(|found| found.as_str().starts_with('/')) {
        let before = &text[from..comment.start()];
        line += breaks(before);
        comments.push((line as u32, comment.as_str()));
        let inside = breaks(comment.as_str());
        code.extend([before, " ", &"\n".repeat(inside)]);
        (from, line) = (comment.end(), line + inside);
    }
    code.push_str(&text[from..]);
    Uncommented { code, comments }
}
