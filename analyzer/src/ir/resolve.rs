//! From linked units to functions whose calls have targets.

use dynamis_elf::demangled_name;
use dynamis_model::{CallKind, FunctionId};
use rustc_hash::FxHashMap;

use super::copies::merge_copies;
use super::link::Linked;
use crate::Error;
use crate::assemble::Draft;
use crate::flow::{Call, Cell, Fact, Handed, Term, callback_of};
use crate::targets::find_targets;

/// `std::call_once` hands over a function of the runtime, which calls the one in this variable.
const ONCE_CALL: &str = "_ZSt11__once_call";

/// For a call of code outside the program, given as the indices of its scope and of itself: the callee's name, and
/// how it calls back if it does.
type Externals = FxHashMap<(usize, usize), (String, CallKind)>;

/// Where the work starts.
pub(crate) enum Start<'a> {
    /// At these functions or, with none, where the program's work does.
    Named(&'a [String]),
    /// Other units may call anything that this one exports.
    Exported,
}

pub(super) fn resolve(mut linked: Linked, start: Start, notes: Vec<String>) -> Result<Draft, Error> {
    let scope_of: FxHashMap<Cell, u32> = (0..).zip(&linked.scopes).map(|(index, scope)| (scope.cell, index)).collect();
    let count = linked.functions.len() as u32;
    let function_at = |cell: &Cell| scope_of.get(cell).copied().filter(|&scope| scope < count);
    let externals = redirect_external_calls(&mut linked, |cell| function_at(&cell).is_some());
    let Linked { scopes, mut functions, initialisers, given, cell_count, .. } = linked;
    for (index, function) in functions.iter_mut().enumerate() {
        for site in function.blocks.iter_mut().flat_map(|block| &mut block.calls) {
            if let Some((name, kind)) = site.targets.first().and_then(|number| externals.get(&(index, number.index())))
            {
                (site.external, site.kind) = (Some(name.clone()), *kind);
            }
        }
    }
    let initialisers = initialisers.iter().filter_map(function_at).map(FunctionId).collect();
    let (wanted_entries, entries) = match start {
        Start::Named(names) => (names, None),
        Start::Exported => (&[][..], Some(crate::entries::exported(&functions))),
    };
    let mut draft = Draft { functions, initialisers, entries, notes, from_compiler: true };
    let is_reachable = find_targets(&mut draft, &scopes, cell_count, &given, wanted_entries)?;
    merge_copies(&mut draft, &is_reachable);
    Ok(draft)
}

/// Turns each call of outside code that is handed a function into a call of that function.
fn redirect_external_calls(linked: &mut Linked, is_function: impl Fn(Cell) -> bool) -> Externals {
    let undefined = std::mem::take(&mut linked.undefined);
    let symbols: FxHashMap<Cell, &str> = undefined.iter().map(|(symbol, &cell)| (cell, symbol.as_str())).collect();
    let mut names = FxHashMap::default();
    let mut externals = Externals::default();
    for index in 0..linked.functions.len() {
        for number in 0..linked.scopes[index].calls.len() {
            let call = &linked.scopes[index].calls[number];
            let (Some(Term::Address(callee)), None) = (call.callee, &call.signature) else { continue };
            let Some(&symbol) = symbols.get(&callee) else { continue };
            let (handed, arguments, kind) = callback(symbol, call, &undefined, &is_function);
            let to = (!handed.is_empty()).then(|| linked.fresh());
            let scope = &mut linked.scopes[index];
            scope.facts.extend(to.into_iter().flat_map(|to| handed.iter().map(move |&from| Fact::Copy { to, from })));
            scope.calls[number] = Call { callee: to.map(Term::Contents), arguments, result: None, signature: None };
            let name = names.entry(callee).or_insert_with(|| demangled_name(symbol));
            externals.insert((index, number), (name.clone(), kind));
        }
    }
    externals
}

/// The functions that a call of `symbol` hands over, the arguments that they get, and how they are called.
fn callback(
    symbol: &str,
    call: &Call,
    undefined: &FxHashMap<String, Cell>,
    is_function: impl Fn(Cell) -> bool,
) -> (Vec<Term>, Vec<(u32, Term)>, CallKind) {
    let argument = |position| call.arguments.iter().find(|argument| argument.0 == position).map(|argument| argument.1);
    let Some(known) = callback_of(symbol) else {
        // An unknown library is taken to call the functions that are named in its arguments.
        let named = call.arguments.iter().map(|argument| argument.1);
        let named = named
            .filter(|term| matches!(*term, Term::Address(cell) if is_function(cell)) && !symbol.contains("printf"));
        return (named.collect(), Vec::new(), CallKind::CallbackOnce);
    };
    let term = |handed| match handed {
        Handed::Argument(position) => argument(position),
        Handed::Cell(name) => undefined.get(name).copied().map(Term::Contents),
    };
    let relayed = (symbol == "pthread_once").then_some(Handed::Cell(ONCE_CALL));
    let data = known.data.and_then(|(from, to)| Some((to, argument(from)?)));
    (relayed.into_iter().chain([known.function]).filter_map(term).collect(), Vec::from_iter(data), known.kind)
}
