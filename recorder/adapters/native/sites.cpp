#include "recorder/adapters/native/sites.hpp"

#include <map>

#include "recorder/adapters/native.h"
#include "recorder/adapters/native/coroutines.hpp"
#include "recorder/adapters/native/failures.hpp"
#include "recorder/adapters/native/stacks.hpp"
#include "recorder/adapters/native/steps.hpp"
#include "recorder/adapters/native/tokio.hpp"
#include "recorder/adapters/registry.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/watcher.hpp"
#include "recorder/symbols/native_frames.hpp"

namespace halfdone::native {

using namespace probe;  // NOLINT(google-build-using-namespace)

namespace {

bool is_nameless(StackId stack) { return facts_of(stack).root.starts_with("0x"); }

TaskId inferred_task(StackId stack, bool may_start) {
  const std::string name = is_nameless(stack) ? "the program" : facts_of(stack).root;
  TaskId& task = immortal<std::map<std::string, TaskId>>()[name];
  return task != 0 || !may_start ? task : task = start_task(name.c_str(), 0, 0, kInferred);
}

class Gatherer final : public Watcher {
 public:
  void before_transfer(const Transfer& transfer) override {
    const ResourceType type = transfer.resource->type;
    if (type != ResourceType::stream && type != ResourceType::pipe) {
      return;
    }
    StackId stack = here().stack;
    const bool is_runtimes = facts_of(stack).origin == Origin::runtime;
    if (threads::current().task != 0) {
      note_site(is_runtimes ? 0 : stack);
      return;
    }
    if (const Waiter waiter = waiter_for(*transfer.resource, transfer.sending());
        waiter.task != 0) {
      observe({EventKind::site, 0, waiter.task, waiter.stack});
      return;
    }
    // A loop that carries on with an operation has none of the code that asked for it on its stack.
    StackId& asked = asked_[{transfer.resource->id, transfer.sending()}];
    if (const StackId known = is_runtimes ? coroutines::owner_of(transfer) : stack; known != 0) {
      asked = known;
    }
    note_site(asked != 0 ? asked : stack);
  }

  void before_connect() override { note_site(here().stack); }

  void before_close(const probe::Resource& resource) override {
    if (resource.type == ResourceType::stream) {
      note_site(own_part(here().stack), false);
    }
  }

  void before_clock_reading() override {
    const StackId stack = here().stack;
    if (facts_of(stack).origin != Origin::runtime && !is_nameless(stack)) {
      const std::string& function = facts_of(stack).function;
      const bool sets_timer = symbols::sets_sleep(function) || symbols::sets_timeout(function);
      note_site(stack, sets_timer);
      if (sets_timer) {
        halfdone_timer_set(0, symbols::sets_sleep(function));
      }
    }
  }

  void before_output(Buffers buffers) override {
    const StackId stack = here().stack;
    failures_.take(gather(buffers, total_size(buffers)), note_site(own_part(stack), false), stack);
  }

  void before_exit(int status) override {
    note_site(0);
    failures_.finish(status);
  }

 private:
  static StackId own_part(StackId stack) {
    return facts_of(stack).origin != Origin::runtime ? stack : 0;
  }

  std::map<std::pair<ResourceId, bool>, StackId> asked_;
  Failures failures_;
};

}  // namespace

void attach(bool links_adapter) {
  if (halfdone_detail() != static_cast<std::uint8_t>(Detail::none)) {
    const BusyScope busy;
    gathers = true;
    watcher = new Gatherer();
    if (!links_adapter) {
      coroutines::watch();
    }
    tokio::watch_effects();
  }
}

TaskId note_site(StackId stack, bool is_async) {
  const BusyScope busy;
  TaskId task = threads::current().task;
  task = task == 0 && stack != 0 ? inferred_task(stack, is_async) : task;
  observe({EventKind::site, 0, task, stack});
  return task;
}

}  // namespace halfdone::native

// The probe comes before AddressSanitizer's runtime, and its leak check needs ptrace.
extern "C" [[gnu::visibility("default")]] const char* __asan_default_options() {
  return "verify_asan_link_order=0:detect_leaks=0";
}
