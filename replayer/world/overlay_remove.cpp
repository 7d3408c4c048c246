// Removing and renaming. The checks come in the kernel's order, which decides the errno.
#include <fcntl.h>
#include <linux/fs.h>
#include <unistd.h>

#include <cerrno>

#include "recorder/probe/sys.hpp"
#include "replayer/world/overlay.hpp"
#include "replayer/world/overlay_walk.hpp"

namespace halfdone::world {
namespace {

using probe::sys;

long check_writable(const Layers& layers, const Node& folder) {
  return disk::check_access(layers.located_path(folder), W_OK | X_OK);
}

long check_removable(const Layers& layers, const Resolved& found, bool as_folder) {
  if (const long error = check_writable(layers, found.parent)) {
    return error;
  }
  const bool sticky = (found.parent.status.st_mode & S_ISVTX) != 0 &&
                      !disk::acts_as_owner(found.parent.status) &&
                      !disk::acts_as_owner(found.node.status);
  if (sticky || found.node.zone == Zone::kernel) {
    return -EPERM;
  }
  if (found.node.is_folder() != as_folder) {
    return as_folder ? -ENOTDIR : -EISDIR;
  }
  return found.node.device != found.parent.device ? -EBUSY : 0;
}

long check_empty(const Layers& layers, const Node& node) {
  std::vector<disk::Entry> entries;
  const long error = node.is_folder() ? layers.read_entries(node, entries) : 0;
  return entries.empty() ? error : -ENOTEMPTY;
}

long check_remove_shape(const Resolved& found, bool directory) {
  if (found.ending != Ending::name) {
    if (!directory) {
      return -EISDIR;
    }
    if (found.ending == Ending::root) {
      return -EBUSY;
    }
    return found.ending == Ending::dot ? -EINVAL : -ENOTEMPTY;
  }
  if (!found.node.exists()) {
    return -ENOENT;
  }
  if (!directory && found.slashed) {
    return found.node.is_folder() ? -EISDIR : -ENOTDIR;
  }
  return 0;
}

long check_rename_shape(const Resolved& source, const Resolved& target, bool replace) {
  const auto folder_of = [](const Resolved& found) -> const Node& {
    return found.ending == Ending::name ? found.parent : found.node;
  };
  if (folder_of(source).device != folder_of(target).device ||
      folder_of(source).zone != folder_of(target).zone) {
    return -EXDEV;
  }
  if (source.ending != Ending::name) {
    return -EBUSY;
  }
  if (target.ending != Ending::name) {
    return replace ? -EBUSY : -EEXIST;
  }
  if (!source.node.exists()) {
    return -ENOENT;
  }
  if (!replace && target.node.exists()) {
    return -EEXIST;
  }
  if (!source.node.is_folder() && (source.slashed || target.slashed)) {
    return -ENOTDIR;
  }
  if (is_within(target.parent.path, source.node.path)) {
    return -EINVAL;
  }
  return is_within(source.parent.path, target.node.path) ? -ENOTEMPTY : 0;
}

long check_rename_rights(const Layers& layers, const Resolved& source, const Resolved& target) {
  const bool folder = source.node.is_folder();
  long error = check_removable(layers, source, folder);
  if (error == 0) {
    error = target.node.exists() ? check_removable(layers, target, folder)
                                 : check_writable(layers, target.parent);
  }
  if (error == 0 && folder && source.parent.path != target.parent.path) {
    error = disk::check_access(layers.located_path(source.node), W_OK);  // its ".." changes
  }
  if (error == 0 && layers.holds_scratch(source.node)) {
    error = -EBUSY;
  }
  return error != 0 ? error : check_empty(layers, target.node);
}

long rename_on_disk(const std::string& from, const std::string& to, unsigned flags) {
  return sys(SYS_renameat2, AT_FDCWD, from.c_str(), AT_FDCWD, to.c_str(), flags);
}

}  // namespace

long Overlay::remove(std::string_view path, bool directory) {
  const Resolved found = resolve(layers_, visible_path(path), {});
  const Node& node = found.node;
  long error = found.error != 0 ? found.error : check_remove_shape(found, directory);
  if (error == 0) {
    error = check_removable(layers_, found, directory);
  }
  if (error == 0) {
    error = layers_.holds_scratch(node) ? -EBUSY : check_empty(layers_, node);
  }
  if (error != 0) {
    return error;
  }
  const long call = directory ? SYS_rmdir : SYS_unlink;
  if (node.zone == Zone::scratch) {
    return sys(call, node.path.c_str());
  }

  layers_.touched().add(last_name(node.path));
  // Hidden first, or the real one would show again for a moment.
  if (node.real) {
    error = layers_.hide(node);
  }
  if (error != 0) {
    return error == -EEXIST ? -ENOENT : error;
  }
  return node.copied ? sys(call, layers_.copy_path(node.path).c_str()) : 0;
}

long Overlay::rename(std::string_view from, std::string_view to, unsigned flags) {
  if ((flags & ~RENAME_NOREPLACE) != 0) {
    return -EINVAL;
  }
  const Resolved source = resolve(layers_, visible_path(from), {});
  if (source.error != 0) {
    return source.error;
  }
  const Resolved target = resolve(layers_, visible_path(to), {});
  if (target.error != 0) {
    return target.error;
  }
  if (const long error = check_rename_shape(source, target, flags == 0)) {
    return error;
  }
  if (target.node.exists() && disk::same_file(source.node.status, target.node.status)) {
    return 0;
  }
  if (const long error = check_rename_rights(layers_, source, target)) {
    return error;
  }
  if (source.parent.zone == Zone::scratch) {
    return rename_on_disk(source.node.path, target.node.path, flags);
  }
  return layers_.holds_scratch(target.node) ? -EBUSY : move(source, target, flags);
}

// Nothing shows until the rename on disk, so a failure before it leaves the view as it was.
long Overlay::move(const Resolved& source, const Resolved& target, unsigned flags) {
  const auto hide = [this](const Node& node) {
    const long error = node.real ? layers_.hide(node) : 0;
    return error == -EEXIST ? 0 : error;
  };
  layers_.touched().add(last_name(source.node.path));
  layers_.touched().add(last_name(target.node.path));
  long error = layers_.copy_tree_up(source.node);
  if (error == 0) {
    error = layers_.make_scaffolding(target.parent.path);
  }
  if (error == 0) {
    error = hide(source.node);
  }
  if (error == 0) {
    error = rename_on_disk(layers_.copy_path(source.node.path), layers_.copy_path(target.node.path),
                           flags);
  }
  return error != 0 ? error : hide(target.node);
}

}  // namespace halfdone::world
