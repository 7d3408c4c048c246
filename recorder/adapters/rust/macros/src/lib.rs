//! The attributes of the `halfdone` crate. Each only hands a function's body to a macro there, so
//! this crate needs no parser, and adds nothing to a build.

use proc_macro::{Delimiter, Group, TokenStream, TokenTree};

struct Function {
    signature: Vec<TokenTree>,
    body: Group,
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident.to_string() == word)
}

fn code(text: &str) -> TokenStream {
    text.parse().expect("this crate's own code")
}

fn bracketed(tokens: TokenStream) -> TokenTree {
    Group::new(Delimiter::Bracket, tokens).into()
}

impl Function {
    fn parse(item: TokenStream) -> Option<Self> {
        let mut signature: Vec<_> = item.into_iter().collect();
        match signature.pop()? {
            TokenTree::Group(body) if signature.iter().any(|token| is_word(token, "fn")) => {
                Some(Self { signature, body })
            }
            _ => None,
        }
    }

    fn is_async(&self) -> bool {
        self.signature.iter().any(|token| is_word(token, "async"))
    }

    /// The `self` of a method that borrows it.
    fn receiver(&self) -> Option<TokenTree> {
        self.signature.iter().find_map(|token| {
            let TokenTree::Group(group) = token else { return None };
            let tokens: Vec<_> = group.stream().into_iter().collect();
            let borrows = tokens.first()?.to_string() == "&";
            tokens.into_iter().take(5).find(|token| borrows && is_word(token, "self"))
        })
    }

    /// The function in `halfdone::private` that tells from the result how a call went.
    fn outcome(&self) -> &'static str {
        let words: Vec<_> = self.signature.iter().map(ToString::to_string).collect();
        let arrow = words.windows(3).position(|at| at[0].starts_with('(') && at[1] == "-");
        let returned = words[arrow.map_or(words.len(), |at| at + 3)..].iter();
        match returned.take_while(|word| *word != "<" && *word != "where").last() {
            Some(name) if name == "bool" => "of_bool",
            Some(name) if name == "Result" => "of_result",
            Some(name) if name == "Option" => "of_option",
            _ => "of_any",
        }
    }

    fn through(self, name: &str, mut arguments: TokenStream) -> TokenStream {
        let span = self.body.span();
        arguments.extend([TokenTree::from(self.body)]);
        let mut call = code(&format!("::halfdone::{name}!"));
        call.extend([TokenTree::from(Group::new(Delimiter::Parenthesis, arguments))]);
        let mut body = Group::new(Delimiter::Brace, call);
        body.set_span(span);
        self.signature.into_iter().chain([body.into()]).collect()
    }
}

fn refuse(why: &str, item: TokenStream) -> TokenStream {
    code(&format!("::core::compile_error!({why:?});")).into_iter().chain(item).collect()
}

/// Makes an async function's body a task that halfdone follows. It goes above `#[tokio::test]`.
#[proc_macro_attribute]
pub fn traced(_: TokenStream, item: TokenStream) -> TokenStream {
    match Function::parse(item.clone()) {
        Some(function) if function.is_async() => function.through("__traced", TokenStream::new()),
        _ => refuse("#[traced] goes on an async fn, above #[tokio::test] or #[tokio::main]", item),
    }
}

fn contract(role: &str, options: TokenStream, item: TokenStream) -> TokenStream {
    let Some(function) = Function::parse(item.clone()) else {
        return refuse("a contract goes on a function that has a body", item);
    };
    let manner = if function.is_async() { "awaited" } else { "plain" };
    let mut arguments = code(&format!("{role} {manner} {}", function.outcome()));
    arguments.extend([bracketed(function.receiver().into_iter().collect()), bracketed(options)]);
    function.through("__contract", arguments)
}

macro_rules! contracts {
    ($($name:ident $role:ident $meaning:literal)*) => {$(
        #[doc = $meaning]
        #[proc_macro_attribute]
        pub fn $name(options: TokenStream, item: TokenStream) -> TokenStream {
            contract(stringify!($role), options, item)
        }
    )*};
}

contracts! {
    watched Watched "Reports its calls, so that `halfdone.toml` can name it. `job = id` tells jobs apart."
    consumes Consumes "What it returns has been taken from somewhere for good."
    produces Produces "It puts an item into `self`."
    acquires Acquires "It takes a lock or a permit of `self`."
    releases Releases "It gives one back."
    not_restartable NotRestartable "It is never to be called afresh after a cancel."
    transactional Transactional "What it writes or takes is undone unless it finishes."
    idempotent Idempotent "Doing it again does no harm."
    cancel_closes_resource CancelClosesResource "A cancel ends what it works on."
    cancel_preserves_progress CancelPreservesProgress "The next call goes on from where a cancelled one stopped."
    wait_only_cancellation WaitOnlyCancellation "A cancel ends the wait, and the tasks that it started go on."
    commit Commit "Once it has returned, its effect cannot be taken back."
    rollback Rollback "It undoes work, and must not be cut off."
    cleanup Cleanup "It releases things or shuts them down, and must not be cut off."
    acknowledgment Acknowledgment "Once it has returned, its job publishes nothing more through `publication = \"NAME\"`, `file = \"PATH\"` or `socket = \"ADDRESS\"`."
    suppress Suppression "Sets aside findings that land in it, for a `reason = \"TEXT\"`, and only of `kind = \"KIND\"` if that is given."
}
