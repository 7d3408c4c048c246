#include "formats/input_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>

#include "formats/container.hpp"

namespace halfdone::storage {

InputFile::InputFile(const std::filesystem::path& path)
    // Without O_NONBLOCK, opening a FIFO would wait for a writer.
    : path_(path.string()),
      fd_(::open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY)) {
  struct stat status{};
  if (fd_.get() < 0 || ::fstat(fd_.get(), &status) != 0) {
    fail_with_errno();
  }
  if (S_ISDIR(status.st_mode)) {
    fail("is a directory, not a recording");
  }
  if (!S_ISREG(status.st_mode)) {
    fail("is not a regular file");
  }
  size_ = static_cast<std::uint64_t>(status.st_size);
}

void InputFile::read(std::uint64_t offset, void* into, std::size_t count) const {
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = ::pread(fd_.get(), static_cast<char*>(into) + done, count - done,
                                static_cast<off_t>(offset + done));
    if (got > 0) {
      done += static_cast<std::size_t>(got);
    } else if (got == 0) {
      fail("shrank while it was being read");
    } else if (errno != EINTR) {
      fail_with_errno();
    }
  }
}

void InputFile::fail(std::string_view cause) const {
  throw FormatError(fmt::format("{} {}", path_, cause));
}

void InputFile::fail_with_errno() const {
  const int code = errno;
  fail(code == ENOENT ? "does not exist"
                      : "cannot be read: " + std::generic_category().message(code));
}

}  // namespace halfdone::storage
