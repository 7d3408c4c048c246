#pragma once

#include <capnp/common.h>
#include <kj/array.h>

#include <cstddef>

#include "formats/event_list.hpp"

// Events, to and from the columns that recording.capnp describes. Private to formats/.
namespace halfdone::storage {

// How many of the events from `first` on make one chunk. At least one.
std::size_t events_in_chunk(const EventList& events, std::size_t first);

kj::Array<capnp::word> encode_events(const EventList& events, std::size_t first, std::size_t count);
EventList decode_events(kj::ArrayPtr<const capnp::word> message, std::size_t count);

}  // namespace halfdone::storage
