//! A program cut into its translation units, each as the launcher would see it alone.

use std::collections::BTreeMap;

use dynamis_model::{CallKind, Function, FunctionId, Program};

/// Of a program with more units, an even sample is taken.
const MOST_UNITS: usize = 32;

pub struct Unit {
    pub program: Program,
    /// Each of its functions in the whole program.
    pub origins: Vec<FunctionId>,
}

pub fn split(program: &Program) -> Vec<Unit> {
    let mut members = BTreeMap::<_, Vec<_>>::new();
    for id in program.ids() {
        program[id].units.iter().for_each(|unit| members.entry(unit).or_default().push(id));
    }
    let stride = members.len().div_ceil(MOST_UNITS).max(1);
    members.into_values().step_by(stride).map(|origins| Unit { program: part(program, &origins), origins }).collect()
}

fn part(program: &Program, origins: &[FunctionId]) -> Program {
    let functions: Vec<_> = origins.iter().map(|&id| alone(program, origins, id)).collect();
    let exported = (0..).zip(&functions).filter(|(_, it)| !it.traits.internal && !it.traits.library);
    let defines = |path: &String| functions.binary_search_by(|function| function.file.cmp(path)).is_ok();
    Program {
        entries: exported.map(|(at, _)| FunctionId(at)).collect(),
        initialisers: Vec::new(),
        sources: program.sources.iter().filter(|source| defines(&source.path)).cloned().collect(),
        from_compiler: program.from_compiler,
        functions,
    }
}

/// The function with only those targets of its calls that are among `origins`.
fn alone(program: &Program, origins: &[FunctionId], id: FunctionId) -> Function {
    let mut function = Function { units: Vec::new(), ..program[id].clone() };
    for call in function.blocks.iter_mut().flat_map(|block| &mut block.calls) {
        let inside: Vec<_> =
            call.targets.iter().filter_map(|to| Some(FunctionId(origins.binary_search(to).ok()? as u32))).collect();
        if let (CallKind::Direct, [callee], []) = (call.kind, &call.targets[..], &inside[..]) {
            call.external = Some(program[*callee].name.clone());
        }
        call.targets = inside;
    }
    function
}
