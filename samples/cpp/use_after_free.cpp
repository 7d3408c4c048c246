// An upload hands its buffer to a job that outlives a cancelled upload. Built with
// AddressSanitizer, whose report is the harm.
#include <halfdone/coro.hpp>
#include <iostream>
#include <memory>
#include <numeric>
#include <optional>
#include <vector>

#include "tiny_runtime.hpp"
#include "variant.hpp"

namespace {

using Block = std::vector<int>;

void store(const Block& block) {
  std::cout << "stored " << std::accumulate(block.begin(), block.end(), 0) << '\n';
}

Task<bool> upload_buggy(Scheduler& scheduler) {
  const Block block(100, 1);
  scheduler.post([&block] { store(block); });
  co_await scheduler.yield();  // cancelled: upload
  co_return true;
}

Task<bool> upload_fixed(Scheduler& scheduler) {
  const auto block = std::make_shared<Block>(100, 1);
  scheduler.post([block] { store(*block); });
  co_await scheduler.yield();
  co_return true;
}

}  // namespace

int main(int argc, char** argv) {
  const auto upload = wants_fixed(argc, argv) ? upload_fixed : upload_buggy;
  Scheduler scheduler;
  std::optional<Task<bool>> task;
  const auto hang_up = [&] { task.reset(); };
  task.emplace(halfdone::cancellable(hang_up, [&] { return upload(scheduler); }));
  task->start();
  scheduler.run();
}
