#pragma once

#include "replayer/world/brief.hpp"

// How a run becomes the parent of the runs that follow.
namespace halfdone::world {

// Whether halfdone wants that of it, and a fork could have all of its memory to itself.
bool wants_pause(const Brief& brief);

// Whether a fork would share no socket, pipe or input with it in the kernel.
bool shares_nothing();

// Returns only in the forks, each of which has a new errand.
void pause_for_forks(Brief& brief);

}  // namespace halfdone::world
