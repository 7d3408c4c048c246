#pragma once

namespace halfdone::probe {

// The process id as the program knows it: in a replay, the recorded one.
int visible_pid();
void forget_pid();

// The bytes that the kernel hands each new program, with no call.
void recall_startup_randomness();

}  // namespace halfdone::probe
