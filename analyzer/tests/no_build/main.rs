//! The analysis of sources that have no build, on small programs.

mod c;
mod control_flow;
mod cpp;
mod hard_input;
mod preprocessing;
mod rust;

use std::path::Path;

use dynamis_analyzer::{Analysis, CallGraph, Error, Options, analyze};
use dynamis_model::{Function, FunctionId};

struct Read(Analysis);

fn write(root: &Path, files: &[(&str, impl AsRef<[u8]>)]) {
    for (name, content) in files {
        std::fs::create_dir_all(root.join(name).parent().unwrap()).unwrap();
        std::fs::write(root.join(name), content).unwrap();
    }
}

fn read_folder(root: &Path) -> Result<Read, Error> {
    analyze(&Options { paths: vec![root.into()], no_cache: true, ..Options::default() }).map(Read)
}

fn read(files: &[(&str, impl AsRef<[u8]>)]) -> Read {
    let folder = tempfile::tempdir().unwrap();
    write(folder.path(), files);
    read_folder(folder.path()).unwrap()
}

impl Read {
    /// A name alone, or `name:line` or `name:file` where that is ambiguous.
    fn label(&self, id: FunctionId) -> String {
        let function = &self.0.program[id];
        let mut same_named =
            self.0.program.functions.iter().filter(|other| other.name == function.name && !other.traits.library);
        match same_named.clone().count() {
            1 => function.name.clone(),
            _ if same_named.all(|other| other.file == function.file) => format!("{}:{}", function.name, function.line),
            _ => format!("{}:{}", function.name, function.file),
        }
    }

    fn id(&self, label: &str) -> FunctionId {
        let found = self.0.program.ids().find(|&id| self.label(id) == label);
        found.unwrap_or_else(|| panic!("no {label} in {}; notes: {:?}", self.names(), self.0.notes))
    }

    fn function(&self, label: &str) -> &Function {
        &self.0.program[self.id(label)]
    }

    fn names(&self) -> String {
        self.0.program.own_functions().map(|(id, _)| self.label(id)).collect::<Vec<_>>().join(" ")
    }

    /// The callees, sorted, each with a `*` for each loop around the call.
    fn calls(&self, caller: &str) -> String {
        let graph = CallGraph::of(&self.0.program);
        let edges = graph.edges(self.id(caller)).iter();
        let mut callees: Vec<_> =
            edges.map(|edge| self.label(edge.callee) + &"*".repeat(edge.loop_depth as usize)).collect();
        callees.sort();
        callees.dedup();
        callees.join(" ")
    }

    fn notes(&self) -> String {
        self.0.notes.join("\n")
    }
}
