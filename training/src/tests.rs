use dynamis_model::{Block, CallSite, Condition, Exit, Function, FunctionId, Program};
use dynamis_predictor::predict_with;

use super::*;

/// `main` calls `first` or `second`, and `first` nine times in ten.
fn run(name: &str, first: &str, second: &str, first_is_true_successor: bool) -> Run {
    let calling = |callee: &str| Block {
        calls: vec![CallSite { external: Some(callee.into()), ..CallSite::default() }],
        ..Block::default()
    };
    let mut successors = [(first, 900.0), (second, 100.0)];
    successors.rotate_left(usize::from(!first_is_true_successor));
    let test = Block {
        exit: Exit::Branch(Condition::default()),
        successors: vec![1, 2],
        weights: successors.map(|successor| successor.1).into(),
        ..Block::default()
    };
    let blocks = vec![test, calling(successors[0].0), calling(successors[1].0)];
    let main = Function { name: "main".into(), blocks, entry_count: Some(1000), ..Function::default() };
    let program = Program { functions: vec![main], entries: vec![FunctionId(0)], ..Program::default() };
    Run::new(name.into(), program, Workload::default())
}

fn runs() -> Vec<Run> {
    let shared = (0..60).map(|at| run(&format!("program {at}"), "advance", "complain", at % 2 == 0));
    shared.chain([run("odd one", "complain", "zebra", true)]).collect()
}

#[test]
fn a_word_of_many_programs_is_learned_and_one_programs_own_is_not() {
    let runs = runs();
    let weights = Trainer::new(&runs).train(|_| false);
    let unseen = run("unseen", "do_advance", "complain_loudly", false);
    let profile = predict_with(&unseen.program, &Default::default(), &unseen.workload, &weights).profile;
    assert!(profile.functions[0].branches[0].probability < 0.4, "{weights}");
    assert!(!weights.to_string().contains("zebra"));
}

#[test]
fn a_program_that_is_left_out_leaves_no_trace() {
    let runs = runs();
    let trainer = Trainer::new(&runs);
    let left_out = trainer.train(|name| name == "odd one").to_string();
    assert_eq!(left_out, Trainer::new(&runs[..runs.len() - 1]).train(|_| false).to_string());
    assert_ne!(left_out, trainer.train(|_| false).to_string());
}
