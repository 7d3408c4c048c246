// libc functions that are inputs as a whole, whatever system calls they make.
#include <dlfcn.h>
#include <fcntl.h>
#include <netdb.h>
#include <spawn.h>
#include <sys/auxv.h>
#include <sys/random.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/session.hpp"

namespace {

using namespace halfdone::probe;

template <auto& kFunction>
auto original(const char* name) {
  static auto* const found = reinterpret_cast<decltype(&kFunction)>(dlsym(RTLD_NEXT, name));
  return found;
}

char* find_variable(const char* name) {
  const std::size_t size = std::strlen(name);
  if (is_intercepting()) {
    const BusyScope busy;
    session::note_lookup(name);
  }
  for (char** entry = environ; entry != nullptr && *entry != nullptr; ++entry) {
    if (size > 0 && std::strncmp(*entry, name, size) == 0 && (*entry)[size] == '=') {
      return *entry + size + 1;
    }
  }
  return nullptr;
}

// One addrinfo, as the log holds it.
struct FoundAddress {
  int flags;
  int family;
  int type;
  int protocol;
  socklen_t size;
  sockaddr_in6 address;
  char canonical_name[256];
};
constexpr std::size_t kMostAddresses = 96;

// Results are sizes, or errors below this.
constexpr long kLookupErrors = -1000;

long look_up(const char* host, const char* service, const addrinfo* hints,
             std::span<FoundAddress> found) {
  addrinfo* list = nullptr;
  threads::current().unlogged = true;
  const int error = original<getaddrinfo>("getaddrinfo")(host, service, hints, &list);
  threads::current().unlogged = false;
  if (error != 0) {
    return kLookupErrors + error;
  }
  std::size_t count = 0;
  for (const addrinfo* one = list; one != nullptr && count < found.size(); one = one->ai_next) {
    FoundAddress& entry = found[count++];
    entry = {one->ai_flags, one->ai_family, one->ai_socktype, one->ai_protocol,
             std::min<socklen_t>(one->ai_addrlen, sizeof entry.address)};
    std::memcpy(&entry.address, one->ai_addr, entry.size);
    std::string_view(one->ai_canonname != nullptr ? one->ai_canonname : "")
        .copy(entry.canonical_name, sizeof entry.canonical_name - 1);
  }
  freeaddrinfo(list);
  return static_cast<long>(count * sizeof(FoundAddress));
}

// In the blocks that freeaddrinfo expects.
addrinfo* make_list(std::span<const FoundAddress> found) {
  addrinfo* list = nullptr;
  for (std::size_t index = found.size(); index-- > 0;) {
    const FoundAddress* entry = &found[index];
    auto* one = static_cast<addrinfo*>(std::malloc(sizeof(addrinfo) + sizeof entry->address));
    const char* name = entry->canonical_name;
    *one = {entry->flags,
            entry->family,
            entry->type,
            entry->protocol,
            std::min<socklen_t>(entry->size, sizeof entry->address),
            static_cast<sockaddr*>(std::memcpy(one + 1, &entry->address, sizeof entry->address)),
            *name != '\0' ? strndup(name, sizeof entry->canonical_name) : nullptr,
            list};
    list = one;
  }
  return list;
}

template <typename Spawn>
int spawn_reporting(pid_t* child, Spawn spawn) {
  if (!is_intercepting()) {
    return spawn(child);
  }
  int error = 0;
  pid_t made = 0;
  threads::current().spawn_error = &error;
  const int result = spawn(&made);
  threads::current().spawn_error = nullptr;
  if (result == 0 && error != 0) {
    waitpid(made, nullptr, 0);
    return error;
  }
  if (result == 0 && child != nullptr) {
    *child = made;
  }
  return result;
}

// libc seeds these names with a stack address, which no replay has again.
template <typename Make>
int make_temporary(char* pattern, int suffix, Make make) {
  constexpr std::string_view kBlank = "XXXXXX";
  constexpr std::string_view kLetters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";
  const std::string_view whole = pattern;
  if (static_cast<std::size_t>(suffix) > whole.size() ||
      !whole.substr(0, whole.size() - suffix).ends_with(kBlank)) {
    errno = EINVAL;
    return -1;
  }
  const std::span name(pattern + whole.size() - suffix - kBlank.size(), kBlank.size());
  for (;;) {
    if (getrandom(name.data(), name.size(), 0) < 0) {
      return -1;
    }
    for (char& letter : name) {
      letter = kLetters[static_cast<unsigned char>(letter) % kLetters.size()];
    }
    if (const int result = make(); result >= 0 || errno != EEXIST) {
      return result;
    }
  }
}

}  // namespace

#pragma GCC visibility push(default)
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
extern "C" {

char* getenv(const char* name) noexcept { return find_variable(name); }

char* secure_getenv(const char* name) noexcept {
  return getauxval(AT_SECURE) != 0 ? nullptr : find_variable(name);
}

int getaddrinfo(const char* host, const char* service, const addrinfo* hints, addrinfo** list) {
  if (!is_intercepting()) {
    return original<getaddrinfo>("getaddrinfo")(host, service, hints, list);
  }
  const BusyScope busy;
  const addrinfo asked = hints != nullptr ? *hints : addrinfo{};
  const std::string_view name = host != nullptr ? host : "";
  std::uint64_t key = mix(mix(0, name), service != nullptr ? service : "");
  for (const int hint : {asked.ai_flags, asked.ai_family, asked.ai_socktype, asked.ai_protocol}) {
    key = mix(key, hint);
  }
  std::vector<FoundAddress> found(kMostAddresses);
  const iovec buffer{found.data(), found.size() * sizeof(FoundAddress)};
  const long result =
      backend->recall({.call = kNameLookup, .key = key, .buffers = {&buffer, 1}, .about = name},
                      [&] { return look_up(host, service, hints, found); });
  if (result <= 0) {
    return static_cast<int>(result - kLookupErrors);
  }
  *list = make_list(std::span(found).first(used_size({&buffer, 1}, result) / sizeof(FoundAddress)));
  return 0;
}

int posix_spawn(pid_t* child, const char* path, const posix_spawn_file_actions_t* actions,
                const posix_spawnattr_t* attributes, char* const* arguments,
                char* const* environment) {
  return spawn_reporting(child, [&](pid_t* made) {
    return original<posix_spawn>("posix_spawn")(made, path, actions, attributes, arguments,
                                                environment);
  });
}

int posix_spawnp(pid_t* child, const char* name, const posix_spawn_file_actions_t* actions,
                 const posix_spawnattr_t* attributes, char* const* arguments,
                 char* const* environment) {
  return spawn_reporting(child, [&](pid_t* made) {
    return original<posix_spawnp>("posix_spawnp")(made, name, actions, attributes, arguments,
                                                  environment);
  });
}

int mkostemps(char* pattern, int suffix, int flags) {
  return make_temporary(pattern, suffix, [&] {
    return open(pattern, (flags & ~O_ACCMODE) | O_RDWR | O_CREAT | O_EXCL, S_IRUSR | S_IWUSR);
  });
}
int mkostemp(char* pattern, int flags) { return mkostemps(pattern, 0, flags); }
int mkstemps(char* pattern, int suffix) { return mkostemps(pattern, suffix, 0); }
int mkstemp(char* pattern) { return mkostemps(pattern, 0, 0); }
[[gnu::alias("mkostemps")]] int mkostemps64(char* pattern, int suffix, int flags);
[[gnu::alias("mkostemp")]] int mkostemp64(char* pattern, int flags);
[[gnu::alias("mkstemps")]] int mkstemps64(char* pattern, int suffix);
[[gnu::alias("mkstemp")]] int mkstemp64(char* pattern);

char* mkdtemp(char* pattern) noexcept {
  return make_temporary(pattern, 0, [&] { return mkdir(pattern, S_IRWXU); }) == 0 ? pattern
                                                                                  : nullptr;
}
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#pragma GCC visibility pop
