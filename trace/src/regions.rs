//! Replaces the calls of a compressible region with one token.
//!
//! The analysis says which calls should occur together. Only a stretch of the trace that really matches is replaced,
//! so a wrong or stale region costs nothing but its effect.

use std::cmp::Reverse;
use std::collections::HashMap;

use dynamis_elf::demangled_name;

use crate::event::{Event, Token};

/// Calls that always occur together and in this order, by the symbols or names of the called functions.
pub type Region = Vec<String>;

type NameId = usize;

pub(super) struct Regions {
    names: HashMap<String, NameId>,
    /// By the first name, longest first.
    starting_with: Vec<Vec<Vec<NameId>>>,
    name_of_token: Vec<Option<NameId>>,
}

impl Regions {
    pub fn new(regions: &[Region]) -> Self {
        let mut names = HashMap::new();
        let mut id = |name: &String| {
            let next = names.len();
            *names.entry(name.clone()).or_insert(next)
        };
        let several_calls = regions.iter().filter(|region| region.len() > 1);
        let mut regions: Vec<Vec<_>> = several_calls.map(|region| region.iter().map(&mut id).collect()).collect();
        regions.sort_by_key(|region| Reverse(region.len()));
        let mut starting_with = vec![Vec::new(); names.len()];
        regions.into_iter().for_each(|region| starting_with[region[0]].push(region));
        Self { names, starting_with, name_of_token: Vec::new() }
    }

    /// Must be told of each event, in order.
    pub fn learn(&mut self, event: &Event, earlier: &[Event]) {
        let id = |name: String| self.names.get(&name).or_else(|| self.names.get(&demangled_name(&name))).copied();
        self.name_of_token.push(event.name(earlier).filter(|_| !self.names.is_empty()).and_then(id));
    }

    /// The length of the longest region that `tokens` start with, or else 1.
    pub fn length_at(&self, tokens: &[Token]) -> usize {
        let name = |token: &Token| self.name_of_token[*token as usize];
        let matches =
            |region: &&Vec<NameId>| tokens.iter().take(region.len()).map(name).eq(region.iter().copied().map(Some));
        name(&tokens[0]).and_then(|first| self.starting_with[first].iter().find(matches)).map_or(1, Vec::len)
    }
}
