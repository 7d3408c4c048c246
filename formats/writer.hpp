#pragma once

#include <memory>

#include "formats/container.hpp"
#include "formats/event_list.hpp"
#include "formats/model.hpp"

namespace halfdone {

namespace storage {
class ChunkWriter;
}

// Appends to a recording. Nothing is buffered: each call hands whole chunks to the kernel, so a
// kill loses nothing that was written, and many tiny calls make a larger file than a few big ones.
//
// Every error is a std::system_error. A value that a reader would reject is refused with EINVAL or
// EFBIG and leaves the writer usable; once the descriptor has failed, every later call fails too.
class Writer {
 public:
  // Writes the file header at once. `fd` must be at the start of an empty file, and stays the
  // caller's to close.
  Writer(int fd, const SealKey& key);
  Writer(Writer&&) noexcept;
  Writer& operator=(Writer&&) noexcept;
  ~Writer();

  // These may be written again: the last one wins.
  void write(const Run& run);
  void write(RunId run, const Process& process);
  void write(const Exploration& exploration);

  // These add to what was written before.
  void write(RunId run, ProcessId process, const Definitions& definitions);
  void write(RunId run, ProcessId process, const EventList& events);
  void write(const SourceFile& source);

  // Writes the index and the trailer. Without them the recording opens as cut short.
  void finish();

 private:
  std::unique_ptr<storage::ChunkWriter> chunks_;
};

}  // namespace halfdone
