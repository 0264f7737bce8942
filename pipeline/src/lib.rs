//! The steps over a whole program that several commands share, each with the arguments that steer it.
//! Internal to Dynamis: not a stable interface.
//!
//! `source` reads the program, by a compile database or the commands in `recorded`. `prediction` predicts it, with the
//! `forecast_file`. `measured`, `runs` and `rust_run` bring in what really ran, and `freeze` finishes a forecast.
//! `gate` decides which files a model may see, `prompt_files` reads them, and `steps_file` keeps its phased answers.
//! `outputs` guards the files that a command is about to replace.

pub mod forecast_file;
pub mod freeze;
pub mod gate;
pub mod measured;
pub mod outputs;
pub mod prediction;
pub mod prompt_files;
pub mod recorded;
pub mod runs;
pub mod rust_run;
pub mod source;
pub mod steps_file;
