//! What took effect, for each thing that was linked. Compilers and linkers ignore what does not match in silence, so
//! every figure here was read back from them.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::path::PathBuf;

use serde::Serialize;

use crate::records::{Effect, Entry, LayoutOutcome, LinkRecord, Outcome, Recorder, UnitRecord};

/// With less of the profile in effect, something is wrong. One that fits loses about a tenth, on lines that the
/// compiler has folded away before it reads the counts.
const EXPECTED_SHARE: f64 = 0.5;
const NAMES_SHOWN: usize = 5;
const NO_RECORD: &str = "Dynamis has no record of their compile";

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub products: Vec<Product>,
}

/// A program or a shared library or, with no path, the objects whose link Dynamis did not see.
#[derive(Debug, Default, Serialize)]
pub struct Product {
    pub path: Option<PathBuf>,
    pub status: Status,
    pub files: usize,
    /// The file that the counts came from.
    pub counts_file: Option<String>,
    pub measured_functions: usize,
    pub model_functions: usize,
    pub changed_functions: usize,
    pub unchecked_functions: usize,
    /// From 0 to 1. Of a Rust program's functions, and else of the counts.
    pub share_applied: Option<f64>,
    pub functions_applied: usize,
    #[serde(skip)]
    rust_functions: usize,
    pub cold_files: usize,
    pub files_not_read_back: usize,
    pub plain: Vec<Plain>,
    pub layout: Option<LayoutFacts>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    Optimised,
    Instrumented,
    /// Nothing in it was worth a profile.
    Cold,
    #[default]
    NotOptimised,
}

#[derive(Debug, Serialize)]
pub struct Plain {
    pub cause: String,
    pub files: Vec<String>,
}

#[derive(Debug, Default, Serialize)]
pub struct LayoutFacts {
    pub linker: Option<String>,
    pub moves_blocks: bool,
    pub asked: usize,
    pub in_order: Option<usize>,
    pub note: Option<String>,
}

impl Summary {
    /// Of several links to one file, the last counts.
    pub fn of(entries: &[Entry], recorder: &Recorder) -> Self {
        let links: BTreeMap<_, &LinkRecord> =
            entries.iter().filter_map(Entry::linked).map(|it| (&it.output, it)).collect();
        let linked: BTreeSet<_> = entries.iter().filter_map(Entry::linked).flat_map(|link| &link.units).collect();
        let records =
            |keys: &mut dyn Iterator<Item = &String>| keys.filter_map(|key| recorder.find(key)).collect::<Vec<_>>();
        let mut products = Vec::new();
        for (path, link) in links {
            let mut product = Product::of(&records(&mut link.units.iter()), &link.unknown);
            (product.path, product.layout) = (Some(path.clone()), Some(LayoutFacts::of(&link.layout)));
            products.push(product);
        }
        let loose: BTreeSet<_> =
            entries.iter().filter_map(Entry::compiled).map(|it| &it.key).filter(|key| !linked.contains(key)).collect();
        products.extend((!loose.is_empty()).then(|| Product::of(&records(&mut loose.into_iter()), &[])));
        Self { products }
    }

    /// Whether something was optimised, and nothing was left plain that could have been.
    pub fn took_effect(&self) -> bool {
        let is_sound = |product: &Product| {
            product.status != Status::NotOptimised
                && !product.fits_badly()
                && product
                    .plain
                    .iter()
                    .all(|plain| plain.cause == NO_RECORD && plain.files.iter().all(|file| file.ends_with(".a")))
        };
        self.products.iter().all(is_sound) && self.products.iter().any(|product| product.status != Status::Cold)
    }

    /// Clusters of blocks are not where they were asked to be, so a binary may be slower than without them.
    pub fn has_stray_blocks(&self) -> bool {
        let mut layouts = self.products.iter().filter_map(|product| product.layout.as_ref());
        layouts.any(|layout| layout.moves_blocks && layout.in_order.is_some_and(|in_order| in_order < layout.asked))
    }
}

impl Product {
    fn of(units: &[UnitRecord], unknown: &[String]) -> Self {
        let mut product = Self { files: units.len(), ..Self::default() };
        let (mut plain, mut is_instrumented) = (BTreeMap::<&str, Vec<String>>::new(), false);
        // A header's function is compiled in many units and counts once, where it took most.
        let mut effects = BTreeMap::<&String, Effect>::new();
        for UnitRecord { command, outcome, origins, .. } in units {
            match outcome {
                Outcome::Applied(functions) => {
                    for (symbol, &effect) in functions {
                        let best = effects.entry(symbol).or_insert(effect);
                        *best = if effect.applied > best.applied { effect } else { *best };
                    }
                }
                Outcome::Counted { offered, applied } => {
                    product.rust_functions += offered;
                    product.functions_applied += applied;
                }
                Outcome::NotReadBack => product.files_not_read_back += 1,
                Outcome::Cold => product.cold_files += 1,
                Outcome::NothingToCount => {}
                Outcome::Instrumented => is_instrumented = true,
                Outcome::Plain(cause) => plain
                    .entry(cause)
                    .or_default()
                    .push(command.file.file_name().unwrap_or_default().display().to_string()),
            }
            product.counts_file = product.counts_file.or(origins.file.clone());
            product.changed_functions += origins.changed;
            product.unchecked_functions += origins.unchecked;
        }
        product.measured_functions =
            units.iter().flat_map(|unit| &unit.origins.measured).collect::<BTreeSet<_>>().len();
        product.model_functions = units.iter().flat_map(|unit| &unit.origins.modelled).collect::<BTreeSet<_>>().len();
        let sum = |part: fn(&Effect) -> u64| effects.values().map(|effect| part(effect) as f64).sum::<f64>();
        let (applied, offered) = match product.rust_functions {
            0 => (sum(|effect| effect.applied), sum(|effect| effect.offered)),
            all => (product.functions_applied as f64, all as f64),
        };
        product.share_applied = (offered > 0.0).then(|| applied / offered);
        product.functions_applied += effects.values().filter(|effect| effect.applied > 0).count();
        plain.extend((!unknown.is_empty()).then(|| (NO_RECORD, unknown.to_vec())));
        product.plain = plain.into_iter().map(|(cause, files)| Plain { cause: cause.into(), files }).collect();
        product.status = match () {
            _ if is_instrumented => Status::Instrumented,
            _ if product.functions_applied + product.files_not_read_back > 0 => Status::Optimised,
            _ if product.plain.is_empty() && product.share_applied.is_none() && product.files > 0 => Status::Cold,
            _ => Status::NotOptimised,
        };
        product
    }

    pub fn fits_badly(&self) -> bool {
        self.share_applied.is_some_and(|share| share < EXPECTED_SHARE)
    }

    fn counts(&self) -> String {
        let file = self.counts_file.as_deref().unwrap_or_default();
        let by_a_model = format!("{} by a model", counted(self.model_functions, "function"));
        let text = match (self.measured_functions, self.model_functions) {
            (0, 0) if file.is_empty() => "predicted: each file's own estimate (`dynamis forecast` does better)".into(),
            (0, 0) => format!("predicted: the static estimate in {file}"),
            (0, _) => format!("predicted: {by_a_model}, the rest by the static estimate"),
            (measured, _) => {
                let state = match (self.changed_functions, self.unchecked_functions) {
                    (0, 0) => "which is fresh",
                    (0, _) => "which has no fingerprints to tell whether it is fresh",
                    _ => "which is partly stale",
                };
                format!("from {file}, {state}: {} measured", counted(measured, "function"))
            }
        };
        if self.changed_functions > 0 {
            format!("{text}; {} changed and predicted", self.changed_functions)
        } else {
            text
        }
    }
}

impl LayoutFacts {
    fn of(layout: &LayoutOutcome) -> Self {
        match layout.clone() {
            LayoutOutcome::Ordered { linker, moves_blocks, asked, in_order, limit } => {
                Self { linker: Some(linker), moves_blocks, asked, in_order, note: limit }
            }
            LayoutOutcome::Left(cause) => Self { note: Some(cause), ..Self::default() },
        }
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

impl fmt::Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        self.products.iter().try_for_each(|product| product.fmt(out))
    }
}

impl fmt::Display for Product {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let files = counted(self.files, "file");
        match (&self.path, self.status) {
            (None, _) => writeln!(out, "Compiled {files}, whose link Dynamis did not see")?,
            (Some(path), Status::Optimised) => writeln!(out, "Optimised {}", path.display())?,
            (Some(path), Status::Instrumented) => writeln!(out, "Instrumented {}", path.display())?,
            (Some(path), Status::Cold) => writeln!(out, "Linked {}, which has no hot code", path.display())?,
            (Some(path), Status::NotOptimised) => writeln!(out, "Not optimised: {}", path.display())?,
        }
        if let Some(share) = self.share_applied {
            writeln!(out, "  counts   {}", self.counts())?;
            let (percent, applied) = ((share * 100.0).floor(), self.functions_applied);
            match self.rust_functions {
                0 => writeln!(
                    out,
                    "  profile  {percent} % of the counts took effect, in {} of {files}",
                    counted(applied, "function")
                )?,
                offered => writeln!(out, "  profile  {applied} of {offered} functions took their counts")?,
            }
        }
        if self.files_not_read_back > 0 {
            let files = counted(self.files_not_read_back, "file");
            writeln!(
                out,
                "  profile  given to {files} and not checked: the build's own flags keep the compiler from reporting on it"
            )?;
        }
        if self.cold_files > 0 {
            writeln!(out, "  cold     {}, by the forecast", counted(self.cold_files, "file"))?;
        }
        for Plain { cause, files } in &self.plain {
            let more = if files.len() > NAMES_SHOWN {
                format!(" and {} more", files.len() - NAMES_SHOWN)
            } else {
                String::new()
            };
            writeln!(out, "  plain    {}{more}: {cause}", files[..files.len().min(NAMES_SHOWN)].join(", "))?;
        }
        match self.layout.as_ref().filter(|layout| self.status == Status::Optimised || layout.linker.is_some()) {
            Some(LayoutFacts { linker: Some(linker), moves_blocks, asked, in_order, note }) => {
                let what = if *moves_blocks { "functions and clusters of blocks" } else { "functions" };
                let note = note.as_ref().map(|note| format!("; {note}")).unwrap_or_default();
                match in_order {
                    Some(in_order) => {
                        writeln!(out, "  layout   {in_order} of {asked} {what} are in order ({linker}){note}")
                    }
                    None => writeln!(
                        out,
                        "  layout   {asked} {what} were ordered ({linker}); a stripped binary cannot be checked{note}"
                    ),
                }
            }
            Some(LayoutFacts { note, .. }) => {
                writeln!(out, "  layout   left to the linker: {}", note.as_deref().unwrap_or_default())
            }
            None => Ok(()),
        }
    }
}
