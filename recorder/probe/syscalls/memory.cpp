// Mappings go to the kernel. The probe only notes those that another process can change.
#include <sys/mman.h>

#include <map>

#include "recorder/probe/busy.hpp"
#include "recorder/probe/journal.hpp"
#include "recorder/probe/syscalls/families.hpp"

namespace halfdone::probe {
namespace {

auto& shared_mappings() { return immortal<std::map<std::uintptr_t, std::size_t>>(); }

// What is read through a mapping passes no call, so the log holds a hash of how it began.
void check_mapped_file(const Resource& file, const Syscall& call) {
  constexpr std::size_t kMostHashed = std::size_t{1} << 20;
  std::string bytes(std::min(call.size(1), kMostHashed), '\0');
  bytes.resize(
      std::max(sys(SYS_pread64, file.descriptor, bytes.data(), bytes.size(), call.args[5]), 0L));
  const std::uint64_t local = mix(0, bytes);
  std::uint64_t recorded = local;
  backend->recall({EventKind::fileHash, SYS_mmap, file.key, file.id, {}, bytes_of(recorded)},
                  [] { return 0L; });
  if (recorded != local) {
    backend->diverge(file.path +
                     " was mapped into memory, so the recording holds only its hash, and the file "
                     "on this machine is missing or different");
  }
}

long on_map(const Syscall& call) {
  const bool anonymous = (call.args[3] & MAP_ANONYMOUS) != 0;
  const bool shared = (call.args[3] & MAP_SHARED) != 0;
  const Resource* file = anonymous ? nullptr : resources::find(call.integer(4));
  const bool in_memory_folder = file != nullptr && file->path.starts_with("/dev/shm/");
  if (file != nullptr && shared && (in_memory_folder || file->outside)) {
    journal::notice(NoticeKind::unfollowed,
                    "the program shares memory with other processes, and what they write there "
                    "is not recorded");
  } else if (file != nullptr && file->content != Content::local) {
    check_mapped_file(*file, call);
  }
  const long address = call.run();
  if (!failed(address) && shared && (call.args[2] & PROT_WRITE) != 0) {
    shared_mappings()[address] = call.size(1);
  }
  return address;
}

long on_unmap(const Syscall& call) {
  shared_mappings().erase(call.size(0));
  return call.run();
}

long on_attach(const Syscall& call) {
  journal::notice(NoticeKind::unfollowed,
                  "the program shares System V memory with other processes, and what they write "
                  "there is not recorded");
  return call.run();
}

}  // namespace

bool is_shared_memory(const void* address) {
  const auto at = reinterpret_cast<std::uintptr_t>(address);
  auto mapping = shared_mappings().upper_bound(at);
  if (mapping == shared_mappings().begin()) {
    return false;
  }
  --mapping;
  return at - mapping->first < mapping->second;
}

bool has_shared_memory() { return !shared_mappings().empty(); }

void add_memory_calls(HandlerTable& table) {
  table.set({SYS_mmap}, on_map);
  table.set({SYS_munmap}, on_unmap);
  table.set({SYS_shmat}, on_attach);
}

}  // namespace halfdone::probe
