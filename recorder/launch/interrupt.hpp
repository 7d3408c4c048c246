#pragma once

// Ctrl-C and its like, which halfdone outlives so that it can finish the recording.
namespace halfdone::interrupt {

void install();

// The first such signal so far, or 0.
int received();

// A signal that has come since the last call and that the terminal did not send, or 0. The program
// has not had it, unless it went to the whole process group.
int take_unshared();

}  // namespace halfdone::interrupt
