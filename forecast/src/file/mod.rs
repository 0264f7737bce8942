//! `dynamis.forecast`: its `contents`, their text `format`, and the user's `annotations`.

pub mod annotations;
pub mod contents;
pub mod format;
