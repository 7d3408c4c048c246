#pragma once

#include "replayer/world/brief.hpp"

// How a run becomes the parent of the runs that follow.
namespace halfdone::world {

// Whether halfdone wants that of it, and a fork could have all of its memory to itself.
bool wants_pause(const Brief& brief);

// Whether a fork would share no socket, pipe or input with it in the kernel, but for the poller and
// the idle socket pair of an event loop.
bool shares_nothing(bool but_loop);
// Gives a fork those of its own.
void make_loop_again();

// Returns only in the forks, each of which has a new errand.
void pause_for_forks(Brief& brief);

}  // namespace halfdone::world
