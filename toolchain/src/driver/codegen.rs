//! What the user chose with their own flags. Dynamis adds to these choices and never overrides one.

use serde::{Deserialize, Serialize};

use super::Invocation;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct CodegenOptions {
    pub optimises: bool,
    pub debug_info: bool,
    pub link_time_optimisation: bool,
    /// The build brings a profile of its own, or instruments to get one.
    pub own_profile: bool,
    pub function_sections: bool,
}

impl CodegenOptions {
    /// Where flags contradict each other, the last one counts.
    pub fn of(invocation: &Invocation) -> Self {
        let last = |verdict: fn(&str) -> Option<bool>| invocation.flags().rev().find_map(verdict).unwrap_or(false);
        Self {
            optimises: last(|flag| flag.strip_prefix("-O").map(|level| level != "0")),
            debug_info: last(asks_for_debug_info),
            link_time_optimisation: last(|flag| match flag {
                "-fno-lto" => Some(false),
                _ => (flag == "-flto" || flag.starts_with("-flto=")).then_some(true),
            }),
            own_profile: invocation.flags().any(is_about_a_profile),
            function_sections: last(|flag| match flag {
                "-fno-function-sections" => Some(false),
                _ => (flag == "-ffunction-sections").then_some(true),
            }),
        }
    }
}

/// `None` for flags such as `-gz` and `-gsplit-dwarf`, which shape debug information without asking for it.
fn asks_for_debug_info(flag: &str) -> Option<bool> {
    let kind = flag.strip_prefix("-g")?;
    match kind.strip_prefix("gdb").unwrap_or(kind) {
        "0" => Some(false),
        "" | "1" | "2" | "3" | "lldb" | "sce" | "dbx" | "mlt" | "full" | "line-tables-only" | "dwarf" => Some(true),
        other => other.starts_with("dwarf-").then_some(true),
    }
}

fn is_about_a_profile(flag: &str) -> bool {
    let name = flag.split('=').next().unwrap_or(flag);
    matches!(
        name,
        "-fprofile-use"
            | "-fprofile-instr-use"
            | "-fprofile-sample-use"
            | "-fauto-profile"
            | "-fprofile-generate"
            | "-fprofile-instr-generate"
            | "-fcs-profile-generate"
            | "-fprofile-arcs"
            | "-fbranch-probabilities"
            | "-fpseudo-probe-for-profiling"
            | "-coverage"
            | "--coverage"
    )
}

#[cfg(test)]
mod tests {
    use super::super::invocation::tests::parse;
    use super::*;

    #[test]
    fn the_last_word_on_debug_information_counts() {
        for (flags, expected) in [("-g", true), ("-g -g0", false), ("-g0 -ggdb3", true), ("-gz -gsplit-dwarf", false)] {
            assert_eq!(CodegenOptions::of(&parse(flags)).debug_info, expected, "{flags}");
        }
    }

    #[test]
    fn optimisation_lto_and_profiles_are_noticed() {
        let expected = CodegenOptions {
            optimises: true,
            link_time_optimisation: true,
            own_profile: true,
            ..CodegenOptions::default()
        };
        assert_eq!(CodegenOptions::of(&parse("-O0 -Os -flto=thin -fprofile-use=a.profdata")), expected);
        assert_eq!(CodegenOptions::of(&parse("-O2 -O0 -flto -fno-lto -Wl,-O1")), CodegenOptions::default());
    }
}
