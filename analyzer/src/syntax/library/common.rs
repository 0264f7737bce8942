//! What the libraries of C++ and Rust have in common.

use dynamis_model::Domain;

use crate::syntax::ty::{Base, Ty};
use crate::syntax::word::Word;

/// What a call of library code does with its arguments.
#[derive(Clone, Copy, PartialEq)]
pub enum Effect {
    /// It keeps them in its object or its result, and calls none.
    Keeps,
    CallsOnce,
    CallsInLoop,
}

pub fn boolean() -> Ty {
    Ty::scalar(Domain::Boolean, "bool")
}

pub fn integer() -> Ty {
    Ty::scalar(Domain::Integer, "int")
}

pub fn iterator(element: Ty) -> Ty {
    Ty::library("Iterator", vec![element])
}

pub fn tuple(parts: Vec<Ty>) -> Ty {
    Ty::library("tuple", parts)
}

pub(super) fn name_of(ty: &Ty) -> &'static str {
    if let Base::Library(name) = ty.base { name.as_str() } else { "" }
}

pub(super) fn is_map(ty: &Ty) -> bool {
    name_of(ty).ends_with("map") || name_of(ty).ends_with("Map")
}

/// What a pointer points at, or a container or iterator yields.
pub fn element(ty: &Ty) -> Ty {
    match ty.base {
        _ if ty.pointers > 0 => Ty { pointers: ty.pointers - 1, ..ty.clone() },
        Base::Function => ty.clone(),
        Base::Library(_) if is_map(ty) => tuple(vec![ty.argument(0), ty.argument(1)]),
        Base::Library(name) if name == "string" => Ty::scalar(Domain::Byte, "char"),
        Base::Library(_) => ty.argument(0),
        _ => Ty::default(),
    }
}

/// What `container[key]` gives.
pub fn indexed(ty: &Ty) -> Ty {
    if ty.pointers == 0 && is_map(ty) { ty.argument(1) } else { element(ty) }
}

/// A part of a pair, a tuple, an `Option` or a `Result`.
pub fn field(ty: &Ty, name: Word) -> Ty {
    match name.as_str() {
        "first" | "Some.0" | "Ok.0" => ty.argument(0),
        "second" | "Err.0" => ty.argument(1),
        position => position.parse().map(|position| ty.argument(position)).unwrap_or_default(),
    }
}
