//! Tasks, contracts and cancel-safety checks for the halfdone debugger. Outside halfdone, only the
//! checks do anything. `docs/rust.md` in halfdone's repository is the manual.
//!
//! ```
//! let basket = [3, 4];
//! halfdone::assert_cancel_safe(async || basket.iter().sum::<i32>(), 7);
//! ```

mod abi;
mod call;
mod check;
mod task;
mod wakers;

pub use check::{assert_cancel_safe, assert_cancel_safe_async};
pub use halfdone_macros::*;
pub use task::{cancellable, restartable, task, Task};

/// For the attributes.
#[doc(hidden)]
pub mod private {
    pub use crate::abi::Role;
    pub use crate::call::*;
}
