//! What can be scored: Dynamis with and without a model's claims, and the baselines.

use std::path::PathBuf;

use anyhow::Result;
use clap::ValueEnum;
use dynamis_analyzer::{BlockWeights, CallGraph};
use dynamis_forecast::Claims;
use dynamis_model::{FunctionProfile, Profile, Program};

use crate::Subject;
use crate::corpus::with_answer;

#[derive(ValueEnum, Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuiltIn {
    /// Dynamis with the forecast or the --answer, where there is one
    Forecast,
    /// Dynamis with no model
    Estimate,
    /// LLVM's static branch probabilities, propagated over Dynamis's call graph; needs a compile database
    Llvm,
    /// The interprocedural loop depth alone
    LoopDepth,
    /// The truth itself: the best possible
    Truth,
    /// Nothing, to score only the analyzer or --answers
    None,
}

pub enum Predictor {
    BuiltIn(BuiltIn),
    /// A folder of answers and forecasts. Several for one program are repeats.
    Answers(PathBuf),
}

impl Predictor {
    pub fn name(&self) -> String {
        match self {
            Self::BuiltIn(kind) => kind.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default(),
            Self::Answers(folder) => folder.display().to_string(),
        }
    }

    /// Where its forecasts or answers may be.
    pub(super) fn files(&self, subject: &Subject) -> Result<Vec<PathBuf>> {
        match self {
            Self::BuiltIn(BuiltIn::Forecast) => Ok(Vec::from_iter(subject.told.forecast_file(subject.analysis))),
            Self::BuiltIn(_) => Ok(Vec::new()),
            Self::Answers(folder) => subject.answers_in(folder),
        }
    }

    /// One for each repeat. None where the predictor has nothing to say about this program.
    pub(super) fn profiles(&self, subject: &Subject) -> Result<Vec<Profile>> {
        let program = &subject.analysis.program;
        Ok(match self {
            Self::BuiltIn(BuiltIn::Forecast) => match subject.told.claims(subject.analysis)? {
                claims if claims == Claims::default() => Vec::new(),
                claims => vec![predict(subject, &claims)?],
            },
            Self::BuiltIn(BuiltIn::Estimate) => vec![predict(subject, &Claims::default())?],
            Self::BuiltIn(BuiltIn::Llvm) if !program.from_compiler => Vec::new(),
            Self::BuiltIn(BuiltIn::Llvm) => {
                vec![dynamis_predictor::from_weights(&(subject.analyze_with)(BlockWeights::LlvmStatic)?.program)]
            }
            Self::BuiltIn(BuiltIn::None) => Vec::new(),
            Self::BuiltIn(BuiltIn::LoopDepth) => vec![by_loop_depth(program)],
            Self::BuiltIn(BuiltIn::Truth) => vec![subject.truth.to_profile()],
            Self::Answers(folder) => {
                let answered = |file| predict(subject, &with_answer(&subject.told, file).claims(subject.analysis)?);
                subject.answers_in(folder)?.into_iter().map(answered).collect::<Result<_>>()?
            }
        })
    }
}

fn predict(subject: &Subject, claims: &Claims) -> Result<Profile> {
    Ok(subject.told.predict_from(&subject.analysis.program, claims)?.profile)
}

fn by_loop_depth(program: &Program) -> Profile {
    let graph = CallGraph::of(program);
    let functions = program.own_functions().map(|(id, function)| {
        let depth = Some(f64::from(graph.loop_depth(id)));
        let (aliases, always_inline) = (function.aliases.clone(), function.traits.always_inline);
        FunctionProfile {
            key: function.into(),
            aliases,
            always_inline,
            calls: depth,
            cost: depth,
            ..Default::default()
        }
    });
    Profile { functions: functions.collect(), ..Profile::default() }
}
