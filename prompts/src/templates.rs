//! The wording of every prompt. A user's folder may replace any of the files in `templates/`.

use minijinja::syntax::SyntaxConfig;
use minijinja::{AutoEscape, Environment, UndefinedBehavior, Value};

use crate::Error;

macro_rules! built_in {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../templates/", $name)))),*] };
}

const BUILT_IN: [(&str, &str); 10] = built_in!(
    "all-at-once.txt",
    "candidates.txt",
    "lines.txt",
    "penalty-1.txt",
    "penalty-2.txt",
    "phased.txt",
    "ranking-form.txt",
    "review.txt",
    "survey.txt",
    "workload.txt"
);

pub struct Templates {
    environment: Environment<'static>,
    /// The user's own files, by name.
    pub overrides: Vec<(&'static str, String)>,
}

impl Templates {
    pub fn names() -> [&'static str; BUILT_IN.len()] {
        BUILT_IN.map(|(name, _)| name)
    }

    pub fn new(overrides: Vec<(&'static str, String)>) -> Result<Self, Error> {
        let mut environment = Environment::new();
        environment.set_syntax(SyntaxConfig::builder().trim_blocks(true).keep_trailing_newline(true).build()?);
        environment.set_auto_escape_callback(|_| AutoEscape::None);
        environment.set_undefined_behavior(UndefinedBehavior::Strict);
        for (name, text) in BUILT_IN {
            environment.add_template(name, text)?;
        }
        for (name, text) in &overrides {
            environment.add_template_owned(*name, text.clone())?;
        }
        Ok(Self { environment, overrides })
    }

    /// Values are inserted as they are: they are never read as templates.
    pub fn render(&self, name: &str, values: Value) -> Result<String, Error> {
        Ok(self.environment.get_template(name)?.render(values)?)
    }
}
