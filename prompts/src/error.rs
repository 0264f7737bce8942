//! Why a job yields no forecast.

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Model(#[from] dynamis_llm::Error),
    #[error("cannot use a prompt template")]
    Template(#[from] minijinja::Error),
    #[error("there is no function to ask about. Check the path, and the notes on what no prompt shows")]
    NoFunctions,
    #[error("{flag} is too small for the first prompt and its reply, which need about {needed} tokens. Raise it")]
    TooSmall { flag: &'static str, needed: usize },
    #[error(
        "the budget of {0} tokens ran out before the model had given an answer. Nothing was written. Raise --budget"
    )]
    BudgetSpent(usize),
    #[error(
        "the model gave no usable answer{0}. Nothing was written. Try a stronger model; with --exchange, replace the replies"
    )]
    Unusable(String),
}
