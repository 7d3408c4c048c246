//! Calls of the functions that have a contract.

use crate::abi::{plain_name, probe, text, CallOutcome, Role};
use std::panic::Location;
use std::ptr::null;

/// One that is dropped before it has ended was cancelled, or has panicked.
pub struct Call(u32);

impl Call {
    pub(crate) fn stack() -> u32 {
        probe().map_or(0, |probe| (probe.native_stack)())
    }

    pub(crate) fn start(name: &str, stack: u32, object: usize, job: Option<String>) -> Self {
        let job = job.as_deref().map(text);
        let job = job.as_ref().map_or(null(), |job| job.as_ptr());
        Self(probe().map_or(0, |probe| {
            (probe.native_call)(text(name).as_ptr(), stack, object as *const _, job)
        }))
    }

    #[inline]
    pub fn of(
        mark: fn() -> &'static str,
        object: usize,
        job: impl FnOnce() -> Option<String>,
    ) -> Self {
        match probe() {
            Some(_) => Self::start(&name_at(mark), Self::stack(), object, job()),
            None => Self(0),
        }
    }

    #[inline]
    pub(crate) fn end(mut self, outcome: CallOutcome) {
        if self.0 != 0 {
            self.report(outcome);
        }
    }

    fn report(&mut self, outcome: CallOutcome) {
        let call = std::mem::take(&mut self.0);
        if let Some(probe) = probe() {
            (probe.native_return)(call, outcome, null());
        }
    }

    #[inline]
    pub fn plain<T>(self, body: impl FnOnce() -> T, outcome: fn(&T) -> CallOutcome) -> T {
        self.gives(body(), outcome)
    }

    #[inline]
    pub fn gives<T>(self, result: T, outcome: fn(&T) -> CallOutcome) -> T {
        self.end(outcome(&result));
        result
    }
}

impl Drop for Call {
    #[inline]
    fn drop(&mut self) {
        if self.0 != 0 {
            self.report(CallOutcome::Raised);
        }
    }
}

pub fn of_any<T>(_: &T) -> CallOutcome {
    CallOutcome::Returned
}

pub fn of_bool(done: &bool) -> CallOutcome {
    [CallOutcome::Declined, CallOutcome::Returned][usize::from(*done)]
}

pub fn of_result<T, E>(result: &Result<T, E>) -> CallOutcome {
    result.as_ref().map_or(CallOutcome::Raised, of_any)
}

pub fn of_option<T>(result: &Option<T>) -> CallOutcome {
    result.as_ref().map_or(CallOutcome::Raised, of_any)
}

/// Of the function in which `mark` is defined.
fn name_at(mark: fn() -> &'static str) -> String {
    plain_name(mark().trim_end_matches("::mark"))
}

pub(crate) fn declare(role: Role, name: &str, partner: &str, reason: &str, source: &Location<'_>) {
    if let Some(probe) = probe() {
        let source = format!("{}:{}", source.file(), source.line());
        let [name, partner, job, reason, source] = [name, partner, "", reason, &source].map(text);
        (probe.declare)(
            role,
            name.as_ptr(),
            partner.as_ptr(),
            job.as_ptr(),
            reason.as_ptr(),
            source.as_ptr(),
        );
    }
}

/// What stands in an attribute's parentheses.
#[derive(Default)]
pub struct Options {
    pub publication: &'static str,
    pub file: &'static str,
    pub socket: &'static str,
    pub kind: &'static str,
    pub reason: &'static str,
}

impl Options {
    #[track_caller]
    pub fn declare(&self, role: Role, mark: fn() -> &'static str) {
        if probe().is_none() || role == Role::Watched {
            return;
        }
        let (name, source) = (name_at(mark), Location::caller());
        declare(role, &name, self.kind, self.reason, source);
        for (role, outlet) in [
            (Role::Publication, self.publication),
            (Role::PublishedFile, self.file),
            (Role::PublishedSocket, self.socket),
        ] {
            if !outlet.is_empty() {
                declare(role, outlet, &name, "", source);
            }
        }
    }
}

#[doc(hidden)]
#[macro_export]
macro_rules! __traced {
    ($body:block) => {
        $crate::task(async $body).await
    };
}

#[doc(hidden)]
#[macro_export]
macro_rules! __contract {
    (Suppression $manner:tt $outcome:tt $receiver:tt [$(kind = $kind:expr)?] $body:tt) => {
        ::core::compile_error!("a suppression needs a reason = \"...\"")
    };
    (Acknowledgment $manner:tt $outcome:tt $receiver:tt [$(job = $job:expr)?] $body:tt) => {
        ::core::compile_error!("an acknowledgment needs a publication, a file or a socket")
    };
    ($role:ident $manner:ident $outcome:ident [$($receiver:ident)?]
     [$($key:ident = $value:expr),* $(,)?] $body:block) => {{
        fn mark() -> &'static str {
            ::core::any::type_name_of_val(&mark)
        }
        // A contract must be known before the first call of any function that it names.
        extern "C" fn declare() {
            #[allow(unused_mut)]
            let mut options = $crate::private::Options::default();
            $($crate::__contract!(@option options $key $value);)*
            options.declare($crate::private::Role::$role, mark);
        }
        #[used]
        #[cfg_attr(target_os = "linux", unsafe(link_section = ".init_array"))]
        static DECLARE: extern "C" fn() = declare;

        let object = 0 $(+ ::core::ptr::from_ref(&*$receiver).addr())?;
        let job = || ::core::option::Option::None $(.or($crate::__contract!(@job $key $value)))*;
        let call = $crate::private::Call::of(mark, object, job);
        $crate::__contract!(@$manner call $outcome $body)
    }};
    (@option $options:ident job $value:expr) => {};
    (@option $options:ident $key:ident $value:expr) => { $options.$key = $value };
    (@job job $value:expr) => { ::core::option::Option::Some(::std::format!("{}", $value)) };
    (@job $key:ident $value:expr) => { ::core::option::Option::None };
    (@plain $call:ident $outcome:ident $body:block) => {
        $call.plain(|| $body, $crate::private::$outcome)
    };
    (@awaited $call:ident $outcome:ident $body:block) => {
        $call.gives(async $body.await, $crate::private::$outcome)
    };
}
