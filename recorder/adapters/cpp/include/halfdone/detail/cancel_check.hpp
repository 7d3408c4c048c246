// assert_cancel_safe for any runtime: which trials are run, and what is required of each.
#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>

#include "halfdone/cancel_safety.hpp"
#include "halfdone/detail/trial.hpp"

namespace halfdone::detail {

inline constexpr const char* kCallUnderTest = "the_call_under_test";

template <typename Expected>
struct Comparer {
  template <typename T>
  Result operator()(const T& value) const {
    return result_of(value, static_cast<bool>(value == expected));
  }

  const Expected& expected;
};

class CancelCheck {
 public:
  // Runs a trial until it is over or overdue, and abandons it if it is not over.
  using Runner = std::function<void(const std::shared_ptr<Trial>&)>;

  CancelCheck(Runner runner, std::string expected, const Options& options, const Await& site)
      : runner_(std::move(runner)),
        expected_(std::move(expected)),
        options_(options),
        site_(site) {}

  void run() const {
    if (probe.present && probe.detail() == Detail::checks) {
      const auto trial = complete(std::make_shared<Trial>(kCallUnderTest, site_, options_));
      require_expected(*trial, trial->is_fresh() ? "after a cancel, a fresh call" : "the call");
      return;
    }
    const auto whole = try_call({});
    require_expected(*whole, "the call, with nothing cancelled,");
    // Both, even for what looks like a yield: a scheduler may hand something over as it resumes.
    for (std::size_t boundary = 1; boundary <= whole->places().size(); ++boundary) {
      check_cut({boundary, false}, *whole);
      check_cut({boundary, true}, *whole);
    }
  }

 private:
  std::shared_ptr<Trial> try_call(Trial::Cut cut) const {
    return complete(std::make_shared<Trial>(kCallUnderTest, site_, options_, cut));
  }

  std::shared_ptr<Trial> try_fresh_call() const {
    auto fresh = try_call({.needs_places = false});
    if (fresh->is_unseen() && fresh->ending() == Trial::Ending::hung) {
      // It has failed either way. Another shows where it waits.
      if (auto seen = try_call({}); seen->ending() == Trial::Ending::hung) {
        return seen;
      }
    }
    return fresh;
  }

  std::shared_ptr<Trial> complete(std::shared_ptr<Trial> trial) const {
    runner_(trial);
    if (trial->hook_error()) {
      std::rethrow_exception(trial->hook_error());
    }
    return trial;
  }

  void check_cut(Trial::Cut cut, const Trial& whole) const {
    const auto cancelled = try_call(cut);
    const auto story = [&] {
      const Await place = cancelled->place_of_cut().value_or(whole.places()[cut.boundary - 1]);
      return "after a cancel at boundary " + std::to_string(cut.boundary) + " of " +
             std::to_string(whole.places().size()) + " (" + describe_place(place) + "), " +
             (cut.ready ? "when it was ready to resume," : "while it was pending,");
    };
    if (cancelled->ending() != Trial::Ending::cancelled && !gave_expected(*cancelled)) {
      fail(*cancelled, story() + " the cancelled call");
    }
    if (const auto fresh = try_fresh_call(); !gave_expected(*fresh)) {
      fail(*fresh, story() + " a fresh call");
    }
  }

  static bool gave_expected(const Trial& trial) {
    return trial.ending() == Trial::Ending::returned && trial.result().is_expected;
  }

  void require_expected(const Trial& trial, const std::string& subject) const {
    if (!gave_expected(trial)) {
      fail(trial, subject);
    }
  }

  [[noreturn]] void fail(const Trial& trial, const std::string& subject) const {
    if (trial.ending() == Trial::Ending::returned) {
      throw NotCancelSafe(subject + " returned " + trial.result().text + ", not " + expected_);
    }
    if (trial.ending() == Trial::Ending::hung) {
      if (trial.is_unseen()) {
        throw NotCancelSafe(subject + " did not end");
      }
      const Await& last = trial.places().empty() ? site_ : trial.places().back();
      throw NotCancelSafe(subject + " did not end, and waits at " + describe_place(last));
    }
    throw NotCancelSafe(subject + " threw " + trial.result().text);
  }

  Runner runner_;
  std::string expected_;
  const Options& options_;
  Await site_;
};

}  // namespace halfdone::detail
