#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "recorder/probe/file_view.hpp"
#include "replayer/world/overlay_layers.hpp"

namespace halfdone::world {

struct Resolved;

// A copy-on-write view of the whole file system that needs no privilege: whatever a run changes
// is first copied under `scratch`/fs. All state is on disk or in `touched`, so the processes of
// one run share a view by sharing those two.
//
// A read whose path names nothing that was changed goes to the real file system unexamined. The
// price: a real link to a directory that has since been renamed still leads into it.
class Overlay final : public probe::FileView {
 public:
  static constexpr std::size_t touched_words = 1024;

  // `scratch` is canonical and starts empty; `touched` starts zeroed.
  Overlay(std::string scratch, std::span<std::atomic<std::uint64_t>> touched);

  probe::Location locate(std::string_view path, probe::Intent intent, bool follow_link) override;
  long remove(std::string_view path, bool directory) override;
  long rename(std::string_view from, std::string_view to, unsigned flags) override;
  // Offsets hold within one result only: keep it for as long as the directory is being read.
  std::optional<std::string> list(std::string_view directory) override;
  std::string_view visible_path(std::string_view located) override;

 private:
  probe::Location locate_outside(std::string_view path, const Resolved& found, probe::Intent intent,
                                 bool follow_link);
  probe::Location locate_new(const Resolved& found);
  probe::Location locate_existing(const Node& node, probe::Intent intent);
  long move(const Resolved& source, const Resolved& target, unsigned flags);

  Layers layers_;
};

}  // namespace halfdone::world
