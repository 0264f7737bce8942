//! A profile, by file and line.

use std::path::Path;

use dynamis_model::{FunctionProfile, Profile};
use dynamis_names::{file_name, shared_ending};
use rustc_hash::FxHashMap;

use crate::scaling::Scaling;

pub struct Source<'a> {
    pub profile: &'a Profile,
    scaling: &'a Scaling,
    by_file_name: FxHashMap<&'a str, Vec<usize>>,
}

impl<'a> Source<'a> {
    pub fn new(profile: &'a Profile, scaling: &'a Scaling) -> Self {
        let mut by_file_name = FxHashMap::<_, Vec<_>>::default();
        for (at, function) in profile.functions.iter().enumerate().filter(|&(at, _)| scaling.includes(at)) {
            by_file_name.entry(file_name(&function.key.file)).or_default().push(at);
        }
        Self { profile, scaling, by_file_name }
    }

    /// The innermost function that holds the line. Of a template's instances, a `preferred` one or else the hottest.
    pub fn function_at(&self, file: &str, line: u32, preferred: impl Fn(&FunctionProfile) -> bool) -> Option<usize> {
        let fitness = |&at: &usize| {
            let function = &self.profile.functions[at];
            let holds_line = (function.key.line..=function.lines.last()?.0.line).contains(&line);
            let shared = shared_ending(file, &function.key.file);
            let is_same_file = shared
                == Path::new(file).iter().count().min(Path::new(&function.key.file).iter().count())
                || file.starts_with('.');
            let calls = function.calls.unwrap_or(0.0) as u64;
            (holds_line && is_same_file).then(|| ((shared, preferred(function), function.key.line, calls), at))
        };
        self.by_file_name.get(file_name(file))?.iter().filter_map(fitness).max().map(|(_, at)| at)
    }

    /// How often the most often run part of the line runs.
    pub fn line(&self, function: usize, line: u32) -> Option<f64> {
        let most = self.profile.functions[function].line_count(line)?;
        Some(self.scaling.line(function, most) as f64)
    }

    pub fn calls(&self, function: usize) -> Option<f64> {
        self.profile.functions[function].calls.map(|calls| self.scaling.line(function, calls) as f64)
    }
}
