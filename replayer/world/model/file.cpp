#include "replayer/world/model/file.hpp"

#include "replayer/world/model/poller.hpp"

namespace halfdone::model {

long Backlog::take(Buffers buffers, bool peeking) {
  const std::string_view bytes = front(probe::total_size(buffers));
  probe::scatter(buffers, bytes);
  taken_ += peeking ? 0 : bytes.size();
  if (taken_ > bytes_.size() / 2) {
    bytes_.erase(0, taken_);
    taken_ = 0;
  }
  return std::ssize(bytes);
}

File::~File() {
  for (Poller* poller : pollers_) {
    poller->forget(*this);
  }
}

void File::wake(std::uint32_t change) const {
  for (Poller* poller : pollers_) {
    poller->notice(*this, change);
  }
}

}  // namespace halfdone::model
