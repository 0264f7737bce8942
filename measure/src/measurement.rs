//! What every reader of a profile returns.

use dynamis_profile::ProfileFile;

use crate::Format;

#[derive(Clone, Debug, PartialEq)]
pub struct Measurement {
    pub format: Format,
    /// Files are spelled as the measuring tool spelled them: see [`dynamis_profile::relative_to`]. Where a function's own line is 0,
    /// its lines are offsets from that unknown line.
    pub contents: ProfileFile,
    /// What the user should know about gaps in the counts.
    pub notes: Vec<String>,
}
