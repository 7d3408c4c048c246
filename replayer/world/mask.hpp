#pragma once

#include "recorder/probe/backend.hpp"

// Hides one direction of a resource in the kernel itself. Unlike under Holds, a thread that polls
// then really waits, so the scheduler sees when the program has nothing left to do.
namespace halfdone::world {

void mask(probe::Resource& resource, bool outgoing);
void unmask(ResourceId id);

bool is_masked(const probe::Transfer& transfer);
// What a poll of descriptors may still wait for.
std::vector<pollfd> without_masked(std::span<const pollfd> descriptors);
// The kernel reports errors and hang-ups unasked. Returns the new count.
long drop_masked(const probe::Poll& poll, long count, ResourceId unended);

}  // namespace halfdone::world
