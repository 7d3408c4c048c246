#include "recorder/launch/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>

namespace halfdone {

void SharedMemory::Unmap::operator()(void* address) const { munmap(address, size); }

SharedMemory::SharedMemory()
    : file_(checked(memfd_create("halfdone", MFD_CLOEXEC), "cannot make shared memory")) {
  checked(ftruncate(file_.get(), probe::slot_offset(probe::kMaxProcesses + 1)),
          "cannot size shared memory");
  head_ = {static_cast<char*>(map(0, probe::kHeadSize)), Unmap{probe::kHeadSize}};
  control().supervisor = getpid();
}

SharedMemory::SlotPointer SharedMemory::map_slot(ProcessId process) const {
  return {static_cast<probe::Slot*>(map(probe::slot_offset(process), sizeof(probe::Slot))),
          Unmap{sizeof(probe::Slot)}};
}

void SharedMemory::discard_slot(ProcessId process) const {
  fallocate(file_.get(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
            static_cast<off_t>(probe::slot_offset(process)), sizeof(probe::Slot));
}

void* SharedMemory::map(std::size_t offset, std::size_t size) const {
  void* address = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_SHARED, file_.get(),
                       static_cast<off_t>(offset));
  checked(address == MAP_FAILED ? -1 : 0, "cannot map shared memory");
  return address;
}

}  // namespace halfdone
