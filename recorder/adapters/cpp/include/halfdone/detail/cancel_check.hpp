// assert_cancel_safe for any runtime: which trials are run, and what is required of each.
#pragma once

#include <functional>
#include <memory>
#include <sstream>
#include <string>
#include <string_view>
#include <type_traits>

#include "halfdone/cancel_safety.hpp"
#include "halfdone/detail/trial.hpp"

namespace halfdone::detail {

template <typename, template <typename...> class>
struct IsSpecialisationOf : std::false_type {};
template <template <typename...> class Template, typename... Arguments>
struct IsSpecialisationOf<Template<Arguments...>, Template> : std::true_type {};

// As a default argument, the place of the caller.
[[gnu::noinline]] inline Await here(const char* file = __builtin_FILE(),
                                    std::uint32_t line = __builtin_LINE()) {
  return {static_cast<const char*>(__builtin_return_address(0)) - 1, file, line};
}

// A place without a line is given as addr2line takes it.
inline std::string describe_place(const Await& await) {
  const auto name_of = [](std::string_view path) { return path.substr(path.rfind('/') + 1); };
  std::ostringstream text;
  if (await.file != nullptr) {
    text << name_of(await.file) << ':' << await.line;
  } else if (Dl_info module{}; dladdr(await.code, &module) != 0) {
    text << name_of(module.dli_fname) << "+0x" << std::hex
         << static_cast<const char*>(await.code) - static_cast<const char*>(module.dli_fbase);
  }
  return text.str();
}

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
      probe.declare(Role::restartable, kCallUnderTest, "", "", "", "assert_cancel_safe");
      const auto trial = try_call({}, true);
      require_expected(*trial, trial->is_fresh() ? "after a cancel, a fresh call" : "the call");
      return;
    }
    const auto whole = try_call({});
    require_expected(*whole, "the call, with nothing cancelled,");
    for (std::size_t boundary = 1; boundary <= whole->boundaries().size(); ++boundary) {
      check_cut({boundary, false}, *whole);
      check_cut({boundary, true}, *whole);
    }
  }

 private:
  std::shared_ptr<Trial> try_call(Trial::Cut cut, bool halfdone_cancels = false) const {
    auto trial = std::make_shared<Trial>(options_, site_, cut, halfdone_cancels);
    runner_(trial);
    if (trial->hook_error()) {
      std::rethrow_exception(trial->hook_error());
    }
    return trial;
  }

  void check_cut(Trial::Cut cut, const Trial& whole) const {
    const auto cancelled = try_call(cut);
    const auto story = [&] {
      const Trial& seen = cancelled->boundaries().size() >= cut.boundary ? *cancelled : whole;
      return "after a cancel at boundary " + std::to_string(cut.boundary) + " of " +
             std::to_string(whole.boundaries().size()) + " (" +
             describe_place(seen.boundaries()[cut.boundary - 1]) + "), " +
             (cut.ready ? "when it was ready to resume," : "while it was pending,");
    };
    if (cancelled->ending() != Trial::Ending::cancelled && !gave_expected(*cancelled)) {
      fail(*cancelled, story() + " the cancelled call");
    }
    if (const auto fresh = try_call({}); !gave_expected(*fresh)) {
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
      const Await& last = trial.boundaries().empty() ? site_ : trial.boundaries().back();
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
