#include "replayer/world/overlay_layers.hpp"

#include <dirent.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "recorder/probe/hash.hpp"

namespace halfdone::world {
namespace {

std::string join(std::string_view folder, std::string_view name) {
  return std::string(folder == "/" ? "" : folder).append("/").append(name);
}

}  // namespace

Layers::Layers(std::string scratch, TouchedNames touched)
    : scratch_(std::move(scratch)), copies_(scratch_ + "/fs"), touched_(touched) {}

bool Layers::holds_scratch(const Node& node) const { return is_within(scratch_, node.path); }

std::string Layers::copy_path(std::string_view path) const {
  return path == "/" ? copies_ : std::string(copies_).append(path);
}

std::string Layers::located_path(const Node& node) const {
  return node.copy_leads ? copy_path(node.path) : node.path;
}

std::string_view Layers::visible_path(std::string_view located) const {
  if (!is_within(located, copies_)) {
    return located;
  }
  return located.size() == copies_.size() ? "/" : located.substr(copies_.size());
}

Zone Layers::zone_of(std::string_view path) const {
  if (is_within(path, scratch_)) {
    return Zone::scratch;
  }
  const bool kernel = is_within(path, "/proc") || is_within(path, "/sys") ||
                      (is_within(path, "/dev") && !is_within(path, "/dev/shm"));
  return kernel ? Zone::kernel : Zone::layered;
}

std::string Layers::mark_path(Mark mark, std::string_view path) const {
  std::string name = scratch_ + (mark == Mark::hidden ? "/hidden-" : "/adopted-");
  for (const std::uint64_t seed : {0x243f6a8885a308d3UL, 0x13198a2e03707344UL}) {
    const std::uint64_t hash = probe::mix(seed, path);
    for (int shift = 0; shift < 64; shift += 4) {
      name += "0123456789abcdef"[hash >> shift & 15];
    }
  }
  return name;
}

bool Layers::has_mark(Mark mark, std::string_view path) const {
  return touched_.may_hold(last_name(path)) && disk::check_access(mark_path(mark, path), F_OK) == 0;
}

void Layers::look_for_copy(Node& node) const {
  disk::Status status{};
  node.copied = disk::status_of(copy_path(node.path), status) == 0;
  node.copy_leads = node.copied && (!node.is_folder() || !node.real || !S_ISDIR(status.st_mode) ||
                                    has_mark(Mark::adopted, node.path));
  if (node.copy_leads) {
    node.status = status;
  }
}

Node Layers::root() const {
  Node node{.path = "/", .real = true};
  disk::status_of(node.path, node.status);
  node.device = node.status.st_dev;
  look_for_copy(node);
  return node;
}

long Layers::look_up(const Node& folder, std::string_view name, Node& node) const {
  node = {.path = join(folder.path, name), .device = folder.device};
  node.zone = zone_of(node.path);
  if (name.size() > NAME_MAX) {
    return -ENAMETOOLONG;
  }
  if (folder.copy_leads) {
    if (const long error = disk::check_access(copy_path(folder.path), X_OK)) {
      return error;
    }
  }
  if (folder.real) {
    const long error = disk::status_of(node.path, node.status);
    if (error != 0 && error != -ENOENT) {
      return error;
    }
    node.real = error == 0 && !(folder.copied && has_mark(Mark::hidden, node.path));
  }
  if (node.real && node.is_folder()) {
    node.device = node.status.st_dev;
  }
  // Nothing is known about the copy of /dev, and yet /dev/shm is layered.
  if (node.zone == Zone::layered && (folder.copied || folder.zone != Zone::layered)) {
    look_for_copy(node);
  }
  return 0;
}

long Layers::read_entries(const Node& folder, std::vector<disk::Entry>& entries) const {
  std::vector<disk::Entry> copies;
  if (folder.copied) {
    const disk::Unlocked unlocked(copy_path(folder.path));
    if (const long error = disk::read_entries(copy_path(folder.path), copies)) {
      return error;
    }
    std::ranges::sort(copies, {}, &disk::Entry::name);
  }
  std::vector<disk::Entry> reals;
  if (folder.real) {
    if (const long error = disk::read_entries(folder.path, reals)) {
      return error;
    }
  }

  std::vector<bool> listed(copies.size());
  for (disk::Entry& entry : reals) {
    const std::string path = join(folder.path, entry.name);
    const bool hidden = folder.copied && has_mark(Mark::hidden, path);
    const auto copy = std::ranges::lower_bound(copies, entry.name, {}, &disk::Entry::name);
    if (copy != copies.end() && copy->name == entry.name) {
      listed[copy - copies.begin()] = true;
      const bool leads = hidden || copy->type != DT_DIR || has_mark(Mark::adopted, path);
      entries.push_back(leads ? *copy : entry);
    } else if (!hidden) {
      entries.push_back(std::move(entry));
    }
  }
  for (std::size_t index = 0; index < copies.size(); ++index) {
    if (!listed[index]) {
      entries.push_back(std::move(copies[index]));
    }
  }
  return 0;
}

}  // namespace halfdone::world
