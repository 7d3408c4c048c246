#pragma once

#include <string_view>

#include "formats/event.hpp"
#include "formats/model.hpp"
#include "recorder/probe/payload.hpp"
#include "recorder/probe/shared.hpp"

// Writes this process's events to its ring.
namespace halfdone::probe::journal {

void open(Control& control, Slot& slot);

void write(const Event& event);

// The event's data is the first `count` bytes of the buffers, then its own.
void write(const Event& event, Buffers buffers, std::size_t count);

// `fields` is laid out as Definition says; its kind is ignored.
void define(Definition what, const Event& fields);

// Says each text once.
void notice(NoticeKind kind, std::string_view text);

}  // namespace halfdone::probe::journal
