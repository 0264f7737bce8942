mod answers;
mod stored;

use dynamis_model::{Block, Function, Program};

/// Functions by file, first line, last line and name.
fn program(functions: &[(&str, u32, u32, &str)]) -> Program {
    let function = |&(file, line, end_line, name): &(&str, u32, u32, &str)| Function {
        name: name.into(),
        file: file.into(),
        line,
        end_line,
        blocks: vec![Block::default()],
        ..Function::default()
    };
    Program { functions: functions.iter().map(function).collect(), ..Program::default() }
}
