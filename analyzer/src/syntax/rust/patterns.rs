//! Patterns, as tests of a subject and variables for its parts.

use dynamis_model::Test;
use syn::{Lit, Pat};

use super::parse::{Converter, row, word};
use super::types;
use crate::syntax::tree::{Arm, Expr, Form, Function, Operator, SUBJECT, Type, Variable};
use crate::syntax::word::Word;

pub fn literal(written: &Lit) -> Expr {
    let form = match written {
        Lit::Int(number) => number.base10_parse().map_or(Form::Size, Form::Integer),
        Lit::Byte(byte) => Form::Character(byte.value().into()),
        Lit::Char(character) => Form::Character(character.value() as i64),
        Lit::Bool(truth) => Form::Boolean(truth.value),
        Lit::Float(_) => Form::Float,
        _ => Form::Text,
    };
    form.at(row(written.span()))
}

pub fn declare(name: Word, declared: Type, value: Expr) -> Expr {
    let row = value.row;
    Form::Let(Variable { name, row, declared, value: Some(value), ..Variable::default() }.into()).at(row)
}

/// Names a value without owning it, so that it is not dropped twice.
fn refer(name: Word, value: Expr) -> Expr {
    declare(name, Type { reference: true, ..Type::default() }, value)
}

pub fn declare_subject(value: Expr) -> Expr {
    refer(Word::new(SUBJECT), value)
}

/// The part of the value `whole` that a path of fields leads to.
pub fn part(whole: &str, fields: &[Word], row: u32) -> Expr {
    fields.iter().fold(Expr::name(Word::new(whole), row), |base, &name| {
        Form::Field { base: base.into(), name, arrow: false }.at(row)
    })
}

/// By convention, a name with a capital is a constant or a variant, and not a new variable.
fn is_constant(name: &syn::Ident) -> bool {
    word(name).starts_with(char::is_uppercase)
}

pub fn plain_name(pattern: &Pat) -> Option<Word> {
    match pattern {
        Pat::Ident(named) if named.subpat.is_none() && !is_constant(&named.ident) => Some(word(&named.ident)),
        _ => None,
    }
}

pub fn without_type(pattern: &Pat) -> (&Pat, Type) {
    if let Pat::Type(typed) = pattern { (&typed.pat, types::ty(&typed.ty)) } else { (pattern, Type::default()) }
}

/// The variables of a pattern that is matched against the variable `whole`.
pub fn bindings(pattern: &Pat, whole: &str, row: u32) -> Vec<Expr> {
    let (mut found, mut pending) = (Vec::new(), vec![(pattern, Vec::new())]);
    while let Some((pattern, fields)) = pending.pop() {
        let inside = |name: String| [&fields[..], &[Word::new(&name)]].concat();
        let variant = |path| types::path(None, path).name();
        match pattern {
            Pat::Ident(named) if !is_constant(&named.ident) => {
                found.push(refer(word(&named.ident), part(whole, &fields, row)));
                pending.extend(named.subpat.as_ref().map(|(_, inner)| (&**inner, fields)));
            }
            Pat::Reference(syn::PatReference { pat, .. }) | Pat::Paren(syn::PatParen { pat, .. }) => {
                pending.push((pat, fields))
            }
            Pat::Or(cases) => pending.extend(cases.cases.first().map(|first| (first, fields))),
            Pat::Tuple(parts) => {
                pending.extend((0..).zip(&parts.elems).map(|(at, part)| (part, inside(format!("{at}")))))
            }
            Pat::Slice(parts) => pending.extend(parts.elems.iter().map(|part| (part, inside("0".into())))),
            Pat::TupleStruct(parts) => {
                pending.extend(
                    (0..).zip(&parts.elems).map(|(at, part)| (part, inside(format!("{}.{at}", variant(&parts.path))))),
                );
            }
            Pat::Struct(parts) => {
                let named =
                    |field: &syn::FieldPat| inside(format!("{}.{}", variant(&parts.path), member(&field.member)));
                pending.extend(parts.fields.iter().map(|field| (&*field.pat, named(field))));
            }
            _ => {}
        }
    }
    found
}

pub fn member(written: &syn::Member) -> Word {
    match written {
        syn::Member::Named(name) => word(name),
        syn::Member::Unnamed(position) => Word::new(&position.index.to_string()),
    }
}

/// Whether the subject is this variant of `Option` or `Result`. An empty option is tested as a null pointer is in C.
pub fn standard_test(variant: &str, row: u32) -> Option<Expr> {
    let pointer = Form::Cast(Type { pointers: 1, ..Type::named("u8") }.into(), part(SUBJECT, &[], row).into()).at(row);
    let is_full = matches!(variant, "Some" | "Ok");
    let test = pointer.chain(Operator::Compare(if is_full { Test::NotEqual } else { Test::Equal }), Form::Null.at(row));
    match variant {
        "Some" | "None" => Some(test),
        "Ok" | "Err" => Some(Form::Expect(test.into(), is_full).at(row)),
        _ => None,
    }
}

impl Converter {
    /// Gives the function its parameters, and a body that starts by taking apart those that are patterns.
    pub fn give_parameters<'a>(
        &mut self,
        function: &mut Function,
        typed: impl Iterator<Item = (&'a Pat, Type)>,
        body: Option<Expr>,
    ) {
        let (mut parts, row) = (Vec::new(), function.row);
        for (position, (pattern, declared)) in typed.enumerate() {
            let name = plain_name(pattern).unwrap_or_else(|| {
                let whole = Word::new(&format!("<{position}>"));
                parts.extend(bindings(pattern, &whole, row));
                whole
            });
            function.parameters.push(Variable { name, row, declared, ..Variable::default() });
        }
        function.body = body.map(|body| Form::Block(parts.into_iter().chain([body]).collect()).at(row).pack());
    }

    /// The constants or variants that a pattern accepts, where one that is not known is `Nothing`.
    fn values(&mut self, pattern: &Pat, row: u32) -> Vec<Expr> {
        let named = |path| vec![Form::Name(types::path(None, path).path, Vec::new()).at(row)];
        match pattern {
            Pat::Or(cases) => cases.cases.iter().flat_map(|case| self.values(case, row)).collect(),
            Pat::Reference(syn::PatReference { pat, .. }) | Pat::Paren(syn::PatParen { pat, .. }) => {
                self.values(pat, row)
            }
            Pat::Lit(written) => vec![literal(&written.lit)],
            Pat::Range(syn::PatRange { start: Some(start), .. }) => vec![self.expression(start)],
            Pat::Ident(constant) if is_constant(&constant.ident) => vec![Expr::name(word(&constant.ident), row)],
            Pat::Path(syn::PatPath { path, .. })
            | Pat::TupleStruct(syn::PatTupleStruct { path, .. })
            | Pat::Struct(syn::PatStruct { path, .. }) => named(path),
            _ => vec![Form::Nothing.at(row)],
        }
    }

    /// Whether the subject matches.
    pub fn test(&mut self, pattern: &Pat, row: u32) -> Expr {
        let value = self.values(pattern, row).swap_remove(0);
        value.as_plain_name().and_then(|variant| standard_test(&variant, row)).unwrap_or_else(|| {
            let number = |value: Expr| Form::Cast(Type::named("usize").into(), value.into()).at(row);
            number(part(SUBJECT, &[], row)).chain(Operator::Compare(Test::Equal), number(value))
        })
    }

    /// `let pattern = value`, as a condition.
    pub fn test_and_bind(&mut self, pattern: &Pat, value: Expr, row: u32) -> Form {
        Form::Sequence(
            [declare_subject(value)]
                .into_iter()
                .chain(bindings(pattern, SUBJECT, row))
                .chain([self.test(pattern, row)])
                .collect(),
        )
    }

    pub fn matching(&mut self, written: &syn::ExprMatch) -> Form {
        let subject = self.expression(&written.expr);
        let built: Vec<_> = written.arms.iter().filter(|arm| super::attributes::is_built(&arm.attrs)).collect();
        let arm = |arm: &&syn::Arm| {
            let row = row(arm.fat_arrow_token.spans[0]);
            let guard = arm.guard.as_ref().map(|(_, guard)| self.expression(guard)).unwrap_or_default();
            let body = Form::Block(vec![self.expression(&arm.body)]).at(row);
            Arm { values: self.values(&arm.pat, row), bindings: bindings(&arm.pat, SUBJECT, row), guard, body }
        };
        let arms: Vec<_> = built.iter().map(arm).collect();
        if arms.len() != 2 || arms.iter().any(|arm| !arm.guard.is_nothing()) {
            return Form::Match(subject.into(), arms);
        }
        // Two arms are a branch, which the predictor knows more about than a switch.
        let row = subject.row;
        let test = Form::Sequence(vec![declare_subject(subject), self.test(&built[0].pat, row)]).at(row);
        let mut bodies =
            arms.into_iter().map(|arm| Form::Block(arm.bindings.into_iter().chain([arm.body]).collect()).at(row));
        Form::If(vec![(test, bodies.next().unwrap_or_default())], bodies.next().unwrap_or_default().into())
    }
}
