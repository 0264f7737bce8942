//! What the model sees of a branch, a loop, a call target and a function. Training and prediction share this code.

pub mod branch;
pub mod condition;
pub mod function;
pub mod loops;
mod meaning;
pub mod target;

use dynamis_model::{CallSite, Function};
use dynamis_names::unqualified;

use crate::context::Context;
use crate::weights::Features;
use crate::words::for_each_stem;

/// One feature for each word of `text`, and one for its class, under `prefix`.
fn words(features: &mut dyn Features, prefix: &[&str], text: &str, value: f64) {
    let mut count = 0.0_f64;
    for_each_stem(text, |_| count += 1.0);
    let each = value / count.max(1.0).sqrt();
    for_each_stem(text, |stem| {
        let mut name = [stem; 4];
        name[..prefix.len()].copy_from_slice(prefix);
        features.add(&name[..=prefix.len()], each);
        if let Some(class) = meaning::class_of(stem) {
            name[prefix.len()..][..2].copy_from_slice(&["means", class]);
            features.add(&name[..prefix.len() + 2], value / 2.0 / count.powf(0.25));
        }
    });
}

fn callee_name<'a>(context: &Context<'a>, call: &'a CallSite) -> &'a str {
    let own = || call.targets.first().map_or("", |&callee| unqualified(&context.program[callee].name));
    call.external.as_deref().map_or_else(own, unqualified)
}

fn own_name(function: &Function) -> &str {
    unqualified(&function.name)
}

/// A count as one of a few ranges, so that the model can bend to it.
fn bucket(count: u64) -> &'static str {
    match count {
        0 => "0",
        1 => "1",
        2 => "2",
        3..=4 => "3-4",
        5..=9 => "5-9",
        10..=19 => "10-19",
        20..=49 => "20-49",
        50..=149 => "50-149",
        150..=499 => "150-499",
        _ => "500+",
    }
}
