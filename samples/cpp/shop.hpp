// State that the tests of every runtime work on. It tells halfdone of its effects.
#pragma once

#include <deque>
#include <halfdone/contracts.hpp>
#include <set>
#include <string>
#include <utility>

class Orders {
 public:
  std::string take() {
    std::string order = std::move(waiting_.front());
    waiting_.pop_front();
    halfdone::consumes("Orders::take", this, order);
    return order;
  }

  // Starts the day again, so that every whole call sees the same orders.
  void restock() { waiting_ = {"tea", "toast"}; }

 private:
  std::deque<std::string> waiting_{"tea", "toast"};
};

// For the tasks of one thread. A task that does not get it yields and tries again.
class Mutex {
 public:
  bool try_lock() {
    if (std::exchange(locked_, true)) {
      return false;
    }
    halfdone::acquires("Mutex::try_lock", this);
    return true;
  }

  void unlock() {
    locked_ = false;
    halfdone::releases("Mutex::unlock", this);
  }

 private:
  bool locked_ = false;
};

// Once `cancel` has returned, that job must not publish.
class Exports {
 public:
  Exports() { halfdone::acknowledgment("Exports::cancel", {.publication = "Exports::publish"}); }

  void cancel(int job) {
    const halfdone::Call call("Exports::cancel", this, job);
    cancelled_.insert(job);
  }

  void publish(int job) {
    const halfdone::Call call("Exports::publish", this, job);
    published_.insert(job);
  }

  bool is_cancelled(int job) const { return cancelled_.contains(job); }
  bool is_settled(int job) const { return is_cancelled(job) || published_.contains(job); }

 private:
  std::set<int> cancelled_;
  std::set<int> published_;
};

struct Accounts {
  int total() const { return ada + bob; }

  Mutex mutex;
  int ada = 1000;
  int bob = 0;
};
