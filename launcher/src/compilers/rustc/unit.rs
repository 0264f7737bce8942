//! The crate of a rustc command, and the project that it is compiled for.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::time::SystemTime;
use std::{env, os};

use anyhow::Result;
use dynamis_project::{FORECAST_FILE, FORECAST_VARIABLE, SETTINGS_FILE, nearest, portable_name, root_of};
use dynamis_toolchain::{CompileCommand, real_path};

use super::command::Rustc;
use crate::counts::CountSources;
use crate::depfile;
use crate::inputs::{Inputs, OVERRIDES_VARIABLE, Overrides};
use crate::records::LONG_AGO;

pub struct Crate {
    pub package: PathBuf,
    /// Its `directory` is where the search for the forecast starts.
    pub source: CompileCommand,
    pub depfile: PathBuf,
    pub root: PathBuf,
    pub inputs: Inputs,
    pub count_sources: CountSources,
}

impl Crate {
    /// `None` for a call that is none of our business. Without optimisation, a fetched crate may serve a build script.
    pub fn of(rustc: &Rustc) -> Result<Option<Self>> {
        let is_ours = rustc.makes_a_product() && (rustc.has("opt-level") || !rustc.is_fetched());
        let package = env::var_os("CARGO_MANIFEST_DIR").filter(|_| is_ours).map(|it| real_path(it.as_ref()));
        let (Some(package), Some(file), Some(depfile)) = (package, rustc.source(), rustc.depfile()) else {
            return Ok(None);
        };
        let directory = project_folder(&package, rustc.is_fetched(), &depfile);
        let overrides = Overrides::from_environment()?;
        let inputs = Inputs::of_folder(&directory, &overrides)?;
        let root = if overrides.root.is_some() { inputs.root.clone() } else { root_of(&inputs.root) };
        let source = CompileCommand { directory, file, arguments: Vec::new() };
        Ok(Some(Self { package, source, depfile, root, count_sources: CountSources::read(&inputs)?, inputs }))
    }

    pub fn runs(&self, package: &Path) -> bool {
        let manifest = portable_name(&self.root, &package.join("Cargo.toml"));
        self.count_sources.runs_under(manifest.trim_end_matches("Cargo.toml"))
    }

    /// Cargo looks at the times of a crate's inputs alone, and no depfile can name a forecast that is yet to be written.
    /// So the depfile names itself, with an old time: to touch it is to have the crate compiled again.
    pub fn amend_depfile(&self, profile: Option<&Path>) {
        let files = [self.inputs.files(), vec![&self.depfile]].concat();
        depfile::amend_for_cargo(&self.depfile, &files, profile, &[FORECAST_VARIABLE, OVERRIDES_VARIABLE]);
        let _ = File::open(&self.depfile).and_then(|file| file.set_modified(SystemTime::UNIX_EPOCH + LONG_AGO));
    }
}

/// Cargo compiles a dependency in that dependency's folder. The target folder leads back to the project, or else the
/// folder that Cargo itself runs in.
fn project_folder(package: &Path, is_fetched: bool, depfile: &Path) -> PathBuf {
    let of_cargo = fs::read_link(format!("/proc/{}/cwd", os::unix::process::parent_id())).ok();
    let is_marked =
        |folder: &PathBuf| [FORECAST_FILE, SETTINGS_FILE].iter().any(|name| nearest(folder, name).is_some());
    let marked = [real_path(&depfile.with_file_name(""))].into_iter().chain(of_cargo.clone()).find(is_marked);
    let project = marked.or(of_cargo).map(|folder| root_of(&folder));
    let is_outside =
        |project: &PathBuf| !package.starts_with(project) && (is_marked(project) || !is_marked(&package.into()));
    project.filter(|project| is_fetched || is_outside(project)).unwrap_or(package.into())
}
