//! What is known of the standard libraries, whose sources are not read.

mod common;
pub mod cpp;
pub mod rust;

pub use self::common::{Effect, boolean, element, field, indexed, integer, iterator};
use super::ty::Base;
use super::word::Word;

pub fn built_in_type(name: Word, is_rust: bool) -> Option<Base> {
    if is_rust { rust::built_in_type(name) } else { cpp::built_in_type(name) }
}
