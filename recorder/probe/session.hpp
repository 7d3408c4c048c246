#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "recorder/probe/shared.hpp"

// This process's place in the run: its slot in shared memory, and what it hands on to the
// processes that it starts.
namespace halfdone::probe::session {

// False outside halfdone. One of the next three must follow.
bool attach(char** environment);
// Takes a slot, and hides the probe's variables from the environment. `flags` are a Definition's.
void begin(char** arguments, char** environment, std::uint16_t flags);
// Goes on as the same process in the same slot, which halfdone has emptied.
void begin_again();
// This process goes unfollowed, and those that it starts are followed.
void hand_on(char** environment, Start how);
// Neither is followed.
void leave(char** environment);

void* replayer_area();
Control& control();
Slot& slot();
std::uint32_t process();
std::uint64_t lineage();

// The descriptor that the program must neither see closed nor reuse.
int descriptor();
void move_descriptor();

void count_fork();
void enter_forked_child();

std::vector<std::string> environment_for_exec(const char* const* environment);

// Records a variable that the program asked for by name, as the process was given it.
void note_lookup(std::string_view name);

}  // namespace halfdone::probe::session
