#include "recorder/probe/paths.hpp"

#include <fcntl.h>

#include <algorithm>
#include <climits>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/resources.hpp"
#include "recorder/probe/sys.hpp"
#include "recorder/probe/threads.hpp"

namespace halfdone::probe {
namespace {

constexpr std::string_view kCodeEndings[] = {".py",      ".pyc",        ".pth",
                                             ".so",      "/pyvenv.cfg", "/pytest.ini",
                                             "/tox.ini", "/setup.cfg",  "/pyproject.toml",
                                             ".sh",      ".bash",       ".egg",
                                             ".pyz",     ".whl"};
constexpr std::string_view kCodeParts[] = {"/__pycache__", "/site-packages", "/dist-packages",
                                           "/lib/python3", ".so.",           ".dist-info",
                                           ".egg-info",    "/lib/locale",    "/gconv/"};
// These describe this very process's memory and descriptors, not the recorded one's.
constexpr std::string_view kCodeBeginnings[] = {"/proc/self/maps", "/proc/self/exe",
                                                "/proc/self/fd",   "/proc/self/auxv",
                                                "/proc/self/task", "/dev/fd"};

struct Directories {
  std::string initial;
  std::string current;
  std::vector<std::string> scripts;

  Directories() : initial(PATH_MAX, '\0') {
    initial.resize(std::max(sys(SYS_getcwd, initial.data(), initial.size()) - 1, 0L));
    current = initial;
  }
};

}  // namespace

const std::string& working_directory() { return immortal<Directories>().current; }

void set_working_directory(std::string path) { immortal<Directories>().current = std::move(path); }

std::string descriptor_path(int descriptor) {
  const std::string link = "/proc/self/fd/" + std::to_string(descriptor);
  std::string path(PATH_MAX, '\0');
  path.resize(std::max(sys(SYS_readlink, link.c_str(), path.data(), path.size()), 0L));
  return file_view != nullptr ? std::string(file_view->visible_path(path)) : path;
}

std::string absolute_path(int directory, std::string_view path) {
  if (path.starts_with('/')) {
    return std::string(path);
  }
  std::string base = working_directory();
  if (directory != AT_FDCWD) {
    const Resource* resource = resources::find(directory);
    base = resource != nullptr && !resource->path.empty()
               ? resource->path
               : "/proc/self/fd/" + std::to_string(directory);
  }
  while (path.starts_with("./")) {
    path.remove_prefix(std::min(path.find_first_not_of('/', 1), path.size()));
  }
  if (path.empty() || path == ".") {
    return base;
  }
  return (base.ends_with('/') ? base : base + '/').append(path);
}

void add_script(std::string_view path) {
  immortal<Directories>().scripts.push_back(absolute_path(AT_FDCWD, path));
}

bool is_code(std::string_view path) {
  using std::ranges::any_of;
  return runtime_starting || threads::current().loading_code ||
         std::ranges::count(immortal<Directories>().scripts, path) > 0 ||
         any_of(kCodeEndings, [&](auto text) { return path.ends_with(text); }) ||
         any_of(kCodeParts, [&](auto text) { return path.find(text) != path.npos; }) ||
         any_of(kCodeBeginnings, [&](auto text) { return path.starts_with(text); });
}

std::uint64_t path_key(std::string_view path) {
  const std::string& initial = immortal<Directories>().initial;
  const bool inside =
      path.starts_with(initial) && (path.size() == initial.size() || path[initial.size()] == '/');
  return inside ? mix(1, path.substr(initial.size())) : mix(0, path);
}

FileView* view_of(std::string_view path) {
  if (caches_bypass_view) {
    const std::size_t cache = path.rfind("/__pycache__");
    if (cache != std::string_view::npos) {
      const std::string_view sources = path.substr(0, cache);
      return file_view->locate(sources, Intent::read, true).path == sources ? nullptr : file_view;
    }
  }
  return file_view;
}

Location locate(const std::string& path, Intent intent, bool follow_link) {
  FileView* view = view_of(path);
  return view != nullptr ? view->locate(path, intent, follow_link) : Location{path};
}

}  // namespace halfdone::probe
