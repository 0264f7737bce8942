//! Blocks, places and counts, with the compiler as the oracle.

use std::collections::{BTreeMap, HashMap};

use dynamis_analyzer::{BlockWeights, Options, analyze};
use dynamis_model::{Exit, Function, Operand, Test};

use super::built;
use crate::support::{Project, llvm};

fn function(project: &Project, name: &str, weights: BlockWeights) -> Function {
    let options = Options { paths: vec![project.root()], no_cache: true, weights, ..Options::default() };
    analyze(&options).unwrap().program.functions.into_iter().find(|function| function.name == name).unwrap()
}

/// The line and base discriminator of each call of a function `eN` in optimised IR.
fn places_in(ir: &str) -> BTreeMap<String, (u32, u32)> {
    let number = |text: &str, key: &str| -> Option<u32> {
        text.split_once(key)?.1.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
    };
    let nodes: HashMap<_, _> =
        ir.lines().filter(|line| line.starts_with('!')).filter_map(|line| Some((number(line, "!")?, line))).collect();
    let place = |line: &str| {
        let (callee, location) = (number(line, "@e")?, nodes[&number(line, "!dbg !")?]);
        let encoded = number(nodes[&number(location, "scope: !")?], "discriminator: ").unwrap_or(0);
        Some((format!("e{callee}"), (number(location, "line: ")?, encoded / 2)))
    };
    ir.lines().filter(|line| line.starts_with("  ")).filter_map(place).collect()
}

#[test]
fn places_are_those_of_an_optimised_build() {
    let declarations: String = (0..16).map(|n| format!("int e{n}(); ")).collect();
    let source = declarations
        + "struct Guard { ~Guard(); };
        int f(int n) {
          for (int i = e0(); i < e1() && e2(); i += e3()) { Guard g; if (e4()) continue; e5(); e6(); }
          switch (n) { case 1: e7(); case 2: e8(); break; default: n = e9() ? e10() : e11(); }
          try { e12(); } catch (...) { e13(); }
          return e14() || e15();
        }";
    let source = format!("extern \"C\" {{ {source} }}");
    let project = built(&[("a.cc", &source)]);
    let flags = "-O2 -gline-tables-only -fdebug-info-for-profiling -fno-unroll-loops -S -emit-llvm a.cc";
    project.clang(&Vec::from_iter(flags.split(' ')));
    let function = function(&project, "f", BlockWeights::None);
    let ours = function.call_sites().filter_map(|(_, call)| {
        Some((call.external.clone().filter(|name| name.starts_with('e'))?, (call.place.line, call.place.discriminator)))
    });
    let theirs = places_in(&project.read("a.ll").replace("\n          to label", " to label"));
    assert_eq!(theirs.len(), 16);
    assert_eq!(BTreeMap::from_iter(ours), theirs);
}

#[test]
fn branches_and_loops_are_told_in_the_sources_terms() {
    let source = "struct table { int flags; }; void work(void);
        void f(struct table *t, int mode) {
          if (__builtin_expect(mode == 3, 0)) return;
          for (int i = 0; i < 16; i += 2) if (!(t->flags & 4)) work();
        }";
    let function = function(&built(&[("a.c", source)]), "f", BlockWeights::None);
    let tests = function.blocks.iter().filter_map(|block| match &block.exit {
        Exit::Branch(test) => Some((test.left.clone(), test.test, test.right.clone(), test.expected)),
        _ => None,
    });
    let expected = [
        (Operand::Parameter { index: 1, name: "mode".into() }, Test::Equal, Operand::Constant(3), Some(false)),
        (Operand::Local("i".into()), Test::Less, Operand::Constant(16), None),
        (Operand::Bits(Operand::Field("flags".into()).into()), Test::NotEqual, Operand::Constant(0), None),
    ];
    assert_eq!(Vec::from_iter(tests), expected);
    assert_eq!(function.loops[0].trip_count, Some(8));
}

#[test]
fn measured_counts_reach_computed_gotos_and_code_that_optimising_changes() {
    let source = "#include <ctype.h>
        int sum;
        int main(void) {
          static void *table[] = {&&add, &&subtract, &&done};
          const char *code = \"0001012\";
          goto *table[*code++ - '0'];
          add: if (sum < 3) sum += tolower(sum); goto *table[*code++ - '0'];
          subtract: if (sum) sum--; goto *table[*code++ - '0'];
          done: return 0;
        }";
    let project = built(&[("a.c", source)]);
    project.clang(&["-fprofile-instr-generate", "a.c", "-o", "app"]);
    project.run("./app", &[]);
    project.run(&llvm("llvm-profdata"), &["merge", "default.profraw", "-o", "counts"]);
    let main = function(&project, "main", BlockWeights::Measured(project.path("counts")));
    let dispatch = main.blocks.iter().find(|block| block.exit == Exit::ComputedGoto).unwrap();
    assert_eq!((main.entry_count, &dispatch.weights[..]), (Some(1), &[4.0, 2.0, 1.0][..]));
}
