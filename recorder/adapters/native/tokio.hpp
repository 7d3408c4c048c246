#pragma once

// tokio has no hooks that work without a rebuild, so some of its functions get tripwires. Where a
// build has inlined or stripped one, what it would have told is simply not known.
namespace halfdone::native::tokio {

// Locks, permits, items and notifications, as calls with built-in contracts.
void watch_effects();

// Spawned tasks, as children of the program's latest root task.
void watch_tasks();

}  // namespace halfdone::native::tokio
