//! Finds and reads `dynamis.forecast`.

use std::path::Path;

use anyhow::Result;
use dynamis_forecast::Claims;
pub use dynamis_launcher::read_forecast;
use dynamis_model::Program;

/// Tells the user what no longer fits. A stale forecast never stops a build: `forecast --check` is for that.
pub fn forecast_claims(path: &Path, program: &Program) -> Result<Claims> {
    let matched = read_forecast(path)?.match_to(program);
    eprintln!("note: using the forecast {} for {} functions", path.display(), matched.report.names);
    matched.report.notes().iter().for_each(|note| eprintln!("note: {note}"));
    Ok(matched.claims)
}
