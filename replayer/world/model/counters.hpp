#pragma once

#include <sys/eventfd.h>

#include <utility>

#include "recorder/probe/clock.hpp"
#include "recorder/probe/threads.hpp"
#include "replayer/world/model/file.hpp"

// eventfd and timerfd, both of which are read as one number.
namespace halfdone::model {

inline long hand_over(Buffers buffers, std::uint64_t& count, std::uint64_t part) {
  if (probe::total_size(buffers) < sizeof part || count == 0) {
    return probe::total_size(buffers) < sizeof part ? -EINVAL : -EAGAIN;
  }
  count -= part;
  probe::scatter(buffers, probe::text_of(probe::bytes_of(part)));
  return sizeof part;
}

class Counter final : public File {
 public:
  static constexpr Sort kSort = Sort::counter;

  Counter(std::uint64_t count, int flags)
      : File(kSort, O_RDWR | (flags & O_NONBLOCK)),
        count_(count),
        by_one_((flags & EFD_SEMAPHORE) != 0) {}

  [[nodiscard]] std::uint32_t events() const override {
    return (count_ > 0 ? POLLIN : 0) | (count_ < kMost ? POLLOUT : 0);
  }

  long read(Buffers buffers, int /*flags*/) override {
    const long result = hand_over(buffers, count_, by_one_ ? 1 : count_);
    wake(result > 0 ? POLLOUT : 0);
    return result;
  }

  long write(Buffers buffers) override {
    std::uint64_t more = 0;
    probe::gather(buffers, sizeof more).copy(probe::bytes_of(more).data(), sizeof more);
    if (probe::total_size(buffers) < sizeof more || more > kMost) {
      return -EINVAL;
    }
    if (more > kMost - count_) {
      return -EAGAIN;
    }
    count_ += more;
    wake(POLLIN);
    return sizeof more;
  }

 private:
  static constexpr std::uint64_t kMost = UINT64_MAX - 1;

  std::uint64_t count_;
  bool by_one_;
};

// It is only ever given durations: see on_timerfd_set.
class Timer final : public File {
 public:
  static constexpr Sort kSort = Sort::timer;

  Timer(const Nanoseconds& now, int flags)
      : File(kSort, O_RDWR | (flags & O_NONBLOCK)), now_(now) {}

  [[nodiscard]] std::uint32_t events() const override { return ticks_ > 0 ? POLLIN : 0; }
  long read(Buffers buffers, int /*flags*/) override { return hand_over(buffers, ticks_, ticks_); }

  [[nodiscard]] itimerspec setting() const {
    return {probe::to_timespec(period_),
            probe::to_timespec(due_ == probe::kNever ? 0 : due_ - now_)};
  }
  void set(const itimerspec& setting) {
    const Nanoseconds delay = probe::to_nanoseconds(setting.it_value);
    due_ = delay > 0 ? now_ + delay : probe::kNever;
    period_ = probe::to_nanoseconds(setting.it_interval);
    ticks_ = 0;
  }

  // When it next becomes readable.
  [[nodiscard]] Nanoseconds next_change() const { return ticks_ > 0 ? probe::kNever : due_; }
  void keep_time() {
    if (due_ <= now_) {
      const std::int64_t passed = period_ > 0 ? 1 + ((now_ - due_) / period_) : 1;
      due_ = period_ > 0 ? due_ + (passed * period_) : probe::kNever;
      wake(std::exchange(ticks_, ticks_ + passed) == 0 ? POLLIN : 0);
    }
  }

 private:
  const Nanoseconds& now_;
  Nanoseconds due_ = probe::kNever;
  Nanoseconds period_ = 0;
  std::uint64_t ticks_ = 0;
};

}  // namespace halfdone::model
