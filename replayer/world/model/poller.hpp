#pragma once

#include <sys/epoll.h>

#include <list>
#include <map>
#include <ranges>
#include <span>

#include "replayer/world/model/file.hpp"

namespace halfdone::model {

// epoll. As in the kernel, a change only puts a registration on the ready list, and the file is
// asked for its events when that list is read.
class Poller final : public File {
 public:
  static constexpr Sort kSort = Sort::poller;

  Poller() : File(kSort, O_RDWR) {}
  ~Poller() override;
  Poller(const Poller&) = delete;
  Poller& operator=(const Poller&) = delete;

  [[nodiscard]] std::uint32_t events() const override;
  [[nodiscard]] bool is_unsure() const override;

  long control(int operation, File& file, int descriptor, const epoll_event* wanted);
  long collect(std::span<epoll_event> answers);
  // As `collect` does for a registration that it reports.
  void report(const File& file, int descriptor);

  void notice(const File& file, std::uint32_t change);
  void forget(const File& file);

 private:
  struct Item {
    File* file;
    std::uint32_t events = 0;  // none once a one-shot registration has been reported
    std::uint64_t data = 0;
    bool listed = false;

    [[nodiscard]] std::uint32_t ready() const {
      return file->foreign ? 0 : file->events() & events;
    }
  };
  using Items = std::map<std::pair<const File*, int>, Item>;

  auto items_of(const File& file) {
    return std::ranges::subrange(items_.lower_bound({&file, 0}),
                                 items_.upper_bound({&file, INT32_MAX}));
  }
  [[nodiscard]] bool is_within(const File& file) const;
  void list(Item& item);
  void unlist(Item& item);
  void after_report(Item& item);

  Items items_;
  std::list<Item*> ready_;
};

}  // namespace halfdone::model
