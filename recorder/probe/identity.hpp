#pragma once

namespace halfdone::probe {

// The process id as the program knows it: in a replay, the recorded one.
int visible_pid();
void forget_pid();

}  // namespace halfdone::probe
