//! Expressions and statements.

use dynamis_model::Test;
use syn::parse::Parser;
use syn::punctuated::Punctuated;
use syn::{BinOp, Stmt, Token, UnOp};

use super::attributes::{holds, is_built};
use super::macros::conditional_arms;
use super::parse::{Converter, row, word};
use super::patterns::{
    bindings, declare, declare_subject, literal, member, part, plain_name, standard_test, without_type,
};
use super::types;
use crate::syntax::tree::{Expr, Form, Function, Loop, LoopTest, Operator, RANGE, SUBJECT, Type, Unary, Variable};
use crate::syntax::word::Word;

fn label(written: Option<&syn::Lifetime>) -> Word {
    written.map(|label| word(&label.ident)).unwrap_or_default()
}

fn repeat(name: &Option<syn::Label>, test: LoopTest, body: Expr) -> Form {
    Form::Loop(Loop { label: label(name.as_ref().map(|label| &label.name)), test, body, ..Loop::default() }.into())
}

fn made_of(ty: &str, parts: Vec<Expr>, row: u32) -> Expr {
    Form::Construct(Type::named(ty).into(), Expr::list(parts, row).into()).at(row)
}

/// The operator, and whether it assigns.
fn operator(written: BinOp) -> (Operator, bool) {
    match written {
        BinOp::Add(_) | BinOp::AddAssign(_) => (Operator::Add, matches!(written, BinOp::AddAssign(_))),
        BinOp::Sub(_) | BinOp::SubAssign(_) => (Operator::Subtract, matches!(written, BinOp::SubAssign(_))),
        BinOp::Mul(_) | BinOp::MulAssign(_) => (Operator::Multiply, matches!(written, BinOp::MulAssign(_))),
        BinOp::Div(_) | BinOp::DivAssign(_) => (Operator::Divide, matches!(written, BinOp::DivAssign(_))),
        BinOp::Rem(_) | BinOp::RemAssign(_) => (Operator::Remainder, matches!(written, BinOp::RemAssign(_))),
        BinOp::Shl(_) | BinOp::ShlAssign(_) => (Operator::ShiftLeft, matches!(written, BinOp::ShlAssign(_))),
        BinOp::Shr(_) | BinOp::ShrAssign(_) => (Operator::ShiftRight, matches!(written, BinOp::ShrAssign(_))),
        BinOp::BitAnd(_) | BinOp::BitAndAssign(_) => (Operator::BitAnd, matches!(written, BinOp::BitAndAssign(_))),
        BinOp::BitOr(_) | BinOp::BitOrAssign(_) => (Operator::BitOr, matches!(written, BinOp::BitOrAssign(_))),
        BinOp::And(_) => (Operator::And, false),
        BinOp::Or(_) => (Operator::Or, false),
        BinOp::Eq(_) => (Operator::Compare(Test::Equal), false),
        BinOp::Ne(_) => (Operator::Compare(Test::NotEqual), false),
        BinOp::Lt(_) => (Operator::Compare(Test::Less), false),
        BinOp::Le(_) => (Operator::Compare(Test::LessOrEqual), false),
        BinOp::Gt(_) => (Operator::Compare(Test::Greater), false),
        BinOp::Ge(_) => (Operator::Compare(Test::GreaterOrEqual), false),
        _ => (Operator::BitXor, matches!(written, BinOp::BitXorAssign(_))),
    }
}

impl Converter {
    pub fn block(&mut self, block: &syn::Block) -> Expr {
        self.statements(&block.stmts, row(block.brace_token.span.open()), row(block.brace_token.span.close()))
    }

    fn statements(&mut self, written: &[Stmt], first_row: u32, last_row: u32) -> Expr {
        let mut parts: Vec<_> = written.iter().map(|statement| self.statement(statement)).collect();
        let has_value = matches!(written.last(), Some(Stmt::Expr(_, None) | Stmt::Macro(_)));
        parts.extend((!has_value).then(|| Form::Nothing.at(last_row)));
        Form::Block(parts).at(first_row)
    }

    fn statement(&mut self, written: &Stmt) -> Expr {
        match written {
            Stmt::Local(local) if is_built(&local.attrs) => self.local(local),
            Stmt::Macro(used) if is_built(&used.attrs) => self.macro_use(&used.mac),
            Stmt::Expr(
                syn::Expr::Block(syn::ExprBlock { attrs, .. })
                | syn::Expr::Unsafe(syn::ExprUnsafe { attrs, .. })
                | syn::Expr::If(syn::ExprIf { attrs, .. })
                | syn::Expr::Call(syn::ExprCall { attrs, .. })
                | syn::Expr::MethodCall(syn::ExprMethodCall { attrs, .. })
                | syn::Expr::Return(syn::ExprReturn { attrs, .. }),
                _,
            ) if !is_built(attrs) => Expr::default(),
            Stmt::Expr(inner, _) => self.expression(inner),
            Stmt::Item(syn::Item::Const(item)) => {
                let variable = Variable { is_static: false, ..self.global(&item.ident, &item.ty, &item.expr, true) };
                Form::Let(variable.into()).at(row(item.ident.span()))
            }
            Stmt::Item(item) => {
                self.item(item);
                Expr::default()
            }
            _ => Expr::default(),
        }
    }

    fn local(&mut self, local: &syn::Local) -> Expr {
        let ((pattern, declared), row) = (without_type(&local.pat), row(local.let_token.span));
        let value = local.init.as_ref().map_or(Form::Nothing.at(row), |init| self.expression(&init.expr));
        if let Some(name) = plain_name(pattern) {
            let borrows = local.init.as_ref().is_some_and(|init| matches!(*init.expr, syn::Expr::Reference(_)));
            return declare(name, Type { reference: declared.reference || borrows, ..declared }, value);
        }
        let mut parts = vec![declare(Word::new(SUBJECT), Type { reference: true, ..declared }, value)];
        if let Some((_, otherwise)) = local.init.as_ref().and_then(|init| init.diverge.as_ref()) {
            parts.push(Form::If(vec![(self.test(pattern, row), Expr::default())], self.boxed(otherwise)).at(row));
        }
        parts.extend(bindings(pattern, SUBJECT, row));
        Form::Sequence(parts).at(row)
    }

    fn boxed(&mut self, written: &syn::Expr) -> Box<Expr> {
        self.expression(written).into()
    }

    fn optional(&mut self, written: &Option<Box<syn::Expr>>) -> Expr {
        written.as_ref().map(|inner| self.expression(inner)).unwrap_or_default()
    }

    fn all<'a>(&mut self, written: impl IntoIterator<Item = &'a syn::Expr>) -> Vec<Expr> {
        written.into_iter().map(|inner| self.expression(inner)).collect()
    }

    pub fn expression(&mut self, written: &syn::Expr) -> Expr {
        use syn::Expr as Written;
        match written {
            Written::Lit(constant) => literal(&constant.lit),
            Written::Path(named) => {
                let Type { path, arguments, .. } = types::path(named.qself.as_ref(), &named.path);
                Form::Name(path, arguments).at(named.path.segments.last().map_or(0, |last| row(last.ident.span())))
            }
            Written::Call(call) => {
                let (callee, row) = (self.expression(&call.func), row(call.paren_token.span.open()));
                // `(self.field)()` is no call of a method.
                let callee = if matches!(callee.form, Form::Field { .. }) {
                    Form::Sequence(vec![callee]).at(row)
                } else {
                    callee
                };
                Form::Call(callee.into(), self.all(&call.args)).at(row)
            }
            Written::MethodCall(call) => {
                let row = row(call.method.span());
                let method = Form::Field { base: self.boxed(&call.receiver), name: word(&call.method), arrow: false };
                Form::Call(method.at(row).into(), self.all(&call.args)).at(row)
            }
            Written::Field(field) => {
                Form::Field { base: self.boxed(&field.base), name: member(&field.member), arrow: false }
                    .at(row(field.dot_token.span))
            }
            Written::Index(index) => {
                Form::Index(self.boxed(&index.expr), self.boxed(&index.index)).at(row(index.bracket_token.span.open()))
            }
            Written::Paren(syn::ExprParen { expr, .. })
            | Written::Reference(syn::ExprReference { expr, .. })
            | Written::Await(syn::ExprAwait { base: expr, .. }) => self.expression(expr),
            Written::Unary(unary) => match unary.op {
                UnOp::Not(mark) => Form::Unary(Unary::Not, self.boxed(&unary.expr)).at(row(mark.span)),
                UnOp::Neg(mark) => Form::Unary(Unary::Negate, self.boxed(&unary.expr)).at(row(mark.span)),
                _ => self.expression(&unary.expr),
            },
            Written::Binary(binary) => {
                let (left, right) = (self.expression(&binary.left), self.expression(&binary.right));
                match (operator(binary.op), left.row) {
                    ((operator, true), row) => Form::Assign(left.into(), Some(operator), right.into()).at(row),
                    ((operator, false), _) => left.chain(operator, right),
                }
            }
            Written::Assign(assign) => {
                Form::Assign(self.boxed(&assign.left), None, self.boxed(&assign.right)).at(row(assign.eq_token.span))
            }
            Written::Cast(cast) => {
                Form::Cast(types::ty(&cast.ty).into(), self.boxed(&cast.expr)).at(row(cast.as_token.span))
            }
            Written::Tuple(tuple) => made_of("tuple", self.all(&tuple.elems), row(tuple.paren_token.span.open())),
            Written::Array(array) => made_of("Vec", self.all(&array.elems), row(array.bracket_token.span.open())),
            Written::Repeat(array) => made_of("Vec", self.all([&*array.expr]), row(array.bracket_token.span.open())),
            Written::Range(range) => self.range(range),
            Written::Struct(value) => {
                let row = row(value.brace_token.span.open());
                let fields =
                    value.fields.iter().map(|field| (vec![member(&field.member)], self.expression(&field.expr)));
                let made = Form::Construct(
                    types::path(value.qself.as_ref(), &value.path).into(),
                    Form::List(fields.collect()).at(row).into(),
                );
                Form::Sequence(vec![self.optional(&value.rest), made.at(row)]).at(row)
            }
            Written::Closure(closure) => self.closure(closure),
            Written::Macro(used) => self.macro_use(&used.mac),
            control => self.control(control),
        }
    }

    fn control(&mut self, written: &syn::Expr) -> Expr {
        use syn::Expr as Written;
        let (form, span) = match written {
            Written::Block(syn::ExprBlock { label: None, block, .. })
            | Written::Unsafe(syn::ExprUnsafe { block, .. })
            | Written::Async(syn::ExprAsync { block, .. }) => return self.block(block),
            Written::Block(named) => {
                let once = LoopTest::After(Form::Boolean(false).at(row(named.block.brace_token.span.close())));
                (repeat(&named.label, once, self.block(&named.block)), named.block.brace_token.span.open())
            }
            Written::If(choice) => {
                let otherwise =
                    choice.else_branch.as_ref().map(|(_, otherwise)| self.boxed(otherwise)).unwrap_or_default();
                (
                    Form::If(vec![(self.expression(&choice.cond), self.block(&choice.then_branch))], otherwise),
                    choice.if_token.span,
                )
            }
            Written::Let(test) => {
                let value = self.expression(&test.expr);
                (self.test_and_bind(&test.pat, value, row(test.let_token.span)), test.let_token.span)
            }
            Written::Match(choice) => (self.matching(choice), choice.match_token.span),
            Written::Loop(forever) => {
                (repeat(&forever.label, LoopTest::Forever, self.block(&forever.body)), forever.loop_token.span)
            }
            Written::While(tested) => (
                repeat(&tested.label, LoopTest::Before(self.expression(&tested.cond)), self.block(&tested.body)),
                tested.while_token.span,
            ),
            Written::ForLoop(each) => (self.for_each(each), each.for_token.span),
            Written::Break(jump) => {
                let leave = Form::Break(label(jump.label.as_ref())).at(row(jump.break_token.span));
                (Form::Sequence(vec![self.optional(&jump.expr), leave]), jump.break_token.span)
            }
            Written::Continue(jump) => (Form::Continue(label(jump.label.as_ref())), jump.continue_token.span),
            Written::Return(jump) => (Form::Return(self.optional(&jump.expr).into()), jump.return_token.span),
            Written::Try(attempt) => {
                let row = row(attempt.question_token.span);
                let leave = (standard_test("Err", row).unwrap_or_default(), Form::Return(Box::default()).at(row));
                let (subject, check) =
                    (declare_subject(self.expression(&attempt.expr)), Form::If(vec![leave], Box::default()).at(row));
                (
                    Form::Block(vec![subject, check, part(SUBJECT, &[Word::new("Ok.0")], row)]),
                    attempt.question_token.span,
                )
            }
            _ => return Expr::default(),
        };
        form.at(row(span))
    }

    fn range(&mut self, range: &syn::ExprRange) -> Expr {
        let (start, end) = (self.optional(&range.start), self.optional(&range.end));
        let (end, row) = match range.limits {
            syn::RangeLimits::HalfOpen(dots) => (end, row(dots.spans[0])),
            syn::RangeLimits::Closed(dots) => {
                (end.chain(Operator::Add, Form::Integer(1).at(row(dots.spans[0]))), row(dots.spans[0]))
            }
        };
        made_of(RANGE, vec![start, end], row)
    }

    fn for_each(&mut self, each: &syn::ExprForLoop) -> Form {
        let (row, name) = (row(each.for_token.span), plain_name(&each.pat));
        let mut body = if name.is_some() { Vec::new() } else { bindings(&each.pat, "<element>", row) };
        body.push(self.block(&each.body));
        let declared = Type { reference: true, ..Type::default() };
        let element = Variable { name: name.unwrap_or(Word::new("<element>")), row, declared, ..Variable::default() };
        repeat(&each.label, LoopTest::Each(element.into(), self.expression(&each.expr)), Form::Block(body).at(row))
    }

    fn closure(&mut self, closure: &syn::ExprClosure) -> Expr {
        let (body, first_row) = (self.expression(&closure.body), row(closure.or1_token.span));
        let end_row = if let syn::Expr::Block(body) = &*closure.body {
            row(body.block.brace_token.span.close())
        } else {
            body.row
        };
        let mut function =
            Function { row: first_row, end_row, result: types::result(&closure.output), ..Function::default() };
        self.give_parameters(&mut function, closure.inputs.iter().map(without_type), Some(body));
        Form::Lambda(function.into()).at(first_row)
    }

    /// Where the features decide among the arms, each is a successor of a branch.
    fn conditional(&mut self, arms: Vec<(proc_macro2::TokenStream, bool)>, row: u32) -> Expr {
        let branch = |(code, _)| {
            let statements = syn::Block::parse_within.parse2(code).unwrap_or_default();
            let parts = statements.iter().map(|part| self.statement(part)).collect();
            (Expr::name(Word::new("cfg"), row), Form::Sequence(parts).at(row))
        };
        let mut branches: Vec<_> = arms.into_iter().filter(|arm| arm.1).map(branch).collect();
        let last = branches.pop().map(|branch| branch.1).unwrap_or_default();
        if branches.is_empty() { last } else { Form::If(branches, last.into()).at(row) }
    }

    fn macro_use(&mut self, used: &syn::Macro) -> Expr {
        let (name, row) = (types::path(None, &used.path).name(), row(used.bang_token.span));
        if let Some(arms) = conditional_arms(used) {
            return self.conditional(arms, row);
        }
        if name == "cfg" {
            let known = used.parse_body().ok().and_then(|condition| holds(&condition));
            return known.map_or(Expr::name(name, row), |holds| Form::Boolean(holds).at(row));
        }
        let mut arguments = match Punctuated::<syn::Expr, Token![,]>::parse_terminated.parse2(used.tokens.clone()) {
            Ok(list) => self.all(&list),
            Err(_) => used
                .parse_body_with(syn::Block::parse_within)
                .unwrap_or_default()
                .iter()
                .map(|part| self.statement(part))
                .collect(),
        };
        let call = |name: &str, arguments| Form::Call(Expr::name(Word::new(name), row).into(), arguments).at(row);
        let form = match name.as_str() {
            "panic" | "unreachable" | "unimplemented" | "todo" => return call("panic", arguments),
            "vec" => return made_of("Vec", arguments, row),
            "bail" => Form::Return(Form::Sequence(arguments).at(row).into()),
            "matches" if !arguments.is_empty() => Form::Cast(
                Type::named("bool").into(),
                arguments.swap_remove(0).chain(Operator::Compare(Test::Equal), Expr::default()).into(),
            ),
            "assert" | "assert_eq" | "assert_ne" if !arguments.is_empty() => {
                let mut test = arguments.remove(0);
                if name != "assert" && !arguments.is_empty() {
                    test = test.chain(
                        Operator::Compare(if name == "assert_eq" { Test::Equal } else { Test::NotEqual }),
                        arguments.remove(0),
                    );
                }
                Form::If(vec![(test, Expr::default())], call("panic", arguments).into())
            }
            _ if name.starts_with("debug_assert") => Form::Nothing,
            _ => return call(&format!("{name}!"), arguments),
        };
        form.at(row)
    }
}
