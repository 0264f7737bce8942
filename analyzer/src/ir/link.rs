//! Joining units as a linker would: one numbering of cells, and one definition for each use of a symbol.
//!
//! A database may hold several programs, so a symbol can have several strong definitions. A unit then uses its own,
//! else one from a unit with no `main`, else the one whose path is most like its own.

use std::cmp::Reverse;

use dynamis_model::Function;
use rustc_hash::{FxHashMap, FxHashSet};

use super::shapes::shape_facts;
use super::translation_unit::TranslationUnit;
use super::unit::{Field, Item, NamedCell, Strength, Unit};
use crate::flow::{Cell, Scope};

#[derive(Default)]
pub(crate) struct Linker {
    /// Each with its main file. Its cells are still its own.
    units: Vec<(String, Unit)>,
    /// The symbols that several units may define, and the strongest definition so far.
    strongest: FxHashMap<String, Strength>,
    /// For each inline function and template instance, the units whose copy was dropped.
    dropped_from: FxHashMap<String, Vec<usize>>,
}

#[derive(Default)]
pub(super) struct Linked {
    /// The functions' scopes first, in their order, then those of variables.
    pub scopes: Vec<Scope>,
    pub functions: Vec<Function>,
    pub initialisers: Vec<Cell>,
    /// Scopes whose facts always hold.
    pub given: Vec<u32>,
    /// The shared cells that no unit defines: fields, virtual slots, and the symbols of other libraries.
    pub undefined: FxHashMap<String, Cell>,
    pub cell_count: u32,
}

struct Candidate {
    unit: usize,
    cell: Cell,
    has_main: bool,
}

impl Unit {
    fn shared_name(&self, cell: Cell) -> Option<&String> {
        let at = self.named_cells.binary_search_by_key(&cell, |named| named.cell).ok()?;
        Some(&self.named_cells[at]).filter(|named| !named.internal).map(|named| &named.name)
    }

    fn retain_items(&mut self, mut wanted: impl FnMut(&String, Strength) -> bool) {
        let mut items = std::mem::take(&mut self.items);
        items.retain(|item| self.shared_name(item.scope.cell).is_none_or(|name| wanted(name, item.strength)));
        items.shrink_to_fit();
        self.items = items;
    }
}

impl Linker {
    /// Repeated inline functions and templates are dropped at once, since they are most of a C++ unit.
    pub fn add(&mut self, main_file: String, TranslationUnit(mut unit): TranslationUnit) {
        unit.retain_items(|name, strength| {
            let is_stronger = self.strongest.get(name).is_none_or(|&known| strength > known);
            if is_stronger {
                self.strongest.insert(name.clone(), strength);
            } else if strength == Strength::Shared {
                self.dropped_from.entry(name.clone()).or_default().push(self.units.len());
            }
            is_stronger || strength == Strength::Strong
        });
        self.units.push((main_file, unit));
    }

    pub(super) fn finish(mut self) -> Linked {
        for (_, unit) in &mut self.units {
            unit.retain_items(|name, strength| self.strongest[name] == strength);
        }
        let mut linked = Linked::default();
        let mut starts = Vec::new();
        for (_, unit) in &self.units {
            starts.push(linked.cell_count);
            linked.cell_count += unit.cell_count;
        }
        let numberings = self.numberings(&starts, &mut linked.undefined);
        let fields = self.fields(&numberings);
        let mut variables = Vec::new();
        let main_files: Vec<_> = self.units.iter().map(|(file, _)| file.clone()).collect();
        for ((main_file, unit), numbering) in self.units.into_iter().zip(numberings) {
            let mut aliases = FxHashMap::<Cell, Vec<String>>::default();
            for &(alias, target) in &unit.aliases {
                let name = unit.named_cells.binary_search_by_key(&alias, |named| named.cell).ok();
                aliases.entry(target).or_default().extend(name.map(|at| unit.named_cells[at].name.clone()));
            }
            linked.initialisers.extend(unit.initialisers.iter().map(|cell| numbering[cell.0 as usize]));
            for Item { mut scope, function, .. } in unit.items {
                let aliases = aliases.remove(&scope.cell).unwrap_or_default();
                scope.renumber(|cell| numbering[cell.0 as usize]);
                let Some(function) = function else {
                    variables.push(scope);
                    continue;
                };
                let others = function.symbol.as_ref().and_then(|symbol| self.dropped_from.get(symbol));
                let others = others.into_iter().flatten().map(|&unit| main_files[unit].clone());
                let units = [main_file.clone()].into_iter().chain(others).collect();
                linked.functions.push(Function { aliases, units, ..function });
                linked.scopes.push(scope);
            }
        }
        linked.scopes.append(&mut variables);
        linked.given.push(linked.scopes.len() as u32);
        let own_cell = linked.fresh();
        let facts = shape_facts(&fields, &linked.scopes);
        linked.scopes.push(Scope { facts, ..Scope::new(own_cell) });
        linked
    }

    fn definitions(&self, starts: &[u32]) -> FxHashMap<&String, Vec<Candidate>> {
        let mut definitions = FxHashMap::<_, Vec<_>>::default();
        for (index, (_, unit)) in self.units.iter().enumerate() {
            let has_main =
                unit.items.iter().any(|item| unit.shared_name(item.scope.cell).is_some_and(|name| name == "main"));
            let defined: FxHashSet<Cell> = unit.items.iter().map(|item| item.scope.cell).collect();
            let aliases = unit.aliases.iter().copied().filter(|(_, target)| defined.contains(target));
            for (symbol, body) in unit.items.iter().map(|item| (item.scope.cell, item.scope.cell)).chain(aliases) {
                if let Some(name) = unit.shared_name(symbol) {
                    let candidate = Candidate { unit: index, cell: Cell(starts[index] + body.0), has_main };
                    definitions.entry(name).or_default().push(candidate);
                }
            }
        }
        definitions
    }

    /// For each unit, the program's cell for each of its own. `undefined` gets the names that nothing defines.
    fn numberings(&self, starts: &[u32], undefined: &mut FxHashMap<String, Cell>) -> Vec<Vec<Cell>> {
        let definitions = self.definitions(starts);
        let numbering = |(index, (path, unit)): (usize, &(String, Unit))| {
            let mut numbering: Vec<Cell> = (0..unit.cell_count).map(|own| Cell(starts[index] + own)).collect();
            let closeness = |candidate: &&Candidate| {
                let shared_path =
                    path.bytes().zip(self.units[candidate.unit].0.bytes()).take_while(|(a, b)| a == b).count();
                (candidate.unit == index, !candidate.has_main, shared_path, Reverse(candidate.unit))
            };
            for NamedCell { cell, name, .. } in unit.named_cells.iter().filter(|named| !named.internal) {
                let own = &mut numbering[cell.0 as usize];
                *own = match definitions.get(name).and_then(|candidates| candidates.iter().max_by_key(closeness)) {
                    Some(definition) => definition.cell,
                    None => {
                        undefined.get(name).copied().unwrap_or_else(|| *undefined.entry(name.clone()).or_insert(*own))
                    }
                };
            }
            for (alias, target) in &unit.aliases {
                numbering[alias.0 as usize] = numbering[target.0 as usize];
            }
            numbering
        };
        self.units.iter().enumerate().map(numbering).collect()
    }

    fn fields(&self, numberings: &[Vec<Cell>]) -> Vec<(Cell, Field)> {
        let mut seen = FxHashSet::default();
        let mut fields = Vec::new();
        for ((_, unit), numbering) in self.units.iter().zip(numberings) {
            for named in &unit.named_cells {
                let cell = numbering[named.cell.0 as usize];
                fields.extend(named.field.as_ref().filter(|_| seen.insert(cell)).map(|field| (cell, field.clone())));
            }
        }
        fields
    }
}

impl Linked {
    pub fn fresh(&mut self) -> Cell {
        self.cell_count += 1;
        Cell(self.cell_count - 1)
    }
}
