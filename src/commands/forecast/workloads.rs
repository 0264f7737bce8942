//! The workloads to ask about: from the flags, from the settings, or from the forecast that is being updated.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use dynamis_forecast::Forecast;
use dynamis_pipeline::gate::{Gate, NamedBy, Withheld};
use dynamis_project::{Settings, WorkloadSettings};
use dynamis_prompts::SampledWorkload;

#[derive(clap::Args)]
pub struct WorkloadArgs {
    /// The workload in your own words, such as "compress a 1 MB text file with -9"; repeat it for several
    #[arg(long = "input", value_name = "TEXT", allow_hyphen_values = true)]
    pub inputs: Vec<String>,
    /// A file that the workload reads. The model sees samples of it; may be repeated
    #[arg(long = "input-file", value_name = "FILE")]
    input_files: Vec<PathBuf>,
    /// How often each --input or --from is run, relative to the others; give one for each [default: 1]
    #[arg(long = "weight", value_name = "N", allow_negative_numbers = true)]
    pub weights: Vec<f64>,
}

impl WorkloadArgs {
    pub fn read(&self, settings: &Settings, gate: &Gate) -> Result<Vec<SampledWorkload>> {
        ensure!([0, self.inputs.len()].contains(&self.weights.len()), "give one --weight for each --input, or none");
        let given = |(at, input): (usize, &String)| WorkloadSettings {
            input: input.clone(),
            input_file: Vec::new(),
            weight: self.weights.get(at).copied(),
        };
        let stated = match self.inputs.is_empty() {
            true => settings.workloads.clone(),
            false => self.inputs.iter().enumerate().map(given).collect(),
        };
        if stated.is_empty() && self.input_files.is_empty() {
            eprintln!("note: the model will guess the workload. It does better with --input and --input-file");
        }
        self.sampled(stated, gate, if settings.project_chose_workloads { NamedBy::Project } else { NamedBy::User })
    }

    pub fn of_forecast(&self, forecast: &Forecast, root: &Path, gate: &Gate) -> Result<Vec<SampledWorkload>> {
        let is_at_hand = |path: &PathBuf| {
            let is_at_hand = path.is_file() && gate.admit(path, NamedBy::Project).is_ok();
            if !is_at_hand && self.input_files.is_empty() {
                eprintln!("note: the sample {} is missing or kept back. Name it with --input-file", path.display());
            }
            is_at_hand
        };
        let stated = forecast.workloads.iter().map(|workload| WorkloadSettings {
            input: workload.description.clone(),
            input_file: workload.samples.iter().map(|name| root.join(name)).filter(is_at_hand).collect(),
            weight: Some(workload.weight),
        });
        self.sampled(stated.collect(), gate, NamedBy::Project)
    }

    /// Files on the command line replace any others.
    fn sampled(
        &self,
        mut stated: Vec<WorkloadSettings>,
        gate: &Gate,
        named_by: NamedBy,
    ) -> Result<Vec<SampledWorkload>> {
        if stated.is_empty() {
            stated.push(WorkloadSettings::default());
        }
        let named_by = if self.input_files.is_empty() { named_by } else { NamedBy::User };
        let advice = "cannot use input-file of dynamis.toml. Choose another, or name it with --input-file";
        let sample = |path: &PathBuf| match gate.sample(path, named_by) {
            Err(refusal) if refusal.is::<Withheld>() && named_by == NamedBy::Project => Err(refusal.context(advice)),
            result => result,
        };
        let workload = |WorkloadSettings { input, input_file, weight }| {
            let weight = weight.unwrap_or(1.0);
            ensure!((1e-9..=1e9).contains(&weight), "a workload has the weight {weight}. Give it a positive one");
            let files = if self.input_files.is_empty() { &input_file } else { &self.input_files };
            let samples = files.iter().map(sample);
            Ok(SampledWorkload { weight, description: input, samples: samples.collect::<Result<_, _>>()? })
        };
        stated.into_iter().map(workload).collect()
    }
}
