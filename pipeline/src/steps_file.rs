//! The file beside a forecast that keeps the steps of the `phased` strategy.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use dynamis_prompts::Steps;

pub fn beside(forecast: &Path) -> PathBuf {
    forecast.with_added_extension("steps.json")
}

pub fn write(path: &Path, steps: &Steps) -> Result<()> {
    Ok(dynamis_files::write_with(path, |out| Ok(serde_json::to_writer_pretty(out, steps)?))?)
}

pub fn read(path: &Path) -> Result<Steps> {
    let advice = "Write it again with `dynamis forecast --strategy phased`";
    Steps::parse(&dynamis_files::read_text(path)?)
        .map_err(|cause| anyhow!("cannot read {}: {cause}. {advice}", path.display()))
}
