// Reading and writing.
#include <climits>

#include "recorder/probe/journal.hpp"
#include "recorder/probe/kernel_backend.hpp"
#include "recorder/probe/syscalls/families.hpp"
#include "recorder/probe/watcher.hpp"

namespace halfdone::probe {
namespace {

long run_positioned(bool writing, int descriptor, Buffers buffers, off_t offset) {
  return offset < 0
             ? sys(writing ? SYS_writev : SYS_readv, descriptor, buffers.data(), buffers.size())
             : sys(writing ? SYS_pwritev : SYS_preadv, descriptor, buffers.data(), buffers.size(),
                   offset, 0);
}

// The log has only a hash, so a replay must find the same bytes on this machine.
long read_private_file(Resource& file, Buffers buffers, off_t offset) {
  Description here{};
  resources::describe(file.descriptor, here);
  const long local = here.type == ResourceType::file
                         ? run_positioned(false, file.descriptor, buffers, offset)
                         : -EIO;
  const auto hash_of = [&](long count) {
    return mix(0, gather(buffers, used_size(buffers, count)));
  };
  has_read_private_file = true;
  std::uint64_t hash = hash_of(local);
  const Input input{EventKind::fileHash, SYS_read, file.key, file.id, {},
                    bytes_of(hash),      file.path};
  const long recorded = backend->recall(input, [&] { return local; });
  if (backend->replaying() && recorded > 0 && (local < recorded || hash != hash_of(recorded))) {
    backend->diverge(file.path +
                     " is readable only by its owner, so the recording holds only its hash, and "
                     "the file on this machine is missing or different");
  }
  return recorded;
}

[[gnu::noinline]] long write_output(const Resource& output, Buffers buffers) {
  if (watcher != nullptr) {
    watcher->before_output(buffers);
  }
  const long result = run_positioned(true, output.descriptor, buffers, -1);
  if (result > 0) {
    journal::write({.kind = EventKind::output, .subject = output.id, .detail = output.id >> 2},
                   buffers, result);
  }
  return result;
}

long transfer_at(int descriptor, EventKind kind, Buffers buffers, off_t offset) {
  if (offset == -1) {
    return transfer(descriptor, kind, buffers);
  }
  Resource* file = resources::find(descriptor);
  if (file == nullptr || file->is_channel() || offset < 0) {
    return file == nullptr ? -EBADF : offset < 0 ? -EINVAL : -ESPIPE;
  }
  return (kind == EventKind::send ? write_file : read_file)(*file, buffers, offset);
}

template <EventKind kKind, bool kPositioned>
long on_one_buffer(const Syscall& call) {
  const iovec buffer{call.pointer<void>(1), call.size(2)};
  if (kPositioned && call.args[3] < 0) {
    return -EINVAL;
  }
  return transfer_at(call.integer(0), kKind, {&buffer, 1}, kPositioned ? call.args[3] : -1);
}

template <EventKind kKind, bool kPositioned>
long on_buffers(const Syscall& call) {
  if (call.size(2) > IOV_MAX) {
    return -EINVAL;
  }
  return transfer_at(call.integer(0), kKind, {call.pointer<const iovec>(1), call.size(2)},
                     kPositioned ? call.args[3] : -1);
}

// Done as a read and a write, so that the bytes pass through the log.
long copy_from_file(int from, off_t* from_offset, int to, off_t* to_offset, std::size_t count) {
  constexpr std::size_t kMost = std::size_t{1} << 20;
  const Resource* source = resources::find(from);
  if (source == nullptr || source->is_channel()) {
    return source == nullptr ? -EBADF : -EINVAL;
  }
  std::string bytes(std::min(count, kMost), '\0');
  iovec buffer{bytes.data(), bytes.size()};
  const long taken = transfer_at(from, EventKind::receive, {&buffer, 1},
                                 from_offset != nullptr ? *from_offset : -1);
  if (taken <= 0) {
    return taken;
  }
  buffer.iov_len = taken;
  const long result =
      transfer_at(to, EventKind::send, {&buffer, 1}, to_offset != nullptr ? *to_offset : -1);
  const long given = std::max(result, 0L);
  if (from_offset != nullptr) {
    *from_offset += given;
  } else if (given < taken) {
    sys(SYS_lseek, from, given - taken, SEEK_CUR);
  }
  if (to_offset != nullptr) {
    *to_offset += given;
  }
  return result;
}

long on_sendfile(const Syscall& call) {
  return copy_from_file(call.integer(1), call.pointer<off_t>(2), call.integer(0), nullptr,
                        call.size(3));
}

long on_copy(const Syscall& call) {
  return copy_from_file(call.integer(0), call.pointer<off_t>(1), call.integer(2),
                        call.pointer<off_t>(3), call.size(4));
}

long on_unfollowed_copy(const Syscall& /*call*/) {
  journal::notice(NoticeKind::remark,
                  "the program asked for tee or vmsplice, which halfdone cannot follow, and was "
                  "told that the kernel lacks them");
  return -ENOSYS;
}

}  // namespace

[[gnu::noinline]] long read_file(Resource& file, Buffers buffers, off_t offset) {
  if (file.content == Content::hashed) {
    return read_private_file(file, buffers, offset);
  }
  // A replay reads too, so that the scratch copy's position stays right for writes.
  const long local = run_positioned(false, file.descriptor, buffers, offset);
  if (file.content == Content::local) {
    return local;
  }
  count_idle_call();
  return backend->recall({EventKind::fileRead, SYS_read, file.key, file.id, buffers, {}, file.path},
                         [&] { return local; });
}

[[gnu::noinline]] long write_file(Resource& file, Buffers buffers, off_t offset) {
  const long result = run_positioned(true, file.descriptor, buffers, offset);
  if (result > 0 && !file.is_code()) {
    // Not the bytes: a file is often made private only once it has been written.
    journal::write({.kind = EventKind::fileWrite, .subject = file.id, .value = result});
  }
  return result;
}

long transfer(int descriptor, EventKind kind, Buffers buffers, int flags) {
  Resource* resource = resources::find(descriptor);
  if (resource == nullptr) {
    return -EBADF;
  }
  if (resource->is_channel()) {
    reset_idle_calls();
    return carry({kind, resource, buffers, flags});
  }
  if (kind != EventKind::send) {
    return read_file(*resource, buffers, -1);
  }
  return resource->type == ResourceType::output ? write_output(*resource, buffers)
                                                : write_file(*resource, buffers, -1);
}

long on_read(const Syscall& call) { return on_one_buffer<EventKind::receive, false>(call); }
long on_write(const Syscall& call) { return on_one_buffer<EventKind::send, false>(call); }

void add_transfer_calls(HandlerTable& table) {
  table.set({SYS_read}, on_read);
  table.set({SYS_write}, on_write);
  table.set({SYS_pread64}, on_one_buffer<EventKind::receive, true>);
  table.set({SYS_pwrite64}, on_one_buffer<EventKind::send, true>);
  table.set({SYS_readv}, on_buffers<EventKind::receive, false>);
  table.set({SYS_writev}, on_buffers<EventKind::send, false>);
  table.set({SYS_preadv, SYS_preadv2}, on_buffers<EventKind::receive, true>);
  table.set({SYS_pwritev, SYS_pwritev2}, on_buffers<EventKind::send, true>);
  table.set({SYS_sendfile}, on_sendfile);
  table.set({SYS_copy_file_range, SYS_splice}, on_copy);
  table.set({SYS_tee, SYS_vmsplice}, on_unfollowed_copy);
}

}  // namespace halfdone::probe
