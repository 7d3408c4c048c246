#include <fcntl.h>
#include <sys/random.h>

#include <cstdlib>

#include "recorder/launch/recording_file.hpp"

namespace halfdone {
namespace {

namespace fs = std::filesystem;

fs::path key_path() {
  const char* config = std::getenv("XDG_CONFIG_HOME");
  const char* home = std::getenv("HOME");
  if (config != nullptr && *config == '/') {
    return fs::path(config) / "halfdone/key";
  }
  return home != nullptr ? fs::path(home) / ".config/halfdone/key" : fs::path();
}

}  // namespace

// Where no key can be kept, a fresh one serves: the recording then counts as someone else's.
SealKey user_key() {
  SealKey key{};
  checked(getrandom(key.data(), key.size(), 0), "cannot get random bytes");
  const fs::path path = key_path();
  std::error_code ignored;
  if (!path.empty() && !fs::exists(path, ignored)) {
    fs::create_directories(path.parent_path(), ignored);
    // Linked into place whole, so that two first runs agree on one key.
    std::string draft = path.string() + ".XXXXXX";
    const Descriptor file(mkostemp(draft.data(), O_CLOEXEC));
    if (write(file.get(), key.data(), key.size()) == std::ssize(key)) {
      fs::create_hard_link(draft, path, ignored);
    }
    unlink(draft.c_str());
  }
  SealKey kept{};
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  return read(file.get(), kept.data(), kept.size()) == std::ssize(kept) ? kept : key;
}

}  // namespace halfdone
