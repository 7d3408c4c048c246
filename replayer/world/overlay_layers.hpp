#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "replayer/world/overlay_disk.hpp"
#include "replayer/world/overlay_names.hpp"

namespace halfdone::world {

enum class Zone : std::uint8_t {
  layered,
  kernel,   // /proc, /sys and /dev, which hold no file of the user's
  scratch,  // already private
};

// What the program sees at one canonical path.
struct Node {
  std::string path;
  Zone zone = Zone::layered;
  bool real = false;        // the real layer has it, and it was not removed
  bool copied = false;      // the scratch layer has it, if only as scaffolding
  bool copy_leads = false;  // and that is the one the program sees
  dev_t device = 0;         // the real file system that it is on, or would be
  disk::Status status{};    // of whichever leads

  [[nodiscard]] bool exists() const { return real || copied; }
  [[nodiscard]] bool is_folder() const { return exists() && S_ISDIR(status.st_mode); }
  [[nodiscard]] bool is_link() const { return exists() && S_ISLNK(status.st_mode); }
};

// The real tree, the tree of copies above it, and two kinds of mark, each an empty file named by
// the hash of a path:
//   hidden   the real layer no longer shows at or below the path
//   adopted  the folder's copy is more than scaffolding: its attributes count
// No mark is ever taken back, so re-creating a path needs no bookkeeping and can be left to the
// program's own system call. Results are 0 or a negative errno.
class Layers {
 public:
  Layers(std::string scratch, TouchedNames touched);

  [[nodiscard]] TouchedNames& touched() { return touched_; }
  [[nodiscard]] bool holds_scratch(const Node& node) const;
  [[nodiscard]] std::string copy_path(std::string_view path) const;
  [[nodiscard]] std::string located_path(const Node& node) const;
  [[nodiscard]] std::string_view visible_path(std::string_view located) const;
  [[nodiscard]] Zone zone_of(std::string_view path) const;

  [[nodiscard]] Node root() const;
  // A missing entry is no error.
  long look_up(const Node& folder, std::string_view name, Node& node) const;
  // The real entries in the kernel's order, then the new ones by name.
  long read_entries(const Node& folder, std::vector<disk::Entry>& entries) const;

  long make_scaffolding(std::string_view folder);
  long copy_up(const Node& node, bool content);
  long copy_tree_up(const Node& node);
  // Gives -EEXIST if another process got there first.
  long hide(const Node& node);

 private:
  enum class Mark : std::uint8_t { hidden, adopted };

  [[nodiscard]] std::string mark_path(Mark mark, std::string_view path) const;
  [[nodiscard]] bool has_mark(Mark mark, std::string_view path) const;
  long set_mark(Mark mark, std::string_view path);
  void look_for_copy(Node& node) const;
  long adopt(const Node& folder);

  std::string scratch_;
  std::string copies_;
  TouchedNames touched_;
};

}  // namespace halfdone::world
