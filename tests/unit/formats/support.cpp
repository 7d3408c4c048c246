#include "tests/unit/formats/support.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cerrno>
#include <fstream>
#include <iterator>
#include <system_error>

namespace halfdone::test {

MemoryFile::MemoryFile(std::string_view bytes) : fd_(::memfd_create("recording", MFD_CLOEXEC)) {
  if (fd_ < 0 || ::write(fd_, bytes.data(), bytes.size()) != std::ssize(bytes)) {
    throw std::system_error(errno, std::generic_category());
  }
}

MemoryFile::~MemoryFile() { ::close(fd_); }

std::filesystem::path MemoryFile::path() const { return "/proc/self/fd/" + std::to_string(fd_); }

std::size_t MemoryFile::size() const { return std::filesystem::file_size(path()); }

std::string MemoryFile::bytes() const {
  std::ifstream stream(path(), std::ios::binary);
  return {std::istreambuf_iterator<char>(stream), {}};
}

Contents read_all(const Reader& reader) {
  Contents all;
  all.runs = reader.runs();
  all.processes = reader.processes(0);
  all.definitions = reader.definitions(0, 1);
  reader.for_each_block(0, 1, [&](const EventList& block) { all.events.add(block); });
  all.sources = reader.sources();
  all.exploration = reader.exploration();
  return all;
}

Contents read_all(std::string_view bytes) { return read_all(Reader(MemoryFile(bytes).path())); }

std::string complaint(const std::filesystem::path& path) {
  try {
    read_all(Reader(path));
    return {};
  } catch (const FormatError& error) {
    return error.what();
  }
}

EventList list_of(std::initializer_list<Event> events) {
  EventList list;
  for (const Event& event : events) {
    list.add(event);
  }
  return list;
}

Sample::Sample(const SealKey& key) {
  const MemoryFile file;
  Writer writer(file.fd(), key);
  Contents now;
  const auto write = [&](const auto&... what) {
    writer.write(what...);
    stages.push_back({file.size(), now});
  };
  stages.push_back({file.size(), now});

  const Command command{"/usr/bin/python3", {"python3", "cache.py"}, "/src"};
  now.runs = {{.command = command, .startedAt = 1'700'000'000'000'000'000}};
  write(now.runs[0]);
  now.processes = {{.id = 1, .pid = 4242, .command = command}};
  write(0U, now.processes[0]);
  now.definitions = {.stacks = {{1, 0, 0xfeed, {"cache.py", 14, "main"}}},
                     .tasks = {{1, 0, 1, 0xbeef, "Task-1"}},
                     .variables = {{"HOME", "/home/ada"}, {"TZ", std::nullopt}, {"EMPTY", ""}}};
  write(0U, 1U, now.definitions);
  for (const std::string_view request : {"GET profile:ada", "GET profile:bob"}) {
    const EventList more =
        list_of({{.kind = EventKind::clock, .subject = 1, .value = 123'456'789},
                 {.kind = EventKind::send, .call = 44, .subject = 3, .value = 15, .data = request},
                 {.kind = EventKind::suspend, .subject = 1, .value = 1}});
    now.events.add(more);
    write(0U, 1U, more);
  }
  now.runs[0].ending = {Ending::How::exited, 1};
  write(now.runs[0]);
  now.sources = {{"cache.py", {{14, "await db.get(key)"}}}};
  write(now.sources[0]);
  now.exploration = Exploration{};
  now.exploration->findings.push_back({.kind = "stale-reply", .grade = Grade::confirmed});
  write(*now.exploration);

  writer.finish();
  bytes = file.bytes();
}

}  // namespace halfdone::test
