//! What a model, a run or a person claims about a program. Internal to Dynamis: not a stable interface.
//!
//! `reply` reads a model's raw reply as an `Answer`, and `file` reads and writes `dynamis.forecast` as a `Forecast`.
//! Neither knows the program. `matching` ties both to the functions of one Program, as `Claims`, which the predictor
//! takes. A `fingerprint` tells whether a function's text has changed since.

mod claims;
mod comments;
mod file;
mod fingerprint;
mod matching;
mod number;
mod pattern;
mod physical_lines;
mod reply;

pub use claims::{
    Claim, Claims, IndirectTarget, LineBranches, LineRange, LineTarget, UnitClaims, per_line, with_instances_apart,
};
pub use comments::{Uncommented, comment_or_literal, uncommented};
pub use file::annotations::with_comments_of;
pub use file::contents::{
    ColdUnit, Forecast, Frozen, StatedWorkload, StoredBranches, StoredClaim, StoredKey, StoredShare, StoredTarget,
    WORTH_KEEPING, stored_path,
};
pub use file::format::FormatError;
pub use fingerprint::{Fingerprint, Fingerprinter, KeptPiece, file_fingerprint};
pub use matching::index::{FunctionIndex, is_delegating_variant};
pub use matching::report::{MatchReport, Matched};
pub use matching::staleness::{Changed, StaleFunction, Staleness};
pub use number::rounded;
pub use physical_lines::PhysicalLines;
pub use reply::answer::{ANSWER_LIMIT, Answer, Entry, FunctionRef};
pub use reply::parse::{parse_answer, without_thinking};

#[cfg(test)]
mod tests;
