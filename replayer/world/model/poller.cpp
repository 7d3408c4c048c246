#include "replayer/world/model/poller.hpp"

#include <utility>

namespace halfdone::model {

Poller::~Poller() {
  for (auto& [key, item] : items_) {
    std::erase(item.file->pollers_, this);
  }
}

std::uint32_t Poller::events() const {
  return std::ranges::any_of(ready_, [](const Item* item) { return item->ready() != 0; })
             ? kReadable
             : 0;
}

bool Poller::is_unsure() const {
  return std::ranges::any_of(items_ | std::views::values, [](const Item& item) {
    return (item.events & (POLLIN | POLLOUT)) != 0 && item.file->is_unsure();
  });
}

bool Poller::is_within(const File& file) const {
  return this == &file ||
         std::ranges::any_of(pollers_, [&](const Poller* outer) { return outer->is_within(file); });
}

long Poller::control(int operation, File& file, int descriptor, const epoll_event* wanted) {
  if (&file == this || operation < EPOLL_CTL_ADD || operation > EPOLL_CTL_MOD) {
    return -EINVAL;
  }
  if (operation == EPOLL_CTL_ADD && is_within(file)) {
    return -ELOOP;
  }
  auto found = items_.find({&file, descriptor});
  if ((found == items_.end()) != (operation == EPOLL_CTL_ADD)) {
    return operation == EPOLL_CTL_ADD ? -EEXIST : -ENOENT;
  }
  if (operation == EPOLL_CTL_DEL) {
    unlist(found->second);
    items_.erase(found);
    if (items_of(file).empty()) {
      std::erase(file.pollers_, this);
    }
    return 0;
  }
  if (items_of(file).empty()) {
    file.pollers_.push_back(this);
  }
  Item& item = items_.try_emplace({&file, descriptor}, Item{&file}).first->second;
  item.events = wanted->events | kUnasked;
  item.data = wanted->data.u64;
  // Even if it is listed: the kernel would have dropped it while it was not ready.
  if (item.ready() != 0) {
    list(item);
    wake(kReadable);
  }
  return 0;
}

long Poller::collect(std::span<epoll_event> answers) {
  std::size_t count = 0;
  for (std::size_t left = ready_.size(); left > 0 && count < answers.size(); --left) {
    Item& item = *ready_.front();
    ready_.pop_front();
    item.listed = false;
    if (const std::uint32_t ready = item.ready(); ready != 0) {
      const epoll_event answer{ready, {.u64 = item.data}};
      std::memcpy(&answers[count++], &answer, sizeof answer);
      after_report(item);
    }
  }
  return static_cast<long>(count);
}

void Poller::report(const File& file, int descriptor) {
  if (const auto found = items_.find({&file, descriptor}); found != items_.end()) {
    unlist(found->second);
    after_report(found->second);
  }
}

void Poller::after_report(Item& item) {
  if ((item.events & EPOLLONESHOT) != 0) {
    item.events = 0;
  } else if ((item.events & EPOLLET) == 0) {
    list(item);
  }
}

void Poller::notice(const File& file, std::uint32_t change) {
  for (auto& [key, item] : items_of(file)) {
    if ((item.events & change) != 0) {
      list(item);
      wake(kReadable);
    }
  }
}

void Poller::forget(const File& file) {
  const auto items = items_of(file);
  for (auto& [key, item] : items) {
    unlist(item);
  }
  items_.erase(items.begin(), items.end());
}

void Poller::list(Item& item) {
  if (!std::exchange(item.listed, true)) {
    ready_.push_back(&item);
  }
}

void Poller::unlist(Item& item) {
  if (std::exchange(item.listed, false)) {
    ready_.erase(std::ranges::find(ready_, &item));
  }
}

}  // namespace halfdone::model
