#include "replayer/world/overlay.hpp"

#include <dirent.h>
#include <unistd.h>

#include <cerrno>
#include <utility>

#include "recorder/probe/sys.hpp"
#include "replayer/world/overlay_walk.hpp"

namespace halfdone::world {
namespace {

using probe::Intent;
using probe::Location;

Location refuse(long error) { return {.error = error}; }

bool opens_or_creates(Intent intent) {
  return intent == Intent::write || intent == Intent::replace;
}

bool may_create(Intent intent) { return opens_or_creates(intent) || intent == Intent::create; }

// What the kernel would say before it looked at any permission.
long check_shape(const Resolved& found, Intent intent) {
  const Node& node = found.node;
  if (intent == Intent::create) {
    return node.exists() ? -EEXIST : 0;
  }
  if (opens_or_creates(intent)) {
    if (found.slashed || node.is_folder()) {
      return -EISDIR;
    }
    return node.is_link() ? -ELOOP : 0;
  }
  if (!node.exists()) {
    return -ENOENT;
  }
  return (found.slashed || intent == Intent::unnamed) && !node.is_folder() ? -ENOTDIR : 0;
}

// The owner's copy has the real mode, so the kernel can judge the call itself: it may be a chmod,
// which needs no write permission. Anyone else would gain rights by owning the copy.
long check_real_permission(const Node& node, Intent intent) {
  if (node.copy_leads || node.is_link()) {
    return 0;
  }
  const long error = disk::check_access(node.path, W_OK);
  const bool left_to_kernel = intent != Intent::replace && disk::acts_as_owner(node.status);
  return error == -EACCES && left_to_kernel ? 0 : error;
}

bool is_own_standard_stream(std::string_view link) {
  const std::string_view name = last_name(link);
  return (name == "0" || name == "1" || name == "2") &&
         is_within(link, "/proc/" + std::to_string(probe::sys(SYS_getpid)));
}

}  // namespace

Overlay::Overlay(std::string scratch, std::span<std::atomic<std::uint64_t>> touched)
    : layers_(std::move(scratch), TouchedNames(touched)) {}

Location Overlay::locate(std::string_view path, Intent intent, bool follow_link) {
  if (intent == Intent::read && !layers_.touched().may_hold_part_of(path)) {
    Location as_it_is{std::string(path)};
    char target = 0;
    // A link's own name says nothing of where it leads.
    if (!follow_link || !layers_.touched().holds_any() ||
        probe::failed(probe::sys(SYS_readlink, as_it_is.path.c_str(), &target, 1))) {
      return as_it_is;
    }
  }
  const Follow follow{.bare = follow_link && intent != Intent::create,
                      .slashed = !may_create(intent)};
  const Resolved found = resolve(layers_, path, follow);
  if (found.error != 0) {
    return refuse(found.error);
  }
  if (found.node.zone != Zone::layered) {
    return locate_outside(path, found, intent, follow.bare);
  }
  if (const long error = check_shape(found, intent)) {
    return refuse(error);
  }
  const bool special = found.node.exists() && disk::is_special(found.node.status);
  if (special && intent == Intent::attributes && !found.node.copy_leads) {
    return refuse(-EPERM);  // it cannot be copied, and the real one is the user's
  }
  if (intent == Intent::read || special) {
    return {layers_.located_path(found.node)};
  }
  // What is changed through a link must be found through it too.
  for (const std::string& alias : found.aliases) {
    layers_.touched().add(alias);
  }
  return found.node.exists() ? locate_existing(found.node, intent) : locate_new(found);
}

Location Overlay::locate_outside(std::string_view path, const Resolved& found, Intent intent,
                                 bool follow_link) {
  const Node& node = found.node;
  Location as_it_is{found.met_copy ? node.path + (found.slashed ? "/" : "") : std::string(path)};
  if (intent == Intent::read) {
    return as_it_is;
  }
  if (node.zone == Zone::scratch) {
    layers_.touched().add(last_name(node.path));
    return as_it_is;
  }
  if (!follow_link || !node.is_link() || found.slashed || is_own_standard_stream(node.path)) {
    const bool changes_entry =
        intent == Intent::attributes || (may_create(intent) && !node.exists());
    return changes_entry && node.path.starts_with("/dev/") ? refuse(-EACCES) : as_it_is;
  }

  // The walk stopped at a link to an open file, which may be one of the user's.
  disk::Status opened{};
  std::string target;
  long error = probe::sys(SYS_stat, node.path.c_str(), &opened);
  if (error == 0) {
    error = disk::read_link(node.path, target);
  }
  if (error != 0) {
    return refuse(error);
  }
  if (!target.starts_with('/') || disk::is_special(opened) || opened.st_nlink == 0 ||
      layers_.zone_of(target) != Zone::layered) {
    return as_it_is;
  }
  disk::Status named{};
  if (disk::status_of(target, named) != 0 || !disk::same_file(opened, named)) {
    return refuse(-EACCES);  // it lives on under a name that is not known here
  }
  return locate(target, intent, false);
}

Location Overlay::locate_new(const Resolved& found) {
  long error = disk::check_access(layers_.located_path(found.parent), W_OK | X_OK);
  if (error == 0) {
    error = layers_.make_scaffolding(found.parent.path);
  }
  if (error != 0) {
    return refuse(error);
  }
  layers_.touched().add(last_name(found.node.path));
  // The slash stays because mkdir accepts it and the other calls do not.
  return {layers_.copy_path(found.node.path) + (found.slashed ? "/" : "")};
}

Location Overlay::locate_existing(const Node& node, Intent intent) {
  long error = 0;
  if (intent == Intent::unnamed) {
    error = disk::check_access(layers_.located_path(node), W_OK | X_OK);
    if (error == 0) {
      error = layers_.make_scaffolding(node.path);
    }
  } else {
    error = check_real_permission(node, intent);
    if (error == 0) {
      layers_.touched().add(last_name(node.path));
      error = layers_.copy_up(node, intent != Intent::replace);
    }
  }
  return error != 0 ? refuse(error) : Location{layers_.copy_path(node.path)};
}

std::optional<std::string> Overlay::list(std::string_view directory) {
  const Resolved found = resolve(layers_, visible_path(directory), {.bare = true, .slashed = true});
  // Every change to a folder's entries gives it a copy, whatever the filter knows of its name.
  if (found.error != 0 || !found.node.is_folder() || !found.node.copied) {
    return std::nullopt;
  }
  std::vector<disk::Entry> entries{{".", found.node.status.st_ino, DT_DIR},
                                   {"..", found.parent.status.st_ino, DT_DIR}};
  if (layers_.read_entries(found.node, entries) != 0) {
    return std::nullopt;
  }
  std::string records;
  for (const disk::Entry& entry : entries) {
    disk::append_record(records, entry);
  }
  return records;
}

std::string_view Overlay::visible_path(std::string_view located) {
  return layers_.visible_path(located);
}

}  // namespace halfdone::world
