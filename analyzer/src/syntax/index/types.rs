//! From a type as it is written to the type that it means.

use dynamis_model::Domain;

use super::{Entity, INDIRECTION_LIMIT, Index, RoutineId, ScopeKind, Site, Space};
use crate::syntax::library;
use crate::syntax::tree::{Generic, Type};
use crate::syntax::ty::{Base, SIZE_LIMIT, Ty};
use crate::syntax::word::Word;

impl<'a> Index<'a> {
    pub fn resolve(&self, written: &Type, site: Site<'a>) -> Ty {
        self.resolve_within(written, site, &mut (2 * SIZE_LIMIT))
    }

    pub fn type_of(&self, variable: u32) -> &Ty {
        let variable = self.variable(variable);
        variable.ty.get_or_init(|| self.resolve(&variable.syntax.declared, variable.site))
    }

    fn types_of(&self, routine: RoutineId) -> &[Ty] {
        let routine = self.routine(routine);
        let parameters = routine.syntax.parameters.iter().map(|parameter| &parameter.declared);
        let written = std::iter::once(&routine.syntax.result).chain(parameters);
        routine.types.get_or_init(|| written.map(|ty| self.resolve(ty, routine.site)).collect())
    }

    pub fn result_type(&self, routine: RoutineId) -> &Ty {
        &self.types_of(routine)[0]
    }

    pub fn parameter_types(&self, routine: RoutineId) -> &[Ty] {
        &self.types_of(routine)[1..]
    }

    /// A conversion to an alias of a function's type is named as a compiler names it, by the type itself.
    pub(super) fn name_conversions(&mut self) {
        for id in 0..self.routines.len() as u32 {
            let routine = self.routine(id);
            if routine.key.starts_with("operator ") && self.result_type(id).base == Base::Function {
                let name = format!("{}operator {}", self.scope(routine.home).prefix, self.spell(self.result_type(id)));
                self.routines[id as usize].name = Word::new(&name);
            }
        }
    }

    fn spell(&self, ty: &Ty) -> String {
        let name = match ty.base {
            Base::Record(record) => self.scope(record).prefix.trim_end_matches(':').into(),
            Base::Scalar(_, name) | Base::Library(name) | Base::Generic(name) => name.to_string(),
            Base::Function => {
                let parameters: Vec<_> = ty.arguments.iter().skip(1).map(|parameter| self.spell(parameter)).collect();
                format!("{} (*)({})", self.spell(&ty.argument(0)), parameters.join(", "))
            }
            Base::Void | Base::Unknown => "void".into(),
        };
        name + &"*".repeat(ty.pointers.into())
    }

    fn resolve_within(&self, written: &Type, site: Site<'a>, budget: &mut u32) -> Ty {
        let Some(left) = budget.checked_sub(1) else { return Ty::default() };
        *budget = left;
        let ty = self.resolve_name(written, site, budget).pointer(written.pointers);
        if !written.callable {
            return ty;
        }
        let parameters = written.parameters.iter().map(|parameter| self.resolve_within(parameter, site, budget));
        Ty::with_arguments(Base::Function, std::iter::once(ty).chain(parameters).collect())
    }

    fn resolve_name(&self, written: &Type, site: Site<'a>, budget: &mut u32) -> Ty {
        let Some(&name) = written.path.last() else { return Ty::default() };
        if let Some(built_in) = library::built_in_type(name, self.is_rust(site)) {
            return built_in.into();
        }
        if let Some(generic) = self.generic(written.path[0], site) {
            let bounds = generic.bounds.iter().filter(|_| written.path.len() == 1);
            let unbounded = Site { generics: [&[], &[]], ..site };
            let bounds: Vec<_> = bounds.map(|bound| self.resolve_within(bound, unbounded, budget)).collect();
            let is_structural = |bound: &&Ty| {
                bound.base == Base::Function || matches!(bound.base, Base::Library(name) if name.ends_with("Iterator"))
            };
            return bounds
                .iter()
                .find(is_structural)
                .cloned()
                .unwrap_or_else(|| Ty::with_arguments(Base::Generic(name), bounds));
        }
        let arguments: Vec<_> =
            written.arguments.iter().map(|argument| self.resolve_within(argument, site, budget)).collect();
        let found = self.find(&written.path, Space::Types, site);
        match found.first() {
            Some(&Entity::Scope(id)) if self.scope(id).kind == ScopeKind::Enum => {
                Base::Scalar(Domain::Integer, name).into()
            }
            Some(&Entity::Scope(id)) if self.scope(id).kind != ScopeKind::Namespace => {
                Ty::with_arguments(Base::Record(id), arguments)
            }
            Some(&Entity::Alias(id)) => {
                let (its_site, target) = self.aliases[id as usize];
                // `typedef struct node *node` and `type Result<T> = Result<T, Error>` mean another type of that name.
                let other = found
                    .iter()
                    .find_map(|entity| if let &Entity::Scope(id) = entity { Some(Base::Record(id)) } else { None });
                let target = match other {
                    Some(base) if target.name() == name => Ty::from(base).pointer(target.pointers),
                    _ => self.resolve_within(target, its_site, budget),
                };
                let generics =
                    if its_site.generics[0].is_empty() { its_site.generics[1] } else { its_site.generics[0] };
                target.substitute(generics, &arguments)
            }
            _ if self.is_rust(site) => library::rust::named_type(name, arguments),
            _ => self.library_type(written, arguments, site, budget),
        }
    }

    /// Also the types that library classes declare, as in `Table::iterator` where `Table` is an alias of a map.
    fn library_type(&self, written: &Type, arguments: Vec<Ty>, site: Site<'a>, budget: &mut u32) -> Ty {
        let name = written.name();
        if written.path.len() < 2 || !library::cpp::is_member_type(name) || *budget < INDIRECTION_LIMIT {
            return library::cpp::named_type(name, arguments);
        }
        let owner = Type {
            path: written.path[..written.path.len() - 1].to_vec(),
            arguments: written.arguments.clone(),
            ..Type::default()
        };
        library::cpp::member_type(&self.resolve_within(&owner, site, budget), name)
    }

    pub fn generic(&self, name: Word, site: Site<'a>) -> Option<&'a Generic> {
        let outwards = std::iter::successors(Some(site.scope), |&scope| self.scope(scope).parent);
        let lists = site.generics.into_iter().chain(outwards.map(|scope| self.scope(scope).generics));
        lists.flatten().find(|generic| generic.name == name)
    }
}
