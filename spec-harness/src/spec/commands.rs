//! `speccmds.cmd`: the commands that `specinvoke` runs, one on each line after its options.
//!
//!     -C /spec/benchspec/CPU/505.mcf_r/run/run_base_test_mine.0000
//!     -o inp.out -e inp.err ../run_base_test_mine.0000/mcf_r_base.mine inp.in > inp.out 2>> inp.err

use std::collections::BTreeSet;

#[derive(Debug, Default, PartialEq)]
pub(super) struct Command {
    /// The program's arguments.
    pub words: Vec<String>,
    input: Option<String>,
    output: Option<String>,
    errors: Option<String>,
}

/// The commands of one copy of the benchmark. An error completes a sentence about the file.
pub(super) fn parse(text: &str, program: &str) -> Result<Vec<Command>, String> {
    let mut commands = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        match line.split_whitespace().next() {
            // Each copy of a rate run starts with its own folder.
            Some("-C") if !commands.is_empty() => break,
            Some("-i" | "-o" | "-e" | "-c" | "-b") => {}
            Some(first) if !first.starts_with(['-', '#']) && line.contains(&format!("{program}_")) => {}
            _ => continue,
        }
        let command = shlex::split(line).and_then(|words| Command::of(words, program)).ok_or_else(|| {
            format!("does not run {program} plainly on line {number}. Set the run up with a config file that has no `submit`")
        })?;
        commands.push(command);
    }
    if commands.is_empty() {
        return Err(format!("has no command that runs {program}. Set the run up again with `runcpu --action setup`"));
    }
    Ok(commands)
}

impl Command {
    /// What stands before the program, such as `numactl`, is left out.
    fn of(words: Vec<String>, program: &str) -> Option<Self> {
        let is_program = |word: &str| {
            let name = word.rsplit('/').next().and_then(|name| name.strip_prefix(program));
            name.is_some_and(|rest| rest.starts_with("_base.") || rest.starts_with("_peak."))
        };
        let mut command = Self::default();
        let mut words = words.into_iter().peekable();
        while let Some(option) = words.next_if(|word| word.starts_with('-')) {
            let value = Some(words.next()?);
            match option.as_str() {
                "-i" => command.input = value,
                "-o" => command.output = value,
                "-e" => command.errors = value,
                _ => {}
            }
        }
        words.find(|word| is_program(word) && !word.contains(' '))?;
        while let Some(word) = words.next() {
            match word.as_str() {
                "<" => command.input = Some(words.next()?),
                ">" | ">>" => command.output = Some(words.next()?),
                "2>" | "2>>" => command.errors = Some(words.next()?),
                "0<&-" => {}
                "|" | ";" | "&&" => return None,
                _ => command.words.push(word),
            }
        }
        Some(command)
    }

    fn shell_line(&self) -> String {
        let words: String = self.words.iter().map(|word| format!(" {}", quoted(word))).collect();
        let redirected =
            |mark: &str, file: &Option<String>| file.as_ref().map(|file| format!(" {mark}{}", quoted(file)));
        let [input, output, errors] = [("<", &self.input), (">", &self.output), ("2>", &self.errors)]
            .map(|(mark, file)| redirected(mark, file).unwrap_or_default());
        let show_errors = self.errors.as_ref().map(|file| format!("cat -- {} >&2; ", quoted(file))).unwrap_or_default();
        format!("program{words}{input}{output}{errors} || {{ status=$?; {show_errors}exit $status; }}\n")
    }
}

/// Runs the commands, and prints their outputs and those of the `results` that they wrote.
pub(super) fn run_script(commands: &[Command], results: &[String]) -> String {
    let outputs = commands.iter().filter_map(|command| command.output.as_ref());
    let files: BTreeSet<_> = outputs.chain(results).map(|file| quoted(file)).collect();
    let files = Vec::from_iter(files).join(" ");
    let lines: String = commands.iter().map(Command::shell_line).collect();
    format!("rm -f -- {files}\n{lines}for file in {files}; do [ ! -f \"$file\" ] || cat -- \"$file\"; done\n")
}

/// One word for the shell.
pub(super) fn quoted(word: &str) -> String {
    shlex::Quoter::new().allow_nul(true).quote(word).unwrap_or_default().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_copy_is_read_without_its_launcher_and_redirections() {
        let text = "-E PS1 'it'\\''s\n-r\n-N C\n-C /run.0000\n\
            -i a.in -o a.out -e a.err numactl -m 0 ../run.0000/app_r_base.x -o 'b c' < a.in > a.out 2>> a.err\n\
            -C /run.0001\n-o a.out ../run.0001/app_r_base.x\n";
        let named = |name: &str| Some(name.to_owned());
        let words = vec!["-o".into(), "b c".into()];
        let expected = [Command { words, input: named("a.in"), output: named("a.out"), errors: named("a.err") }];
        assert_eq!(parse(text, "app_r").unwrap(), expected);
        assert_eq!(parse(&text.replace('\n', "\r\n"), "app_r").unwrap(), expected);
    }

    #[test]
    fn what_cannot_be_repeated_is_refused() {
        for (text, cause) in [
            ("", "has no command"),
            ("-r\n-o a.out -e", "line 2"),
            ("-o a.out ./other_r_base.x", "line 1"),
            ("-o a.out echo \"./app_r_base.x 1\" > run.sh ; sh run.sh", "no `submit`"),
        ] {
            assert!(parse(text, "app_r").unwrap_err().contains(cause), "{text}");
        }
    }
}
