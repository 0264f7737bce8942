//! What to ask a model about, and what came of it.

use dynamis_forecast::{Claims, Forecast};
use dynamis_llm::Request;
use dynamis_model::Program;

use crate::{Clearance, Sample, Steps, Templates};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    #[default]
    Deep,
    AllAtOnce,
    Phased,
}

/// A workload with samples of its input files.
#[derive(Clone, Debug, Default)]
pub struct SampledWorkload {
    pub weight: f64,
    pub description: String,
    pub samples: Vec<Sample>,
}

pub struct Job<'a> {
    pub program: &'a Program,
    pub clearance: Clearance,
    pub name: String,
    pub strategy: Strategy,
    /// At least one.
    pub workloads: Vec<SampledWorkload>,
    pub anonymise: bool,
    /// The tokens of all prompts and replies.
    pub budget: usize,
    /// The tokens of one prompt and its reply.
    pub context: usize,
    /// The most rounds in which `deep` reads source.
    pub rounds: usize,
    pub repeats: usize,
    pub templates: Templates,
    /// Told of each round, by name, before it is asked.
    pub progress: &'a dyn Fn(&str, &[&Request]),
}

pub struct Outcome {
    /// With the model's name left for the caller to fill in.
    pub forecast: Forecast,
    pub steps: Option<Steps>,
    pub requests: Vec<Request>,
    pub tokens: usize,
    pub notes: Vec<String>,
}

/// What a strategy found out about one workload.
pub struct Finding {
    pub claims: Claims,
    pub steps: Option<Steps>,
}

impl Strategy {
    pub const ALL: [Self; 3] = [Self::Deep, Self::AllAtOnce, Self::Phased];

    pub fn name(self) -> &'static str {
        match self {
            Self::Deep => "deep",
            Self::AllAtOnce => "all-at-once",
            Self::Phased => "phased",
        }
    }

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|strategy| strategy.name().eq_ignore_ascii_case(name))
    }
}

impl SampledWorkload {
    pub(crate) fn for_estimate(&self) -> dynamis_predictor::Workload {
        let input_bytes = self.samples.iter().map(|sample| sample.size).reduce(u64::saturating_add);
        dynamis_predictor::Workload { description: self.description.clone(), input_bytes }
    }
}
