#include "replayer/world/overlay_walk.hpp"

#include <unistd.h>

#include <cerrno>
#include <utility>

#include "recorder/probe/sys.hpp"

namespace halfdone::world {
namespace {

constexpr int most_links = 40;

// /proc's ordinary links, such as "self", are all relative paths.
bool is_magic(const Node& link, std::string_view target) {
  return is_within(link.path, "/proc") &&
         (target.starts_with('/') || target.find(':') != std::string_view::npos);
}

bool leads_to_folder(const Node& link, const std::string& target) {
  disk::Status reached{};
  disk::Status named{};
  return probe::sys(SYS_stat, link.path.c_str(), &reached) == 0 && S_ISDIR(reached.st_mode) &&
         disk::status_of(target, named) == 0 && disk::same_file(reached, named);
}

class Walk {
 public:
  Walk(const Layers& layers, std::string_view path, Follow follow)
      : layers_(layers), follow_(follow), text_(path), rest_(text_), trail_{layers.root()} {}

  Resolved run() && {
    for (auto name = take_name(rest_); !name.empty(); name = take_name(rest_)) {
      found_.error = step(name);
      if (found_.error != 0) {
        return std::move(found_);
      }
    }
    found_.parent = trail_[trail_.size() > 1 ? trail_.size() - 2 : 0];
    found_.node = std::move(trail_.back());
    return std::move(found_);
  }

 private:
  long step(std::string_view name) {
    if (!trail_.back().is_folder()) {
      return trail_.back().exists() ? -ENOTDIR : -ENOENT;
    }
    const bool last = rest_.find_first_not_of('/') == std::string_view::npos;
    found_.slashed = last && !rest_.empty();
    if (name == "." || name == "..") {
      return step_by_dots(name == "." ? Ending::dot : Ending::dot_dot);
    }
    found_.ending = Ending::name;
    Node node;
    if (const long error = layers_.look_up(trail_.back(), name, node)) {
      return error;
    }
    found_.met_copy |= node.copy_leads;
    if (node.is_link() && (!last || (found_.slashed ? follow_.slashed : follow_.bare))) {
      return step_through(std::move(node), last);
    }
    trail_.push_back(std::move(node));
    return 0;
  }

  long step_by_dots(Ending dots) {
    found_.ending = dots;
    const long error = disk::check_access(layers_.located_path(trail_.back()), X_OK);
    if (dots == Ending::dot_dot && trail_.size() > 1) {
      trail_.pop_back();
    }
    return error;
  }

  long step_through(Node link, bool last) {
    if (++links_ > most_links) {
      return -ELOOP;
    }
    std::string target;
    if (const long error = disk::read_link(layers_.located_path(link), target)) {
      return error;
    }
    if (is_magic(link, target)) {
      if (!leads_to_folder(link, target)) {
        trail_.push_back(std::move(link));
        return 0;
      }
      target = std::string(layers_.visible_path(target));
    }
    if (last && link.zone == Zone::layered) {
      found_.aliases.emplace_back(last_name(link.path));
    }
    if (target.starts_with('/')) {
      trail_.resize(1);
      found_.ending = Ending::root;
    }
    text_ = target.append(rest_);
    rest_ = text_;
    return 0;
  }

  const Layers& layers_;
  Follow follow_;
  std::string text_;
  std::string_view rest_;
  std::vector<Node> trail_;
  int links_ = 0;
  Resolved found_;
};

}  // namespace

Resolved resolve(const Layers& layers, std::string_view path, Follow follow) {
  if (path.empty() || path.size() >= PATH_MAX) {
    return {.error = path.empty() ? -ENOENT : -ENAMETOOLONG};
  }
  return Walk(layers, path, follow).run();
}

}  // namespace halfdone::world
