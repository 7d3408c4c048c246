// The half of Layers that writes to the scratch folder.
#include <fcntl.h>
#include <linux/fs.h>

#include <cerrno>

#include "recorder/probe/sys.hpp"
#include "replayer/world/overlay_layers.hpp"

namespace halfdone::world {
namespace {

using probe::sys;

// Losing a race is success: the winner's copy may already have been written to.
long publish(const std::string& draft, const std::string& copy) {
  long error =
      sys(SYS_renameat2, AT_FDCWD, draft.c_str(), AT_FDCWD, copy.c_str(), RENAME_NOREPLACE);
  if (error == -EINVAL) {  // NFS has no RENAME_NOREPLACE
    error = sys(SYS_link, draft.c_str(), copy.c_str());
  }
  return error == -EEXIST ? 0 : error;
}

}  // namespace

long Layers::set_mark(Mark mark, std::string_view path) {
  return sys(SYS_mknod, mark_path(mark, path).c_str(), S_IFREG | 0600, 0);
}

long Layers::make_scaffolding(std::string_view folder) {
  const std::string copy = copy_path(folder);
  if (disk::check_access(copy, F_OK) == 0) {
    return 0;
  }
  if (folder != "/") {
    if (const long error = make_scaffolding(parent_of(folder))) {
      return error;
    }
  }
  const disk::Unlocked unlocked{std::string(parent_of(copy))};
  const long error = sys(SYS_mkdir, copy.c_str(), S_IRWXU);
  if (error != 0) {
    return error == -EEXIST ? 0 : error;
  }
  return sys(SYS_chmod, copy.c_str(), S_IRWXU);  // whatever the program's umask
}

long Layers::adopt(const Node& folder) {
  long error = make_scaffolding(folder.path);
  if (error == 0) {
    error = disk::copy_attributes(folder.status, copy_path(folder.path));
  }
  if (error == 0) {
    error = set_mark(Mark::adopted, folder.path);
  }
  return error == -EEXIST ? 0 : error;
}

long Layers::copy_up(const Node& node, bool content) {
  if (node.copy_leads) {
    return 0;
  }
  if (node.is_folder()) {
    return adopt(node);
  }
  if (const long error = make_scaffolding(parent_of(node.path))) {
    return error;
  }
  // Made aside, so that no other process sees half a copy. A killed one may have left its draft.
  const std::string draft = scratch_ + "/draft-" + std::to_string(sys(SYS_gettid));
  sys(SYS_unlink, draft.c_str());
  long error = disk::copy(node.path, node.status, draft, content);
  if (error == 0) {
    const disk::Unlocked unlocked(copy_path(parent_of(node.path)));
    error = publish(draft, copy_path(node.path));
  }
  sys(SYS_unlink, draft.c_str());
  return error;
}

long Layers::copy_tree_up(const Node& node) {
  if (node.real && node.is_folder()) {
    const disk::Unlocked unlocked(copy_path(node.path));
    std::vector<disk::Entry> entries;
    if (const long error = read_entries(node, entries)) {
      return error;
    }
    for (const disk::Entry& entry : entries) {
      Node child;
      long error = look_up(node, entry.name, child);
      if (error == 0 && child.real) {
        error = copy_tree_up(child);
      }
      if (error != 0) {
        return error;
      }
    }
  }
  // Last, so that filling a folder does not spoil its times.
  return copy_up(node, true);
}

long Layers::hide(const Node& node) {
  // Marks are looked for only in folders that have a copy.
  const long error = make_scaffolding(parent_of(node.path));
  return error != 0 ? error : set_mark(Mark::hidden, node.path);
}

}  // namespace halfdone::world
