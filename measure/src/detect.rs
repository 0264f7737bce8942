//! The first bytes of a file, by which its format is told.

/// Enough for the comments that `perf script --header` puts first.
pub(crate) const INSPECTED_BYTES: u64 = 256 << 10;

pub(crate) struct Start {
    pub bytes: Vec<u8>,
    text: String,
    is_json: bool,
}

impl Start {
    pub fn new(bytes: Vec<u8>) -> Self {
        let start = Self { text: dynamis_files::decode(&bytes), bytes, is_json: false };
        Self { is_json: start.first_line().trim_start().starts_with('{'), ..start }
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }

    pub fn has_magic(&self, magic: &[u8]) -> bool {
        self.bytes.starts_with(magic)
    }

    pub fn has_json_key(&self, keys: &[&str]) -> bool {
        self.is_json && keys.iter().any(|key| self.text.contains(&format!("\"{key}\"")))
    }

    /// Without blank lines. JSON has none, so that it is never taken for a format of lines.
    pub fn lines(&self) -> impl Iterator<Item = &str> {
        self.text.lines().filter(|line| !self.is_json && !line.trim().is_empty())
    }

    /// The first that is no comment.
    pub fn first_line(&self) -> &str {
        self.lines().find(|line| !line.starts_with('#')).unwrap_or_default()
    }

    /// Whether a line near the top begins with one of `headings`.
    pub fn has_heading(&self, headings: &[&str]) -> bool {
        self.lines().take(40).any(|line| headings.iter().any(|heading| line.trim_start().starts_with(heading)))
    }
}
