#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/model.hpp"

namespace halfdone {

// Recorded bytes in quotes, with escapes, cut to a length that fits a line.
std::string quote_bytes(std::string_view bytes);

// "4 s", "250 ms"
std::string describe_duration(Nanoseconds time);

// "1 byte", "2 bytes"
std::string count_of(std::uint64_t count, std::string_view noun);

std::string_view relative_to(std::string_view directory, std::string_view path);

// "redis/asyncio/connection.py:782": the path without the part that says where it is installed.
std::string describe_place(const Frame& frame, std::string_view directory);

// "Pool.get" for app.db.Pool.get, and "save" for app.main.<locals>.save
std::string short_name(std::string_view function);

// Of a stack that is innermost first: the innermost frame of each library between the runtime and
// the program's own code.
std::vector<Frame> library_frames(const std::vector<Frame>& stack);

// "exited with status 1"
std::string describe_ending(const Ending& ending);

std::string_view name_of(Grade grade);
std::string_view name_of(Fate fate);
std::string_view name_of(Cause cause);
std::string_view name_of(Moment moment);
std::string_view name_of(TaskOutcome outcome);

// Where the event's answer came from: "live", "replayed" or "modelled".
std::string_view source_of(const Process& process, EventIndex event);

}  // namespace halfdone
