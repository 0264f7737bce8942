//! What each strategy asks, and what comes of the replies.

use std::fs;

use dynamis_pipeline::steps_file;

use super::*;

#[test]
fn deep_shows_the_code_that_is_built_and_its_counts_reach_the_prediction() {
    let project = project();
    project.write("data.txt", "shelf 1\nshelf 2\n");
    forecast(&project, &["--input", "count shelves", "--input-file", "data.txt", "--model", "tiny"]).succeeds();
    let prompts = take_prompts(&project);
    assert!(prompts.iter().all(|prompt| prompt.contains("> count shelves") && prompt.contains("| shelf 2")));
    let lines = prompts.iter().find(|prompt| prompt.contains("# The functions to predict")).unwrap();
    for shown in ["7|   total += rare(i);", "-> one of scan", "#define IS_RARE"] {
        assert!(lines.contains(shown), "{shown} is not in {lines}");
    }
    assert!(!lines.contains("traced_total"));

    let stored = project.read("dynamis.forecast");
    for kept in ["model tiny\n", "doubt 0\n", "workload 1 count shelves\nsample data.txt\n", "\n+4 10\n"] {
        assert!(stored.contains(kept), "{kept} is not in {stored}");
    }
    assert!(!stored.contains("total") && !stored.contains("31337"));
    assert!(stored.contains("@ lib/helpers.c rare 100 "));
    // A ranking keeps its second place at a quarter of the first or more, even against a stated count.
    let ranking = predicted(&project, &[]);
    assert_eq!((&ranking[0], ranking[1].0.as_str()), (&("often".into(), 9900.0), "rare"));
    assert_ne!(predicted(&project, &["--no-forecast"]), predicted(&project, &[]));
}

#[test]
fn replies_are_paid_for_once_until_the_cache_is_cleaned() {
    let project = project();
    std::thread::scope(|scope| _ = [(); 2].map(|()| scope.spawn(|| forecast(&project, &[]).succeeds())));
    let (first, _) = (project.read("dynamis.forecast"), take_prompts(&project));
    forecast(&project, &[]).succeeds();
    assert_eq!((take_prompts(&project).len(), project.read("dynamis.forecast")), (0, first));
    project.dynamis(&["cache"]).succeeds().says("replies: 3 entries");
    project.dynamis(&["cache", "clean", "answers"]).exits(2).says("holds no answers");
    project.dynamis(&["cache", "clean", "replies"]).succeeds().says("Removed 3 entries");
    forecast(&project, &[]).succeeds();
    assert_eq!(take_prompts(&project).len(), 3);
}

#[test]
fn an_exchange_goes_on_from_saved_replies_and_never_takes_those_about_other_sources() {
    let project = project();
    let run = || project.dynamis(&["forecast", "--exchange", "chat"]);
    let mut rounds = 0;
    while let Run { code: Some(1), stdout, .. } = run() {
        rounds += 1;
        assert!(rounds <= 4 && !project.path("dynamis.forecast").exists());
        for (prompt, reply) in stdout.lines().map(|line| line.split_once('\t').unwrap()) {
            assert!(project.read(prompt).contains(reply.trim_start_matches("chat/")));
            let text = if prompt.contains("lines") { LINES } else { RANKING };
            project.write(reply, format!("\u{feff}Here you are:\n```\n{text}\n```\n").replace('\n', "\r\n"));
        }
    }
    assert_eq!(predicted(&project, &[])[0], ("often".into(), 9900.0));
    project.write("app.c", format!("\n{MAIN}"));
    run().exits(1).says("survey.prompt.txt");
}

#[test]
fn phased_is_one_conversation_whose_steps_are_kept() {
    let project = project();
    project.write("ranking.txt", format!("It tallies widgets.\n{RANKING}"));
    forecast(&project, &["--strategy", "phased"]).succeeds();
    let prompts = take_prompts(&project);
    let turns = prompts.iter().map(|prompt| prompt.matches("[Your reply]").count());
    assert_eq!((prompts.len(), turns.max()), (11, Some(10)));
    let path = steps_file::beside(&project.path("dynamis.forecast"));
    let steps = steps_file::read(&path).unwrap();
    assert!(steps.domain.starts_with("It tallies widgets."));
    assert!(
        steps.steps.iter().map(|step| (step.step, &*step.functions[0].name)).eq((2..=11).map(|step| (step, "often")))
    );
    forecast(&project, &["--strategy", "all-at-once"]).succeeds();
    assert!(take_prompts(&project)[0].contains("85 %") && !path.exists());
}

#[test]
fn repeats_outvote_an_odd_ranking() {
    let project = project();
    let odd_first = "mkdir asked 2>/dev/null && echo rare, scan, often || cat ranking.txt";
    let options = ["--strategy", "all-at-once", "--repeats", "3", "--llm-command", odd_first];
    project.dynamis(&[&["forecast"], &options[..]].concat()).succeeds().says("Replies: 3");
    assert_eq!(predicted(&project, &[])[0].0, "often");
}

#[test]
fn workloads_merge_by_their_weights() {
    let project = project();
    project
        .write("model", MODEL.replace("cat lines.txt", r#"cat "$(grep -o 'heavy.txt' "$prompt" || echo lines.txt)""#));
    project.write("heavy.txt", LINES.replace("=100", "=900").replace("rare 100", "rare 900"));
    forecast(&project, &["--input", "light", "--weight", "3", "--input", "heavy.txt", "--weight", "1"]).succeeds();
    assert!(predicted(&project, &[]).contains(&("rare".into(), 300.0)));
    assert!(project.read("dynamis.forecast").contains("\n+4 30\n"));
    forecast(&project, &["--input", "a", "--input", "b", "--weight", "1"]).exits(2).says("one --weight for each");
    forecast(&project, &["--input", "a", "--weight", "-1"]).exits(2).says("positive");
}

#[test]
fn a_large_program_and_input_fit_the_window_and_the_budget_with_the_hottest_code_kept() {
    let project = project();
    let cold: String =
        (0..600).map(|n| format!("int a_cold_function_{n}(int x) {{ return x ? {n} : 1; }}\n")).collect();
    project.write("lib/helpers.c", cold + HELPERS);
    project.write(
        "data.sql",
        (0..9000).map(|n| format!("INSERT INTO t VALUES({n});\n")).collect::<String>() + "VACUUM;\n",
    );
    for strategy in ["deep", "all-at-once", "phased"] {
        let limits = ["--context", "4000", "--budget", "30000", "--input-file", "data.sql", "--strategy", strategy];
        _ = fs::remove_file(project.path("dynamis.forecast"));
        forecast(&project, &limits).succeeds();
        let prompts = take_prompts(&project);
        assert!(prompts.iter().all(|prompt| prompt.len() <= 3 * 3000), "{strategy}");
        assert!(prompts.concat().len() <= 3 * 30000 && prompts.concat().contains("VACUUM"), "{strategy}");
        assert!(prompts.iter().any(|prompt| prompt.contains("helpers.c:") && prompt.contains(" often")), "{strategy}");
    }
    forecast(&project, &["--budget", "100"]).exits(2).says("--budget is too small");
    forecast(&project, &["--context", "100"]).exits(2).says("--context is too small");
}

#[test]
fn templates_can_be_replaced() {
    let project = project();
    project.write("own/all-at-once.txt", "Rank {{ loop_closure_with_depths }} for\n{{ description }}");
    let options = ["--strategy", "all-at-once", "--templates", "own", "--input", "{{ 6 * 7 }}"];
    forecast(&project, &options).succeeds();
    let prompt = take_prompts(&project).remove(0);
    assert!(prompt.starts_with("Rank app.c: scan=1") && prompt.ends_with("{{ 6 * 7 }}"), "{prompt}");
    project.write("own/all-at-once.txt", "{{ no_such_value }}");
    forecast(&project, &options).exits(2).says("all-at-once.txt");
}
