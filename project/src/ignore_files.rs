//! Reading `.gitignore`, `.ignore` and Git's own exclusion files, as Git does.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use ignore::gitignore::{Gitignore, GitignoreBuilder};

/// Those of `paths` that exist and are ignored, themselves or by a folder, by the rules from `top` downwards.
pub(crate) fn ignored_under<'a>(top: &Path, paths: &[&'a Path]) -> HashSet<&'a Path> {
    let on_the_way: HashSet<PathBuf> = paths.iter().flat_map(|path| path.ancestors()).map(Into::into).collect();
    let last_rules: Vec<_> =
        on_the_way.iter().filter(|it| it.starts_with(top)).filter_map(|it| last_rule(it)).collect();
    let mut walk = ignore::WalkBuilder::new(top);
    walk.hidden(false).parents(false).require_git(false).filter_entry(move |entry| {
        let (path, is_folder) = (entry.path(), entry.file_type().is_some_and(|kind| kind.is_dir()));
        let mut above = last_rules.iter().filter(|rule| path != rule.path() && path.starts_with(rule.path()));
        on_the_way.contains(path) && !above.any(|rule| rule.matched(path, is_folder).is_ignore())
    });
    let reached: HashSet<PathBuf> = walk.build().flatten().map(ignore::DirEntry::into_path).collect();
    paths.iter().copied().filter(|&path| !reached.contains(path) && path.exists()).collect()
}

/// To Git, a carriage return ends a line only before a line feed or at the end of the file. The `ignore` crate knows
/// the first case alone.
fn last_rule(folder: &Path) -> Option<Gitignore> {
    let file = Some(folder.join(".gitignore")).filter(|file| file.is_file())?;
    let text = dynamis_files::read_text(&file).ok()?;
    let line = text.strip_suffix('\r')?.rsplit('\n').next()?;
    GitignoreBuilder::new(folder).add_line(None, line).ok()?.build().ok()
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    #[test]
    fn every_kind_of_line_end_means_what_it_means_to_git() {
        let scratch = tempfile::tempdir().unwrap();
        let (top, names) = (scratch.path(), ["a.c", "b.c", "gen/c.c"]);
        let git = |words: &[&str]| Command::new("git").args(words).current_dir(top).output().unwrap().stdout;
        git(&["init"]);
        let paths = names.map(|name| top.join(name));
        paths.iter().for_each(|path| dynamis_files::write(path, "").unwrap());
        for (rules, expected) in [
            ("a.c\nb.c", "a.c b.c"),
            ("\u{feff}a.c\r\ngen/\r\n", "a.c gen/c.c"),
            ("a.c\rb.c\r", ""),
            ("a.c\r", "a.c"),
            ("b.c\n/gen/\r", "b.c gen/c.c"),
        ] {
            dynamis_files::write(&top.join(".gitignore"), rules).unwrap();
            let of_git = dynamis_files::decode(&git(&[&["check-ignore"][..], &names].concat()));
            assert_eq!(of_git.trim().replace('\n', " "), expected, "{rules:?}");
            let ignored = ignored_under(top, &paths.each_ref().map(PathBuf::as_path));
            let ours: Vec<_> = names.into_iter().filter(|name| ignored.contains(&*top.join(name))).collect();
            assert_eq!(ours.join(" "), expected, "{rules:?}");
        }
    }
}
