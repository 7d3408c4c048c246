#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "formats/container.hpp"
#include "formats/event_list.hpp"
#include "formats/model.hpp"

namespace halfdone {

// Whether the file begins as a recording does, whatever its version or state.
bool is_recording(const std::filesystem::path& path);

// Random access to a recording. Opening reads only the index, and each call decodes only the chunks
// that it needs, so any call may meet damage and throw FormatError. Threads may share one reader.
//
// A run or process that the file does not hold reads as empty. Ids are the file's word: they may
// have gaps, and may refer to things that it never defines.
class Reader {
 public:
  explicit Reader(const std::filesystem::path& path);
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  // The file has no valid index, so it was read up to its last whole chunk.
  [[nodiscard]] bool cut_short() const;

  // Both are sorted by id. Run 0 is the baseline.
  [[nodiscard]] const std::vector<Run>& runs() const;
  [[nodiscard]] std::vector<Process> processes(RunId run) const;

  // One entry for each id, in order of first appearance. What a forked process inherits is listed
  // only under its parent.
  [[nodiscard]] Definitions definitions(RunId run, ProcessId process) const;

  [[nodiscard]] EventIndex event_count(RunId run, ProcessId process) const;
  // Stops at the last event. Refuses to return more than 1 GiB: for_each_block has no such limit.
  [[nodiscard]] EventList events(RunId run, ProcessId process, EventIndex first,
                                 EventIndex count) const;
  // The chunk that holds this event, with the index of its first. Empty past the last event.
  [[nodiscard]] std::pair<EventIndex, EventList> block_at(RunId run, ProcessId process,
                                                          EventIndex event) const;
  void for_each_block(RunId run, ProcessId process,
                      const std::function<void(const EventList&)>& visit) const;

  // One entry for each path, sorted by it.
  [[nodiscard]] std::vector<SourceFile> sources() const;
  [[nodiscard]] std::optional<Exploration> exploration() const;

  // Whether the holder of `key` wrote all that this reader would use. Reads the whole file.
  [[nodiscard]] bool sealed_by(const SealKey& key) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace halfdone
