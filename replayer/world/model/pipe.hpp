#pragma once

#include <climits>
#include <memory>

#include "replayer/world/model/file.hpp"

namespace halfdone::model {

class PipeEnd final : public File {
 public:
  static constexpr Sort kSort = Sort::pipe;

  // The writing end is made from the reading one.
  explicit PipeEnd(int flags, PipeEnd* reader = nullptr)
      : File(kSort, flags | (reader != nullptr ? O_WRONLY : O_RDONLY)),
        writes_(reader != nullptr),
        other_(reader),
        backlog_(writes_ ? reader->backlog_ : std::make_shared<Backlog>(kCapacity)) {
    if (writes_) {
      reader->other_ = this;
    }
  }
  ~PipeEnd() override {
    if (other_ != nullptr) {
      other_->other_ = nullptr;
      other_->wake(kAnyChange);
    }
  }
  PipeEnd(const PipeEnd&) = delete;
  PipeEnd& operator=(const PipeEnd&) = delete;

  [[nodiscard]] std::uint32_t events() const override {
    const bool alone = other_ == nullptr;
    return writes_ ? (backlog_->room() >= PIPE_BUF ? kWritable : 0) | (alone ? POLLERR : 0)
                   : (backlog_->size() > 0 ? kReadable : 0) | (alone ? POLLHUP : 0);
  }

  long read(Buffers buffers, int /*flags*/) override {
    if (writes_) {
      return -EBADF;
    }
    const bool was_full = backlog_->room() < PIPE_BUF;
    const long taken = backlog_->take(buffers, false);
    if (other_ != nullptr && was_full) {
      other_->wake(kWritable);
    }
    return taken == 0 && other_ != nullptr && probe::total_size(buffers) > 0 ? -EAGAIN : taken;
  }

  long write(Buffers buffers) override {
    const std::size_t size = probe::total_size(buffers);
    if (!writes_ || size == 0 || other_ == nullptr) {
      return !writes_ ? -EBADF : size == 0 ? 0 : -EPIPE;
    }
    if (backlog_->room() < std::min<std::size_t>(size, PIPE_BUF)) {
      return -EAGAIN;
    }
    const std::size_t count = std::min(size, backlog_->room());
    backlog_->put(buffers, count);
    other_->wake(kReadable);
    return static_cast<long>(count);
  }

  Backlog* incoming() override { return backlog_.get(); }
  Backlog* outgoing() override { return backlog_.get(); }
  File* other_end() override { return other_; }

 private:
  static constexpr std::size_t kCapacity = 65536;

  bool writes_;
  PipeEnd* other_;
  std::shared_ptr<Backlog> backlog_;
};

}  // namespace halfdone::model
