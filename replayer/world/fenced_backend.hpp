#pragma once

#include "recorder/probe/kernel_backend.hpp"
#include "replayer/world/brief.hpp"

namespace halfdone::world {

// The kernel, but for peers that the baseline did not use and processes outside the run.
class FencedBackend : public probe::KernelBackend {
 public:
  explicit FencedBackend(Brief& brief) : brief_(brief) {}

 protected:
  using KernelBackend::execute;
  long execute(const probe::Call& call) override;
  long execute(const probe::Transfer& transfer) override;
  void claim_address(const std::string& name) override;

  [[nodiscard]] Brief& brief() const { return brief_; }

 private:
  [[nodiscard]] bool may_reach(std::string_view peer) const;

  Brief& brief_;
};

}  // namespace halfdone::world
