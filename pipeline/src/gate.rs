//! Decides which files a prompt may draw on. Source, definitions, samples and a project's templates all pass here.
//!
//! An exclusion belongs to the folder of the file that states it, as in `.gitignore`. So it holds wherever the root is,
//! and however the sources were named.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use dynamis_forecast::{ANSWER_LIMIT, pattern};
use dynamis_model::Program;
use dynamis_project::{DEPENDENCIES, FORECAST_FILE, Settings, dependency_of, ignored_among, locked_crates};
use dynamis_prompts::{Clearance, Reason, Sample};
use dynamis_toolchain::real_path;
use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder, Glob};

use crate::prompt_files::{read_headers, read_sample};

pub struct Gate {
    root: PathBuf,
    /// The user's own patterns, which are relative to the root.
    exclude: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{} is {reason}, so it may not go to a model", path.display())]
pub struct Withheld {
    path: PathBuf,
    reason: Reason,
}

/// Who chose a file. A project's own files may come from a stranger.
#[derive(Clone, Copy, PartialEq)]
pub enum NamedBy {
    User,
    Project,
}

/// What an earlier forecast kept back.
#[derive(Default)]
pub struct Recorded {
    pub exclude: Vec<String>,
    pub anonymised: bool,
}

/// One list of patterns. A `!pattern` undoes only the patterns of its own list.
struct Exclusions {
    folder: PathBuf,
    stated_in: Option<PathBuf>,
    matcher: Gitignore,
}

impl Gate {
    pub fn new(root: &Path, exclude: Vec<String>) -> Self {
        Self { root: root.into(), exclude }
    }

    /// Macros are looked for in the headers under `folder`.
    pub fn clear(&self, program: &Program, folder: &Path) -> Result<Clearance> {
        let headers = read_headers(&self.root, folder, program);
        let own = program.own_functions().map(|(_, function)| &function.file);
        let names: BTreeSet<&String> = own.chain(headers.iter().map(|header| &header.path)).collect();
        let reasons = self.judge(&names.iter().map(|name| self.root.join(name)).collect::<Vec<_>>())?;
        let (public, own_list) = (locked_crates(folder).0, Exclusions::new(&self.root, &self.exclude, None)?);
        // A dependency's name is no path on the disk, so only patterns and its origin speak of it.
        let verdict = |name: &String, reason: Option<Reason>| match dependency_of(name) {
            Some(package) if !self.root.join(name).exists() && !matches!(reason, Some(Reason::Excluded { .. })) => {
                (!public.contains(package) && !own_list.lets_dependency_in(&self.root.join(name)))
                    .then_some(Reason::Private)
            }
            _ => reason,
        };
        let withheld =
            names.into_iter().zip(reasons).filter_map(|(name, reason)| Some((name.clone(), verdict(name, reason)?)));
        Ok(Clearance { exclude: self.exclude.clone(), withheld: withheld.collect(), headers })
    }

    pub fn sample(&self, path: &Path, named_by: NamedBy) -> Result<Sample> {
        self.admit(path, named_by)?;
        // The name goes into the forecast, which is committed, so it is no path of this machine.
        let real = real_path(path);
        let name = real.strip_prefix(&self.root).map_or(path.file_name().unwrap_or_default(), Path::as_os_str);
        read_sample(path, name.to_string_lossy().into_owned())
    }

    /// The user may name any file that is not excluded.
    pub fn admit(&self, path: &Path, named_by: NamedBy) -> Result<()> {
        let absolute = std::path::absolute(path).unwrap_or_else(|_| path.into());
        let place = absolute.parent().zip(absolute.file_name()).map(|(folder, name)| real_path(folder).join(name));
        match self.judge(&[place.unwrap_or(absolute)])?.remove(0) {
            Some(reason) if named_by == NamedBy::Project || matches!(reason, Reason::Excluded { .. }) => {
                Err(Withheld { path: path.into(), reason }.into())
            }
            _ => Ok(()),
        }
    }

    /// Why each of the absolute `paths` is kept back, if it is. A link must pass both as itself and as its target.
    fn judge(&self, paths: &[PathBuf]) -> Result<Vec<Option<Reason>>> {
        let targets: Vec<PathBuf> = paths.iter().map(|path| real_path(path)).collect();
        let folders: BTreeSet<&Path> = paths.iter().chain(&targets).flat_map(|path| path.ancestors().skip(1)).collect();
        let mut lists = vec![Exclusions::new(&self.root, &self.exclude, None)?];
        for folder in folders {
            lists.extend(Exclusions::stated_in(folder)?);
        }
        let ignored = ignored_among(&self.root, &targets.iter().map(PathBuf::as_path).collect::<Vec<_>>());
        let reason = |(path, target): (&PathBuf, &PathBuf)| {
            let excluded = lists.iter().find_map(|list| list.reason(path).or_else(|| list.reason(target)));
            // Generated source is often ignored, and may be let in again. Other files, such as keys, may not.
            let is_let_in = || {
                dynamis_analyzer::is_source(target)
                    && lists.iter().any(|list| list.matches(target).any(|found| found.is_whitelist()))
            };
            excluded.or_else(|| match target.strip_prefix(&self.root) {
                Err(_) => Some(Reason::Outside),
                Ok(_) if is_let_in() => None,
                Ok(inside) if inside.iter().any(|name| name.as_encoded_bytes().starts_with(b".")) => {
                    Some(Reason::Hidden)
                }
                Ok(_) => ignored.contains(target.as_path()).then_some(Reason::Ignored),
            })
        };
        Ok(paths.iter().zip(&targets).map(reason).collect())
    }
}

/// Whether a pattern that is relative to `root` applies to any file that a prompt could draw on.
pub fn has_file_matching(clearance: &Clearance, program: &Program, root: &Path, pattern: &str) -> Result<bool> {
    let list = Exclusions::new(root, &[pattern.trim_start_matches('!').into()], None)?;
    let mut files = clearance.files(program).map(|file| &file.path).chain(clearance.withheld.keys());
    Ok(files.any(|file| list.reason(&root.join(file)).is_some()))
}

impl Recorded {
    /// Reads line by line, so that the record holds even in a forecast that a merge has damaged.
    pub fn read(forecast: &Path) -> Result<Self> {
        if !forecast.is_file() {
            return Ok(Self::default());
        }
        let text = dynamis_files::read_text_within(forecast, ANSWER_LIMIT)?;
        let lines = || text.split(['\n', '\r']).map(str::trim);
        let exclude = lines().filter_map(|line| Some(pattern!(r"(?i)^exclude\s+(.+)").captures(line)?[1].to_owned()));
        let anonymised = lines().any(|line| pattern!(r"(?i)^anonymised\b").is_match(line));
        Ok(Self { exclude: exclude.collect(), anonymised })
    }
}

impl Exclusions {
    fn new(folder: &Path, patterns: &[String], stated_in: Option<PathBuf>) -> Result<Self> {
        let place = stated_in.clone().unwrap_or("--exclude".into());
        let unusable =
            |cause| anyhow!("cannot use a pattern of {}: {cause}. Write it as in .gitignore", place.display());
        let mut builder = GitignoreBuilder::new("");
        for pattern in patterns.iter().flat_map(|text| text.lines()) {
            builder.add_line(None, &as_in_gitignore(pattern, folder)).map_err(unusable)?;
        }
        Ok(Self { folder: folder.into(), matcher: builder.build().map_err(unusable)?, stated_in })
    }

    /// Those of the settings and of the forecast in `folder`.
    fn stated_in(folder: &Path) -> Result<Vec<Self>> {
        let (settings, forecast) = (folder.join(dynamis_project::SETTINGS_FILE), folder.join(FORECAST_FILE));
        let lists = [(Settings::exclusions_in(&settings)?, settings), (Recorded::read(&forecast)?.exclude, forecast)];
        let stated = lists.into_iter().filter(|(patterns, _)| !patterns.is_empty());
        stated.map(|(patterns, file)| Self::new(folder, &patterns, Some(file))).collect()
    }

    /// The verdicts on `path` and on the folders around it.
    fn matches<'a>(&'a self, path: &'a Path) -> impl Iterator<Item = Match<&'a Glob>> {
        let inside = path.strip_prefix(&self.folder).into_iter().flat_map(Path::ancestors);
        let named = inside.filter(|inside| !inside.as_os_str().is_empty()).enumerate();
        named.map(|(steps_up, inside)| self.matcher.matched(inside, steps_up > 0 || path.is_dir()))
    }

    /// A broad pattern such as `!*.rs` was not written with dependencies in mind.
    fn lets_dependency_in(&self, path: &Path) -> bool {
        self.matches(path)
            .any(|found| matches!(found, Match::Whitelist(glob) if glob.original().contains(DEPENDENCIES)))
    }

    /// As in Git, nothing in an excluded folder can be let in again.
    fn reason(&self, path: &Path) -> Option<Reason> {
        let glob = *self.matches(path).find(Match::is_ignore)?.inner()?;
        Some(Reason::Excluded { pattern: glob.original().into(), stated_in: self.stated_in.clone() })
    }
}

/// Git would match nothing with `./lib`, `lib\old` or a full path, and here that would send the file.
fn as_in_gitignore(pattern: &str, folder: &Path) -> String {
    let pattern = pattern!(r"\\(\w|$)").replace_all(pattern.trim(), "/$1");
    let (sign, path) = pattern.split_at(usize::from(pattern.starts_with('!')));
    let anchored = path.strip_prefix("./").or_else(|| path.strip_prefix(folder.to_str()?)?.strip_prefix('/'));
    anchored.map_or(pattern.to_string(), |rest| format!("{sign}/{rest}"))
}
