#include "recorder/probe/resources.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/sysmacros.h>

#include <unordered_map>

#include "recorder/probe/backend.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/paths.hpp"
#include "recorder/probe/session.hpp"
#include "recorder/probe/simulation.hpp"
#include "recorder/probe/watcher.hpp"

namespace halfdone::probe::resources {
namespace {

struct Table {
  std::vector<Resource*> by_descriptor;
  std::unordered_map<ResourceId, Resource*> by_id;
  std::uint32_t channels = 0;
  std::uint32_t files = 0;
};

Table& table() { return immortal<Table>(); }

Resource* known(int descriptor) {
  const auto& slots = table().by_descriptor;
  return static_cast<std::size_t>(descriptor) < slots.size() ? slots[descriptor] : nullptr;
}

Resource& attach(int descriptor, Resource* resource) {
  ++resource->references;
  forget(descriptor);
  auto& slots = table().by_descriptor;
  slots.resize(std::max<std::size_t>(slots.size(), descriptor + 1));
  slots[descriptor] = resource;
  resource->descriptor = descriptor;
  return *resource;
}

Resource& add(int descriptor, ResourceId id, ResourceType type, std::string path) {
  Resource& resource =
      attach(descriptor, new Resource{.id = id, .type = type, .key = id, .path = std::move(path)});
  table().by_id[id] = &resource;
  name(resource, Endpoint::none, resource.path);
  return resource;
}

[[gnu::noinline]] Resource* adopt(int descriptor) {
  if (descriptor < 0 || descriptor == session::descriptor()) {
    return nullptr;
  }
  Description description{};
  const Input input{.call = SYS_fstat, .key = mix(0, descriptor), .outputs = bytes_of(description)};
  if (failed(backend->recall(input, [&] { return describe(descriptor, description); }))) {
    return nullptr;
  }
  const bool output = descriptor == 1 || descriptor == 2;
  // The log has only a hash of a private file, so the user must give it to the replay too.
  if (description.anonymous) {
    description.content = Content::logged;
  }
  if (backend->replaying() && !output && description.content != Content::hashed) {
    sys(SYS_close, descriptor);
    stand_in(descriptor, false);
  }
  const bool file = !output && description.type == ResourceType::file;
  Resource& resource = add(descriptor, make_id(Sort::inherited, descriptor),
                           output ? ResourceType::output : description.type,
                           file ? descriptor_path(descriptor) : std::string());
  resource.content = description.content;
  resource.outside = true;
  return &resource;
}

}  // namespace

Resource* find(int descriptor) {
  Resource* resource = known(descriptor);
  if (resource == nullptr) [[unlikely]] {
    return adopt(descriptor);
  }
  resource->descriptor = descriptor;
  return resource;
}

Resource* by_id(ResourceId id) {
  const auto found = table().by_id.find(id);
  return found == table().by_id.end() ? nullptr : found->second;
}

Resource& add_channel(int& descriptor, ResourceType type, bool close_on_exec) {
  if (simulation != nullptr) {
    sys(SYS_fcntl, descriptor, F_SETFD, close_on_exec ? FD_CLOEXEC : 0);  // a stand-in already
  } else if (backend->replaying()) {
    descriptor = stand_in(descriptor, close_on_exec);
  }
  return add(descriptor, make_id(Sort::channel, table().channels++), type, {});
}

Resource& add_file(int descriptor, const Description& description, std::string path) {
  const std::uint64_t key = path_key(path);
  const bool file = description.type == ResourceType::file;
  const ResourceId id =
      file ? make_id(Sort::file, table().files++) : make_id(Sort::channel, table().channels++);
  Resource& resource = add(descriptor, id, description.type, std::move(path));
  resource.key = key;
  resource.content = description.content;
  resource.anonymous = description.anonymous;
  resource.outside = !file;
  return resource;
}

void add_passed(int& descriptor, bool close_on_exec) {
  Description description{};
  backend->recall({.call = SYS_recvmsg, .outputs = bytes_of(description)},
                  [&] { return describe(descriptor, description); });
  if (backend->replaying()) {
    descriptor = stand_in(descriptor, close_on_exec);
  }
  add_file(descriptor, description, {}).outside = true;
}

void add_code(int descriptor, std::string path) {
  attach(descriptor, new Resource{.type = ResourceType::file, .path = std::move(path)});
}

void duplicate(int from, int to) {
  if (Resource* resource = find(from); resource != nullptr && from != to) {
    attach(to, resource);
    if (simulation != nullptr) {
      simulation->duplicate(from, to);
    }
  }
}

void forget(int descriptor) {
  Resource* resource = known(descriptor);
  if (resource == nullptr) {
    return;
  }
  auto& slots = table().by_descriptor;
  slots[descriptor] = nullptr;
  if (simulation != nullptr) {
    simulation->close(descriptor);
  }
  if (--resource->references > 0) {
    const auto other = std::ranges::find(slots, resource);
    resource->descriptor = static_cast<int>(other - slots.begin());
    return;
  }
  if (!resource->is_code()) {
    if (watcher != nullptr) {
      watcher->before_close(*resource);
    }
    journal::write({.kind = EventKind::close, .subject = resource->id});
    if (by_id(resource->id) == resource) {
      table().by_id.erase(resource->id);
    }
  }
  resource->descriptor = -1;
  const Pin last_use(resource);
}

void forget_range(unsigned first, unsigned last) {
  for (std::size_t at = first; at <= last && at < table().by_descriptor.size(); ++at) {
    forget(static_cast<int>(at));
  }
}

void name(Resource& resource, Endpoint endpoint, std::string_view text) {
  resource.label = text;
  journal::define(Definition::resource, {.call = static_cast<std::uint16_t>(resource.type),
                                         .subject = resource.id,
                                         .value = static_cast<std::int64_t>(endpoint),
                                         .data = text});
}

long describe(int descriptor, Description& description) {
  struct stat status{};
  if (const long result = sys(SYS_fstat, descriptor, &status); failed(result)) {
    return result;
  }
  constexpr unsigned kMemoryDevices = 1;  // null, zero, full, random and urandom
  const bool never_blocks = S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) ||
                            S_ISBLK(status.st_mode) || S_ISLNK(status.st_mode) ||
                            (S_ISCHR(status.st_mode) && major(status.st_rdev) == kMemoryDevices);
  description.type = never_blocks               ? ResourceType::file
                     : S_ISFIFO(status.st_mode) ? ResourceType::pipe
                                                : ResourceType::device;
  int socket_type = 0;
  socklen_t size = sizeof socket_type;
  if (S_ISSOCK(status.st_mode) &&
      !failed(sys(SYS_getsockopt, descriptor, SOL_SOCKET, SO_TYPE, &socket_type, &size))) {
    description.type = socket_type == SOCK_STREAM ? ResourceType::stream : ResourceType::datagram;
  }
  const bool is_private = S_ISREG(status.st_mode) && (status.st_mode & (S_IRGRP | S_IROTH)) == 0;
  description.content = is_private ? Content::hashed : Content::logged;
  description.anonymous = S_ISREG(status.st_mode) && status.st_nlink == 0;
  description.size = status.st_size;
  return 0;
}

int stand_in(int recorded, bool close_on_exec) {
  const long made = sys(SYS_memfd_create, "halfdone", close_on_exec ? MFD_CLOEXEC : 0);
  if (failed(made)) {
    backend->diverge("the replay ran out of descriptors; raise the limit with ulimit -n");
  }
  return renumber(static_cast<int>(made), recorded, close_on_exec);
}

int renumber(int descriptor, int recorded, bool close_on_exec) {
  if (descriptor == recorded || !failed(sys(SYS_fcntl, recorded, F_GETFD)) ||
      failed(sys(SYS_dup3, descriptor, recorded, close_on_exec ? O_CLOEXEC : 0))) {
    return descriptor;
  }
  sys(SYS_close, descriptor);
  return recorded;
}

const std::vector<Resource*>& all() { return table().by_descriptor; }

}  // namespace halfdone::probe::resources
