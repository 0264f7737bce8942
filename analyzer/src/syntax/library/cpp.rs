//! The C and C++ standard libraries.

use dynamis_model::Domain;

use super::common::{Effect, boolean, element, indexed, integer, is_map, iterator, name_of, tuple};
use crate::syntax::ty::{Base, Ty};
use crate::syntax::word::Word;

pub fn built_in_type(name: Word) -> Option<Base> {
    let domain = match name.as_str() {
        "void" => return Some(Base::Void),
        "bool" => Domain::Boolean,
        "char" | "signed char" | "unsigned char" | "int8_t" | "uint8_t" => Domain::Byte,
        "float" | "double" | "long double" => Domain::Float,
        "int" | "short" | "long" | "signed" | "unsigned" | "size_t" | "ssize_t" | "ptrdiff_t" | "off_t" | "wchar_t"
        | "int16_t" | "int32_t" | "int64_t" | "uint16_t" | "uint32_t" | "uint64_t" | "intptr_t" | "uintptr_t" => {
            Domain::Integer
        }
        words if words.contains(' ') => Domain::Integer,
        _ => return None,
    };
    Some(Base::Scalar(domain, name))
}

pub fn named_type(name: Word, arguments: Vec<Ty>) -> Ty {
    match name.as_str() {
        // Its parameters need not be those of the function that it holds.
        "function" | "move_only_function" => Ty::with_arguments(
            Base::Function,
            arguments.first().map(|function| function.argument(0)).into_iter().collect(),
        ),
        "atomic" | "reference_wrapper" => arguments.into_iter().next().unwrap_or_default(),
        "pair" => tuple(arguments),
        "basic_string" | "string_view" => Ty::library("string", Vec::new()),
        _ => Ty::with_arguments(Base::Library(name), arguments),
    }
}

pub fn is_member_type(name: Word) -> bool {
    name.ends_with("iterator") || matches!(name.as_str(), "value_type" | "reference" | "const_reference" | "size_type")
}

pub fn member_type(owner: &Ty, name: Word) -> Ty {
    match name.as_str() {
        "size_type" => integer(),
        _ if name.ends_with("iterator") => iterator(element(owner)),
        _ => element(owner),
    }
}

/// The type of the one object that dies with a value of this type.
pub fn owned(ty: &Ty) -> Option<Ty> {
    matches!(name_of(ty), "unique_ptr" | "auto_ptr" | "optional").then(|| ty.argument(0)).filter(|_| ty.pointers == 0)
}

/// Whether the method searches a container that orders or hashes its elements.
pub fn searches(ty: &Ty, method: Word) -> bool {
    (is_map(ty) || name_of(ty).ends_with("set") || name_of(ty) == "priority_queue")
        && matches!(
            method.as_str(),
            "find"
                | "count"
                | "contains"
                | "insert"
                | "emplace"
                | "erase"
                | "at"
                | "operator[]"
                | "lower_bound"
                | "upper_bound"
                | "equal_range"
                | "push"
                | "pop"
        )
}

/// The operator that an algorithm applies to the elements when it is given no function.
pub fn default_operator(algorithm: Word) -> Option<&'static str> {
    match algorithm.as_str() {
        "sort" | "stable_sort" | "partial_sort" | "nth_element" | "lower_bound" | "upper_bound" | "binary_search"
        | "min_element" | "max_element" | "make_heap" | "push_heap" | "pop_heap" | "sort_heap" | "merge" => {
            Some("operator<")
        }
        "find" | "count" | "remove" | "unique" | "equal" => Some("operator=="),
        _ => None,
    }
}

pub fn effect(name: Word) -> Effect {
    match name.as_str() {
        "move" | "forward" | "ref" | "cref" | "bind" | "mem_fn" | "function" | "make_pair" | "make_tuple" | "push"
        | "push_back" | "push_front" | "insert" | "emplace" | "emplace_back" | "emplace_front" | "store" | "swap"
        | "exchange" | "reset" | "assign" => Effect::Keeps,
        "for_each" | "for_each_n" | "transform" | "accumulate" | "reduce" | "transform_reduce" | "inner_product"
        | "generate" | "generate_n" | "partition" | "stable_partition" | "equal_range" | "filter" => {
            Effect::CallsInLoop
        }
        _ if name.ends_with("_if") || name.ends_with("_of") || default_operator(name).is_some() => Effect::CallsInLoop,
        _ => Effect::CallsOnce,
    }
}

pub fn method_result(object: &Ty, method: Word) -> Ty {
    match method.as_str() {
        "find" if name_of(object) == "string" => integer(),
        "begin" | "end" | "cbegin" | "cend" | "rbegin" | "rend" | "find" | "lower_bound" | "upper_bound" | "erase" => {
            iterator(element(object))
        }
        "front" | "back" | "top" | "value" | "emplace_back" => element(object),
        "at" => indexed(object),
        "get" | "data" | "release" | "c_str" | "lock" => element(object).pointer(1),
        "size" | "length" | "count" | "capacity" | "compare" => integer(),
        "empty" | "contains" | "has_value" => boolean(),
        "substr" | "append" | "assign" | "load" | "exchange" => object.clone(),
        _ => Ty::default(),
    }
}

/// `types` are the template arguments, and `first` is the type of the first argument.
pub fn function_result(name: Word, types: &[Ty], first: &Ty) -> Ty {
    let named = || types.first().cloned().unwrap_or_default();
    match name.as_str() {
        "make_unique" => Ty::library("unique_ptr", vec![named()]),
        "make_shared" | "static_pointer_cast" | "dynamic_pointer_cast" => Ty::library("shared_ptr", vec![named()]),
        "move" | "forward" | "ref" | "cref" | "bind" | "mem_fn" | "min" | "max" | "next" | "prev" | "find"
        | "find_if" | "lower_bound" | "upper_bound" | "min_element" | "max_element" | "exchange" => first.clone(),
        "begin" | "end" => iterator(element(first)),
        "unique_ptr" | "shared_ptr" | "vector" | "optional" => Ty::library(&name, types.to_vec()),
        "to_string" | "string" => Ty::library("string", Vec::new()),
        "malloc" | "calloc" | "realloc" | "memchr" | "strchr" | "strrchr" | "strstr" | "getenv" | "fopen" => {
            Ty::from(Base::Void).pointer(1)
        }
        _ => named(),
    }
}

pub fn never_returns(name: &str) -> bool {
    matches!(
        name.trim_start_matches("__builtin_").trim_start_matches("std::").trim_start_matches('_'),
        "exit"
            | "Exit"
            | "quick_exit"
            | "abort"
            | "terminate"
            | "longjmp"
            | "siglongjmp"
            | "assert_fail"
            | "unreachable"
            | "trap"
            | "pthread_exit"
            | "err"
            | "errx"
            | "cxa_throw"
            | "rethrow_exception"
    )
}
