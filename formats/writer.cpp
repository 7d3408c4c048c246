#include "formats/writer.hpp"

#include <fmt/core.h>
#include <kj/exception.h>

#include <system_error>

#include "formats/chunk_writer.hpp"
#include "formats/event_codec.hpp"
#include "formats/value_codec.hpp"

namespace halfdone {
namespace {

using layout::ChunkKind;
using storage::ChunkWriter;
using storage::ValueCodec;

[[noreturn]] void refuse(std::errc code, const char* why) {
  throw std::system_error(std::make_error_code(code),
                          fmt::format("cannot write the recording: {}", why));
}

template <class Step>
void with_system_errors(const Step& step) {
  try {
    step();
  } catch (const storage::Malformed& error) {
    refuse(std::errc::invalid_argument, error.what());
  } catch (const storage::TooLarge& error) {
    refuse(std::errc::file_too_large, error.what());
  } catch (const kj::Exception& error) {
    // Building a message fails only at Cap'n Proto's size limits.
    refuse(std::errc::file_too_large, error.getDescription().cStr());
  }
}

template <class Value>
void append(ChunkWriter& chunks, const layout::ChunkEntry& entry, const Value& value) {
  with_system_errors([&] { chunks.append(entry, ValueCodec<Value>::encode(value)); });
}

}  // namespace

Writer::Writer(int fd, const SealKey& key) : chunks_(std::make_unique<ChunkWriter>(fd, key)) {}
Writer::Writer(Writer&&) noexcept = default;
Writer& Writer::operator=(Writer&&) noexcept = default;
Writer::~Writer() = default;

void Writer::write(const Run& run) { append(*chunks_, {ChunkKind::run, run.id}, run); }

void Writer::write(RunId run, const Process& process) {
  append(*chunks_, {ChunkKind::process, run, process.id}, process);
}

void Writer::write(const Exploration& exploration) {
  append(*chunks_, {ChunkKind::exploration}, exploration);
}

void Writer::write(RunId run, ProcessId process, const Definitions& definitions) {
  if (definitions != Definitions{}) {
    append(*chunks_, {ChunkKind::definitions, run, process}, definitions);
  }
}

void Writer::write(RunId run, ProcessId process, const EventList& events) {
  with_system_errors([&] {
    for (std::size_t first = 0; first < events.size();) {
      const auto count = static_cast<std::uint32_t>(storage::events_in_chunk(events, first));
      const auto encoded = storage::encode_events(events, first, count);
      chunks_->append({ChunkKind::events, run, process, count}, encoded.message, encoded.breaks);
      first += count;
    }
  });
}

void Writer::write(const SourceFile& source) { append(*chunks_, {ChunkKind::source}, source); }

void Writer::finish() {
  with_system_errors([&] { chunks_->finish(ValueCodec<layout::Index>::encode(chunks_->index())); });
}

}  // namespace halfdone
