#pragma once

#include <cerrno>

#include "recorder/probe/dispatch.hpp"
#include "recorder/probe/hash.hpp"

namespace halfdone::probe {

void add_descriptor_calls(HandlerTable& table);
void add_futex_calls(HandlerTable& table);
void add_identity_calls(HandlerTable& table);
void add_memory_calls(HandlerTable& table);
void add_open_calls(HandlerTable& table);
void add_path_calls(HandlerTable& table);
void add_poll_calls(HandlerTable& table);
void add_process_calls(HandlerTable& table);
void add_signal_calls(HandlerTable& table);
void add_signal_mask_calls(HandlerTable& table);
void add_socket_calls(HandlerTable& table);
void add_time_calls(HandlerTable& table);
void add_transfer_calls(HandlerTable& table);

// The handlers that the busiest wrappers call without going through the table.
long on_epoll_wait(const Syscall& call);
long on_read(const Syscall& call);
long on_write(const Syscall& call);
long on_receive_from(const Syscall& call);
long on_send_to(const Syscall& call);

// A call that makes one descriptor.
long open_channel(const Syscall& call, ResourceType type, bool close_on_exec, bool outside = false);
// A call that fills in two.
long open_channel_pair(Syscall call, std::size_t pair_argument, ResourceType type,
                       bool close_on_exec);

// A call on a descriptor that transfers nothing: ordered on a channel, keyed on a file.
long control(const Syscall& call, Resource& resource, std::int64_t request,
             std::span<char> outputs = {});

// A call whose answer depends on nothing but `key`.
inline long query(const Syscall& call, std::uint64_t key, std::span<char> outputs = {}) {
  return backend->recall({.call = call.number, .key = key, .outputs = outputs},
                         [&] { return call.run(); });
}

// The `size` bytes at a pointer argument, or none if it is null.
inline std::span<char> output(const Syscall& call, std::size_t argument, std::size_t size) {
  return {call.pointer<char>(argument), call.args[argument] != 0 ? size : 0};
}

// `offset` is -1 for the file's own position.
long read_file(Resource& file, Buffers buffers, off_t offset);
long write_file(Resource& file, Buffers buffers, off_t offset);
long transfer(int descriptor, EventKind kind, Buffers buffers, int flags = 0);

Nanoseconds time_until(clockid_t clock, const timespec& deadline);

// Swaps the thread's signal mask for the length of a call such as ppoll.
class MaskScope {
 public:
  explicit MaskScope(const SignalSet* mask);
  ~MaskScope();
  MaskScope(const MaskScope&) = delete;
  MaskScope& operator=(const MaskScope&) = delete;

 private:
  SignalSet previous_;
};

bool is_shared_memory(const void* address);
bool has_shared_memory();

// Where a child of posix_spawn reports why it could not exec; -1 elsewhere.
inline int spawn_report = -1;

}  // namespace halfdone::probe
