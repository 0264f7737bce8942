//! A profile with the counts on its binaries.

use dynamis_model::{BinaryProfile, Profile};

/// What a profile file holds, whatever its format.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProfileFile {
    pub profile: Profile,
    /// Counts on the machine code of each measured binary, the busiest first. Empty for a prediction.
    pub binaries: Vec<BinaryProfile>,
}

impl From<Profile> for ProfileFile {
    fn from(profile: Profile) -> Self {
        Self { profile, binaries: Vec::new() }
    }
}
