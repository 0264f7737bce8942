//! Rust's standard library. References and smart pointers are read as what they point at.

use dynamis_model::Domain;

use super::common::{Effect, boolean, element, indexed, is_map, iterator, name_of, tuple};
use crate::syntax::ty::{Base, Ty};
use crate::syntax::word::Word;

pub fn built_in_type(name: Word) -> Option<Base> {
    let domain = match name.as_str() {
        "bool" => Domain::Boolean,
        "u8" | "i8" => Domain::Byte,
        "f32" | "f64" => Domain::Float,
        "u16" | "u32" | "u64" | "u128" | "usize" | "i16" | "i32" | "i64" | "i128" | "isize" | "char" => Domain::Integer,
        _ => return None,
    };
    Some(Base::Scalar(domain, name))
}

pub fn named_type(name: Word, arguments: Vec<Ty>) -> Ty {
    match name.as_str() {
        "Box" | "Rc" | "Arc" | "Cow" | "Pin" | "RefCell" | "Ref" | "RefMut" | "MutexGuard" | "LazyLock"
        | "ManuallyDrop" => arguments.into_iter().next().unwrap_or_default(),
        _ if name.ends_with("Iterator") || matches!(name.as_str(), "Iter" | "IterMut" | "IntoIter") => {
            Ty::library("Iterator", arguments)
        }
        "Peekable" => arguments.into_iter().next().unwrap_or_default(),
        _ => Ty::with_arguments(Base::Library(name), arguments),
    }
}

fn option(value: Ty) -> Ty {
    Ty::library("Option", vec![value])
}

fn holds_one(ty: &Ty) -> bool {
    matches!(name_of(ty), "Option" | "Result" | "Entry") || matches!(ty.base, Base::Scalar(..))
}

/// Whether the method runs an iterator to its end, or wraps it so that something else will.
pub fn drives_iterator(method: Word) -> bool {
    takes_function_per_element(method)
        || matches!(
            method.as_str(),
            "collect"
                | "sum"
                | "product"
                | "count"
                | "last"
                | "max"
                | "min"
                | "enumerate"
                | "zip"
                | "chain"
                | "take"
                | "skip"
                | "rev"
                | "flatten"
                | "cloned"
                | "copied"
                | "peekable"
                | "step_by"
                | "nth"
                | "unzip"
        )
}

fn takes_function_per_element(method: Word) -> bool {
    method.ends_with("_by")
        || method.ends_with("_key")
        || method.ends_with("_while")
        || method.ends_with("for_each")
        || method.ends_with("fold")
        || matches!(
            method.as_str(),
            "map"
                | "filter"
                | "filter_map"
                | "flat_map"
                | "reduce"
                | "scan"
                | "any"
                | "all"
                | "find"
                | "find_map"
                | "position"
                | "rposition"
                | "inspect"
                | "partition"
                | "partition_point"
                | "retain"
                | "retain_mut"
                | "resize_with"
                | "fill_with"
                | "from_fn"
                | "successors"
                | "repeat_with"
                | "split"
                | "trim_matches"
        )
}

pub fn effect(object: &Ty, name: Word) -> Effect {
    match name.as_str() {
        "new" | "from" | "Some" | "Ok" | "push" | "push_back" | "push_front" | "insert" | "replace" | "set"
        | "clone" | "unwrap_or" | "pin" | "send" => Effect::Keeps,
        _ if takes_function_per_element(name) && !holds_one(object) => Effect::CallsInLoop,
        _ => Effect::CallsOnce,
    }
}

/// The trait method that the method applies to the elements.
pub fn element_method(method: Word) -> Option<&'static str> {
    match method.as_str() {
        "sort" | "sort_unstable" | "binary_search" => Some("cmp"),
        "contains" | "dedup" => Some("eq"),
        _ => None,
    }
}

/// The parameters of a closure that is handed to the method.
pub fn closure_parameters(object: &Ty, method: Word) -> Vec<Ty> {
    match method.as_str() {
        "map_err" | "or_else" | "unwrap_or_else" => vec![object.argument(1)],
        _ if method.ends_with("fold") || method == "scan" => vec![Ty::default(), element(object)],
        _ => vec![element(object); 2],
    }
}

/// `last` is the type of the last argument. `None` for a method that the library's types are not known to have.
pub fn method_result(object: &Ty, method: Word, last: &Ty) -> Option<Ty> {
    let mapped = |value| if holds_one(object) { option(value) } else { iterator(value) };
    let made = || last.argument(0);
    Some(match method.as_str() {
        "iter" | "iter_mut" | "into_iter" | "drain" | "par_iter" | "par_iter_mut" | "into_par_iter" => {
            iterator(element(object))
        }
        "values" | "values_mut" | "into_values" => iterator(object.argument(1)),
        "keys" | "into_keys" => iterator(object.argument(0)),
        "bytes" => iterator(Ty::scalar(Domain::Byte, "u8")),
        "as_bytes" => Ty::library("Vec", vec![Ty::scalar(Domain::Byte, "u8")]),
        "chars" => iterator(Ty::scalar(Domain::Integer, "char")),
        "chunks" | "chunks_mut" | "chunks_exact" | "chunks_exact_mut" | "windows" | "split" | "lines"
        | "split_whitespace" => iterator(object.clone()),
        "enumerate" => iterator(tuple(vec![Ty::scalar(Domain::Integer, "usize"), element(object)])),
        "zip" => mapped(tuple(vec![element(object), element(last)])),
        "map" | "then" => mapped(made()),
        "filter_map" | "flat_map" | "and_then" | "map_while" => mapped(element(&made())),
        "flatten" => mapped(element(&element(object))),
        "find_map" | "fold" | "try_fold" | "map_or" | "map_or_else" | "with" => made(),
        "collect" | "to_vec" => Ty::library("Vec", vec![element(object)]),
        "get" | "get_mut" | "insert" => option(indexed(object)),
        "remove" if is_map(object) => option(indexed(object)),
        "entry" => Ty::library("Entry", vec![indexed(object)]),
        "next" | "next_back" | "peek" | "nth" | "first" | "last" | "first_mut" | "last_mut" | "pop" | "pop_front"
        | "pop_back" | "front" | "back" | "find" | "reduce" | "max_by" | "min_by" | "max_by_key" | "min_by_key"
        | "lock" | "recv" | "ok" => option(element(object)),
        "unwrap" | "expect" | "unwrap_or" | "unwrap_or_else" | "unwrap_or_default" | "or_insert" | "or_insert_with"
        | "or_default" | "get_or_insert_with" | "get_or_init" | "remove" | "swap_remove" | "get_unchecked"
        | "get_unchecked_mut" => element(object),
        "clone" | "cloned" | "copied" | "to_owned" | "as_ref" | "as_mut" | "as_deref" | "as_deref_mut" | "as_slice"
        | "as_mut_slice" | "as_str" | "borrow" | "borrow_mut" | "by_ref" | "rev" | "take" | "skip" | "step_by"
        | "chain" | "filter" | "take_while" | "skip_while" | "peekable" | "inspect" | "or" | "or_else" | "ok_or"
        | "ok_or_else" | "map_err" | "context" | "with_context" | "min" | "max" | "abs" | "pow" | "sqrt" | "trim"
        | "wrapping_add" | "wrapping_sub" | "wrapping_mul" | "saturating_add" | "saturating_sub" => object.clone(),
        "len" | "count" | "capacity" => Ty::scalar(Domain::Integer, "usize"),
        "to_string" => Ty::library("String", Vec::new()),
        "is_empty" | "is_some" | "is_none" | "is_ok" | "is_err" | "is_some_and" | "contains" | "contains_key"
        | "starts_with" | "ends_with" | "any" | "all" | "eq" => boolean(),
        "push" | "push_str" | "push_back" | "extend" | "extend_from_slice" | "clear" | "truncate" | "resize"
        | "reserve" | "swap" | "fill" | "sort" | "retain" | "for_each" | "sum" | "position" | "into" | "try_into"
        | "parse" | "cmp" | "partial_cmp" | "hash" | "fmt" | "read" | "write" | "write_all" | "write_str" | "flush"
        | "join" | "replace" | "load" | "store" => Ty::default(),
        _ => return None,
    })
}

/// `owner` is the type that qualifies the name, and `first` that of the first argument.
pub fn function_result(owner: Ty, name: Word, first: &Ty) -> Ty {
    match name.as_str() {
        "Some" | "Ok" => option(first.clone()),
        "take" | "replace" | "min" | "max" | "black_box" | "clone" => first.clone(),
        _ if owner.base == Base::Unknown && matches!(name.as_str(), "new" | "from" | "pin") => first.clone(),
        "new" if matches!(name_of(&owner), "Mutex" | "RwLock" | "Cell") => {
            Ty::with_arguments(owner.base, vec![first.clone()])
        }
        "new" | "default" | "from" | "with_capacity" | "from_iter" => owner,
        _ => Ty::default(),
    }
}

pub fn never_returns(name: &str) -> bool {
    name == "panic"
        || ["process::exit", "process::abort", "unreachable_unchecked"].iter().any(|end| name.ends_with(end))
}
