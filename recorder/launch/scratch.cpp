#include "recorder/launch/scratch.hpp"

#include <cstdlib>

#include "recorder/launch/descriptor.hpp"

namespace halfdone {

namespace fs = std::filesystem;

Scratch::Scratch(const fs::path& within) {
  const fs::path parent = fs::canonical(within);
  std::string name = parent / "halfdone-XXXXXX";
  checked(mkdtemp(name.data()) != nullptr ? 0 : -1,
          "cannot make a scratch folder in " + parent.string());
  path_ = name;
}

Scratch::~Scratch() {
  std::error_code error;
  fs::remove_all(path_, error);
  if (!error) {
    return;
  }
  // The program may have left folders that even their owner cannot enter or change.
  for (fs::recursive_directory_iterator entry(path_, error), end; entry != end;
       entry.increment(error)) {
    if (entry->symlink_status(error).type() == fs::file_type::directory) {
      fs::permissions(*entry, fs::perms::owner_all, error);
    }
  }
  fs::remove_all(path_, error);
}

}  // namespace halfdone
