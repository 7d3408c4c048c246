#pragma once

#include <capnp/common.h>
#include <kj/array.h>

#include "formats/constraints.hpp"

// Everything but events, to and from a flat Cap'n Proto message. Private to formats/.
namespace halfdone::storage {

// `Value` is the root of a chunk: Run, Process, Definitions, SourceFile, Exploration or Index.
template <class Value>
struct ValueCodec {
  static kj::Array<capnp::word> encode(const Value& value);
  static Value decode(kj::ArrayPtr<const capnp::word> message, Budget& budget);
};

}  // namespace halfdone::storage
