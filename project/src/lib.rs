//! Where a project begins, and what it has set. Internal to Dynamis: not a stable interface.

mod crates;
mod ignore_files;
mod ignored;
mod root;
mod settings;

pub use crates::{DEPENDENCIES, dependency_of, locked_crates, package_of, portable_name};
pub use ignored::ignored_among;
pub use root::{
    FORECAST_FILE, FORECAST_VARIABLE, SETTINGS_FILE, forecast_of, is_common_ground, marked_root, named_forecast,
    nearest, root_of,
};
pub use settings::{BuildSettings, Goal, LayoutExtent, Settings, WorkloadSettings, user_file, weightiest};
