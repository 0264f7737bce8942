//! Everything that the program declares, by scope and name.

mod declare;
mod lookup;
mod members;
mod specials;
mod types;

use std::sync::OnceLock;

use dynamis_model::Traits;
use rustc_hash::FxHashMap;

pub use self::members::{constructor_key, destructor_key, routines};
pub use self::specials::Special;
use super::tree::{Expr, Form, Function, Generic, Language, Piece, Type, Unary, Variable};
pub use super::ty::{Base, ScopeId, Ty};
use super::word::Word;

/// Aliases and imports can form cycles.
const INDIRECTION_LIMIT: u32 = 10;

/// An index into [`Index::routines`].
pub type RoutineId = u32;

const GLOBAL: ScopeId = 0;

pub struct Index<'a> {
    pub pieces: &'a [Piece],
    pub scopes: Vec<Scope<'a>>,
    /// Definitions and prototypes.
    pub routines: Vec<Routine<'a>>,
    /// Globals and fields.
    pub variables: Vec<Declared<'a>>,
    aliases: Vec<(Site<'a>, &'a Type)>,
    imports: Vec<(Site<'a>, &'a [Word])>,
    names: FxHashMap<(ScopeId, Word, Space), lookup::Candidates>,
    /// The records that declare a method of each name.
    owners: FxHashMap<Word, Vec<ScopeId>>,
    fields_by_name: FxHashMap<Word, Vec<u32>>,
    /// Where Rust's `impl` puts the methods of types from outside the program.
    foreign: FxHashMap<Word, ScopeId>,
}

/// The place from which a name is looked up.
#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub piece: u32,
    pub scope: ScopeId,
    /// The type of `this` or `Self`.
    pub owner: Option<ScopeId>,
    /// The function's template parameters, and those of its `impl`.
    pub generics: [&'a [Generic]; 2],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Space {
    Types,
    Values,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Entity {
    Routine(RoutineId),
    Variable(u32),
    /// An enumerator, and the scope that stands for its type.
    Constant(Option<i64>, ScopeId),
    Scope(ScopeId),
    Alias(u32),
    Import(u32),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScopeKind {
    #[default]
    Namespace,
    Enum,
    Record,
    Interface,
}

#[derive(Default)]
pub struct Scope<'a> {
    pub kind: ScopeKind,
    pub name: Word,
    /// As it stands before a member's name, with a closing `::`.
    prefix: String,
    pub parent: Option<ScopeId>,
    /// Inside an anonymous namespace.
    internal: bool,
    pub generics: &'a [Generic],
    pub bases: Vec<Ty>,
    derived: Vec<ScopeId>,
    /// The non-static data members, in order, as indices of variables.
    pub fields: Vec<u32>,
    /// The names of its conversion operators.
    pub conversions: Vec<Word>,
    /// By [`Special`].
    specials: [Option<RoutineId>; 4],
    has_virtuals: bool,
    /// The namespaces whose names it uses.
    imported: Vec<ScopeId>,
}

pub struct Routine<'a> {
    pub syntax: &'a Function,
    pub site: Site<'a>,
    /// The scope that it is a member of, and its name there.
    pub home: ScopeId,
    pub key: Word,
    pub name: Word,
    /// With what its prototypes say.
    pub traits: Traits,
    pub unmangled: bool,
    /// The parameters that have no default.
    pub required: usize,
    /// Itself, or the first definition at the same place: units can expand one function differently.
    pub original: RoutineId,
    /// It is generated and has nothing to do, so it is never called.
    is_trivial: bool,
    /// The result, then the parameters.
    types: OnceLock<Vec<Ty>>,
}

pub struct Declared<'a> {
    pub syntax: &'a Variable,
    pub site: Site<'a>,
    pub home: ScopeId,
    /// Its file, if it has internal linkage.
    pub private_to: Option<Word>,
    pub is_field: bool,
    ty: OnceLock<Ty>,
    pub constant: Option<i64>,
}

impl<'a> Index<'a> {
    pub fn piece(&self, site: Site) -> &'a Piece {
        &self.pieces[site.piece as usize]
    }

    pub fn scope(&self, id: ScopeId) -> &Scope<'a> {
        &self.scopes[id as usize]
    }

    pub fn routine(&self, id: RoutineId) -> &Routine<'a> {
        &self.routines[id as usize]
    }

    pub fn variable(&self, id: u32) -> &Declared<'a> {
        &self.variables[id as usize]
    }

    fn is_rust(&self, site: Site) -> bool {
        self.piece(site).language == Language::Rust
    }

    /// The value of a constant expression. `local` says whether a name is a local, and its value if it is constant.
    pub fn fold(&self, expr: &Expr, site: Site<'a>, local: &dyn Fn(Word) -> Option<Option<i64>>) -> Option<i64> {
        let fold = |inner| self.fold(inner, site, local);
        match &expr.form {
            Form::Integer(value) | Form::Character(value) => Some(*value),
            Form::Boolean(value) => Some((*value).into()),
            Form::Null => Some(0),
            Form::Name(path, _) => expr.as_plain_name().and_then(local).unwrap_or_else(|| {
                match *self.find(path, Space::Values, site).first()? {
                    Entity::Constant(value, _) => value,
                    Entity::Variable(id) => self.variable(id).constant,
                    _ => None,
                }
            }),
            Form::Cast(_, inner) => fold(inner),
            Form::Unary(operator, inner) => fold_unary(*operator, fold(inner)?),
            Form::Chain(first, rest) => {
                rest.iter().try_fold(fold(first)?, |left, (operator, right)| operator.fold(Some(left), fold(right)))
            }
            Form::If(arms, otherwise) => {
                for (condition, arm) in arms {
                    if fold(condition)? != 0 {
                        return fold(arm);
                    }
                }
                fold(otherwise)
            }
            _ => None,
        }
    }
}

pub fn fold_unary(operator: Unary, value: i64) -> Option<i64> {
    match operator {
        Unary::Not => Some((value == 0).into()),
        Unary::Negate => Some(value.wrapping_neg()),
        Unary::Complement => Some(!value),
        _ => None,
    }
}
