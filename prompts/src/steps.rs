//! What `phased` found at each step, kept for `eval`. It holds the model's own words, so it is not part of the forecast.

use dynamis_model::Program;
use serde::{Deserialize, Serialize};

use crate::catalog::Catalog;

const SCHEMA: u32 = 1;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Steps {
    schema: u32,
    /// The problem and the algorithms, as the model deduced them in step 1.
    pub domain: String,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Step {
    pub step: usize,
    /// The most often called first.
    pub functions: Vec<RankedFunction>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankedFunction {
    pub name: String,
    pub file: String,
    pub line: u32,
}

impl Default for Steps {
    fn default() -> Self {
        Self { schema: SCHEMA, domain: String::new(), steps: Vec::new() }
    }
}

impl Steps {
    /// The error says what is wrong with the text.
    pub fn parse(json: &str) -> Result<Self, String> {
        let value: serde_json::Value = serde_json::from_str(json).map_err(|cause| cause.to_string())?;
        if value["schema"] != SCHEMA {
            return Err(format!("its schema is {}, and this Dynamis reads {SCHEMA}", value["schema"]));
        }
        serde_json::from_value(value).map_err(|cause| cause.to_string())
    }
}

impl Step {
    pub(crate) fn new(step: usize, real: &Program, catalog: &Catalog, ranking: &[usize]) -> Self {
        let ranked = |&function: &usize| {
            let function = &real[catalog.functions[function].ids[0]];
            RankedFunction { name: function.name.clone(), file: function.file.clone(), line: function.line }
        };
        Self { step, functions: ranking.iter().map(ranked).collect() }
    }
}
