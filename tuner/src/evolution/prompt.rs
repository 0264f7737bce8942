//! What the model is told, and the script in its reply. It sees no source and no name of the user's program.

use dynamis_layout::HotGraph;
use dynamis_placement::ScriptError;

use crate::Trial;

const GUIDE: &str = include_str!("guide.txt");
const FENCE: &str = "```";
const LONGEST_IDEA: usize = 200;
/// Proposals of one round see the same results, so each is pointed another way.
const DIRECTIONS: [&str; 4] = [
    "how edges are weighted",
    "where runs of fall-throughs may split",
    "how chains are ordered",
    "how two or all three of the functions can work together",
];

/// What is the same in every prompt of a run.
pub(super) struct Task<'a> {
    pub graph: &'a HotGraph,
    /// What the cost measures.
    pub cost: &'a str,
    /// For each script.
    pub trials: usize,
}

/// `baseline` is the cost of the default policy.
pub(super) fn first(
    task: &Task,
    iteration: u32,
    parent: &Trial,
    parents: &[&Trial],
    ranked: &[&Trial],
    baseline: f64,
) -> String {
    let reward = |trial: &Trial| format!("{:+.2} %", 100.0 * (1.0 - trial.cost.unwrap_or(baseline) / baseline));
    let mut text =
        format!("{GUIDE}\nTHE PROGRAM\n\n{} blocks ran. By the size of the hottest code:\n", task.graph.block_count());
    for (bytes, count) in task.graph.heat_curve() {
        text += &format!("  the hottest {bytes} bytes run at least {count:.0} times\n");
    }
    text += &format!(
        "\nRESULTS SO FAR\n\nThe cost is {}. A reward is the cost saved against the default numbers.\n",
        task.cost
    );
    for trial in ranked {
        text += &format!("  policy {}: {}, {}\n", trial.iteration, reward(trial), idea(trial));
    }
    for trial in parents {
        let script = trial.policy.script.as_deref().unwrap_or("// No script.");
        let numbers = dynamis_placement::PolicyFile { script: None, ..trial.policy.clone() }.text();
        let numbers: Vec<_> = numbers.lines().filter(|line| line.contains('=')).skip(1).collect();
        text += &format!("\nPolicy {}, reward {}, tuned to {}\n", trial.iteration, reward(trial), numbers.join(", "));
        text += &format!("{FENCE}rhai\n{}\n{FENCE}\n", script.trim_end());
    }
    let direction = DIRECTIONS[(iteration - 1) as usize % DIRECTIONS.len()];
    format!(
        "{text}\nYOUR TASK\n\nWrite policy {iteration} by editing policy {}, to earn a higher reward. Think first about {direction}. \
         It will be tuned for {} trials. Reply with the whole new script in one {FENCE}rhai block, and make its first \
         line a comment that states the idea.",
        parent.iteration, task.trials
    )
}

fn idea(trial: &Trial) -> String {
    let Some(script) = &trial.policy.script else { return "no script".into() };
    let comment = script.lines().find_map(|line| line.trim().strip_prefix("//")).unwrap_or("no comment");
    comment.trim().chars().take(LONGEST_IDEA).collect()
}

pub(super) fn repair(error: &ScriptError) -> String {
    format!("That script was refused: {error}\n\nReply with the whole corrected script in one {FENCE}rhai block.")
}

/// The last fenced block that defines a function, or else the whole reply.
pub(super) fn script_in(reply: &str) -> &str {
    let answer = reply.rsplit("</think>").next().unwrap_or(reply);
    let blocks = answer.split(FENCE).skip(1).step_by(2).filter_map(|block| Some(block.split_once('\n')?.1));
    blocks.filter(|block| block.contains("fn ")).last().unwrap_or(answer)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_script_is_found_in_prose_in_a_cut_off_fence_or_bare() {
        let chatty = "<think>```\nfn a\n</think>Old:\n```rhai\nfn b\n```\nNew:\r\n```Rust\r\nfn c\n```\n```\n3 %\n```";
        assert_eq!([chatty, "Here:\n```\nfn d", "fn e"].map(script_in), ["fn c\n", "fn d", "fn e"]);
    }

    #[test]
    fn the_example_in_the_guide_is_a_valid_script() {
        assert_eq!(dynamis_placement::Script::compile(script_in(GUIDE)).unwrap().parameters().unwrap().len(), 1);
    }
}
