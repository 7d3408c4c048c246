//! The probe's functions, as `abi.h` and `native.h` declare them.

use std::ffi::{c_char, c_void, CStr, CString};
use std::sync::LazyLock;

type Text = *const c_char;

// These mirror formats/recording.capnp.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Role {
    Restartable,
    NotRestartable,
    Consumes,
    Transactional,
    Idempotent,
    CancelClosesResource,
    CancelPreservesProgress,
    WaitOnlyCancellation,
    Commit,
    Rollback,
    Cleanup,
    Acknowledgment,
    Publication,
    PublishedFile,
    PublishedSocket,
    Suppression,
    Produces = 17,
    Acquires,
    Releases,
    Watched = u8::MAX,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum CallOutcome {
    Returned,
    Declined,
    Raised,
}

#[derive(Clone, Copy)]
#[repr(u8)]
pub enum TaskOutcome {
    Returned,
    Cancelled,
    Failed,
}

pub const CANCELLED_BY_TASK: u8 = 0;
pub const DETAIL_CHECKS: u8 = 2;

pub const CANCEL: u32 = 1;
pub const RESTART: u32 = 2;
pub const PARK: u32 = 4;

#[cfg(target_os = "linux")]
fn find(name: &CStr) -> *mut c_void {
    extern "C" {
        fn dlsym(handle: *mut c_void, name: Text) -> *mut c_void;
    }
    // SAFETY: a null handle is RTLD_DEFAULT.
    unsafe { dlsym(std::ptr::null_mut(), name.as_ptr()) }
}

#[cfg(not(target_os = "linux"))]
fn find(_: &CStr) -> *mut c_void {
    std::ptr::null_mut()
}

macro_rules! functions {
    ($($name:ident: $type:ty,)*) => {
        pub struct Probe {
            $(pub $name: $type,)*
        }

        fn load() -> Option<Probe> {
            Some(Probe {$($name: {
                let address = find(&text(concat!("halfdone_", stringify!($name))));
                // SAFETY: that is the function's type, and null is None.
                unsafe { std::mem::transmute::<*mut c_void, Option<$type>>(address) }?
            },)*})
        }
    };
}

// The probe only reads text, and only during the call.
functions! {
    is_following: extern "C" fn() -> bool,
    detail: extern "C" fn() -> u8,
    native_task: extern "C" fn(Text, bool) -> u32,
    before_step: extern "C" fn(u32) -> u32,
    task_resumed: extern "C" fn(u32),
    waits_here: extern "C" fn(),
    after_step: extern "C" fn(u32, u32, bool) -> u32,
    task_ended: extern "C" fn(u32, TaskOutcome),
    running_task: extern "C" fn() -> u32,
    cancel_requested: extern "C" fn(u32, u8, u32),
    park: extern "C" fn(unsafe extern "C" fn(*const c_void), *const c_void),
    declare: extern "C" fn(Role, Text, Text, Text, Text, Text),
    native_stack: extern "C" fn() -> u32,
    native_call: extern "C" fn(Text, u32, *const c_void, Text) -> u32,
    native_return: extern "C" fn(u32, CallOutcome, Text),
}

/// None outside halfdone.
#[inline]
pub fn probe() -> Option<&'static Probe> {
    static PROBE: LazyLock<Option<Probe>> =
        LazyLock::new(|| load().filter(|probe| (probe.is_following)()));
    PROBE.as_ref()
}

pub fn text(text: &str) -> CString {
    CString::new(text.replace('\0', " ")).expect("it has no NUL left")
}

/// "app::Bank::commit" for the type of something inside that function.
pub fn plain_name(type_name: &str) -> String {
    let mut depth = 0;
    let path = type_name.trim_start_matches('<').split("::{{").next().unwrap_or_default();
    let mut name = String::new();
    for (at, letter) in path.char_indices() {
        depth += i32::from(letter == '<' || (depth == 0 && path[at..].starts_with(" as ")));
        name.extend((depth == 0).then_some(letter));
        depth -= i32::from(letter == '>' && depth > 0);
    }
    name
}
