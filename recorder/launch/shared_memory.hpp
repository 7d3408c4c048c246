#pragma once

#include <memory>

#include "formats/model.hpp"
#include "recorder/launch/descriptor.hpp"
#include "recorder/probe/shared.hpp"

namespace halfdone {

// halfdone's side of the memory that probe/shared.hpp lays out.
class SharedMemory {
 public:
  struct Unmap {
    std::size_t size;
    void operator()(void* address) const;
  };
  using SlotPointer = std::unique_ptr<probe::Slot, Unmap>;

  SharedMemory();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] probe::Control& control() const {
    return *reinterpret_cast<probe::Control*>(head_.get());
  }
  [[nodiscard]] void* replayer_area() const { return head_.get() + probe::kReplayerAreaOffset; }

  [[nodiscard]] SlotPointer map_slot(ProcessId process) const;
  void discard_slot(ProcessId process) const;

 private:
  [[nodiscard]] void* map(std::size_t offset, std::size_t size) const;

  Descriptor file_;
  std::unique_ptr<char, Unmap> head_;
};

}  // namespace halfdone
