//! Types, as far as calls depend on them.

use dynamis_model::Domain;

use super::tree::Generic;
use super::word::Word;

pub type ScopeId = u32;

/// The parts that one type may have. Aliases of aliases can double its size at each step.
pub const SIZE_LIMIT: u32 = 48;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Ty {
    pub base: Base,
    pub pointers: u8,
    pub arguments: Vec<Ty>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Base {
    #[default]
    Unknown,
    Void,
    Scalar(Domain, Word),
    Record(ScopeId),
    /// Not declared in the program, such as `vector`.
    Library(Word),
    /// A template parameter. The arguments are its bounds.
    Generic(Word),
    /// Anything that can be called, or an array of such. The arguments are the result, then any parameters.
    Function,
}

impl From<Base> for Ty {
    fn from(base: Base) -> Ty {
        Ty { base, ..Ty::default() }
    }
}

impl Ty {
    pub fn scalar(domain: Domain, name: &str) -> Ty {
        Base::Scalar(domain, Word::new(name)).into()
    }

    /// A type that would be too large loses its arguments.
    pub fn with_arguments(base: Base, arguments: Vec<Ty>) -> Ty {
        let ty = Ty { base, pointers: 0, arguments };
        if ty.size() > SIZE_LIMIT { base.into() } else { ty }
    }

    pub fn library(name: &str, arguments: Vec<Ty>) -> Ty {
        Ty::with_arguments(Base::Library(Word::new(name)), arguments)
    }

    fn size(&self) -> u32 {
        1 + self.arguments.iter().map(Ty::size).sum::<u32>()
    }

    pub fn argument(&self, position: usize) -> Ty {
        self.arguments.get(position).cloned().unwrap_or_default()
    }

    pub fn pointer(mut self, levels: u8) -> Ty {
        if self.base != Base::Function {
            self.pointers = self.pointers.saturating_add(levels);
        }
        self
    }

    /// The record, behind any pointers.
    pub fn record(&self) -> Option<ScopeId> {
        if let Base::Record(record) = self.base { Some(record) } else { None }
    }

    /// The record, if this is no pointer.
    pub fn object(&self) -> Option<ScopeId> {
        self.record().filter(|_| self.pointers == 0)
    }

    pub fn domain(&self) -> Option<Domain> {
        match self.base {
            _ if self.pointers > 0 => Some(Domain::Pointer),
            Base::Function => Some(Domain::Pointer),
            Base::Scalar(domain, _) => Some(domain),
            _ => None,
        }
    }

    /// Whether a function's address may be kept in it. Those in a record are kept in its fields.
    pub fn may_hold_function(&self) -> bool {
        match self.base {
            Base::Scalar(_, name) => name.ends_with("intptr_t"),
            Base::Record(_) => false,
            Base::Void => self.pointers > 0,
            Base::Library(name) => {
                name != "string" && (self.arguments.is_empty() || self.arguments.iter().any(Ty::may_hold_function))
            }
            Base::Unknown | Base::Generic(_) | Base::Function => true,
        }
    }

    /// A library's type that is surely no alias of a number.
    pub fn is_known_class(&self) -> bool {
        matches!(self.base, Base::Library(name) if !self.arguments.is_empty() || matches!(name.as_str(), "string" | "String" | "str"))
    }

    /// Whether its name is surely that of a type, and not that of a library's function.
    pub fn is_declared(&self) -> bool {
        matches!(self.base, Base::Record(_) | Base::Scalar(..)) || self.pointers > 0
    }

    /// Whether some of it has yet to be inferred.
    pub fn is_partial(&self) -> bool {
        match self.base {
            Base::Unknown => true,
            Base::Library(_) => {
                !self.is_known_class() || self.arguments.iter().any(|argument| argument.base == Base::Unknown)
            }
            _ => false,
        }
    }

    /// What the template parameter `name` stands for if this type is `given`.
    pub fn deduce(&self, name: Word, given: &Ty) -> Option<Ty> {
        if self.base == Base::Generic(name) {
            return Some(Ty { pointers: given.pointers.saturating_sub(self.pointers), ..given.clone() });
        }
        self.arguments.iter().zip(&given.arguments).find_map(|(argument, given)| argument.deduce(name, given))
    }

    pub fn substitute(&self, generics: &[Generic], values: &[Ty]) -> Ty {
        let position = |name| generics.iter().position(|generic| generic.name == name);
        if let Base::Generic(name) = self.base
            && let Some(value) =
                position(name).and_then(|at| values.get(at)).filter(|value| value.base != Base::Unknown)
        {
            return value.clone().pointer(self.pointers);
        }
        let arguments = self.arguments.iter().map(|argument| argument.substitute(generics, values)).collect();
        Ty { pointers: self.pointers, ..Ty::with_arguments(self.base, arguments) }
    }
}
