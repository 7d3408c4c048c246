#pragma once

#include "recorder/probe/backend.hpp"

// With no adapter, a C++ coroutine is on no stack while its I/O is done. So its frame is noted each
// time that it resumes, and a transfer is given to the one that holds the buffer or the socket.
namespace halfdone::native::coroutines {

void watch();

// 0 if none is found.
StackId owner_of(const probe::Transfer& transfer);

}  // namespace halfdone::native::coroutines
