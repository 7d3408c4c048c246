#pragma once

#include <capnp/common.h>
#include <kj/array.h>

#include <cstddef>
#include <vector>

#include "formats/event_list.hpp"

// Events, to and from the columns that recording.capnp describes. Private to formats/.
namespace halfdone::storage {

// How many of the events from `first` on make one chunk. At least one.
std::size_t events_in_chunk(const EventList& events, std::size_t first);

struct EncodedEvents {
  kj::Array<capnp::word> message;
  // Byte offsets at which the message changes character. See ChunkWriter::append.
  std::vector<std::size_t> breaks;
};

EncodedEvents encode_events(const EventList& events, std::size_t first, std::size_t count);
EventList decode_events(kj::ArrayPtr<const capnp::word> message, std::size_t count);

}  // namespace halfdone::storage
