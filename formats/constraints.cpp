#include "formats/constraints.hpp"

#include <capnp/schema.h>

#include "formats/container.hpp"
#include "recording.capnp.h"

namespace halfdone::storage {
namespace {

template <class WireEnum>
void require_enumerant(std::int64_t value) {
  static const std::int64_t count = capnp::Schema::from<WireEnum>().getEnumerants().size();
  require(value >= 0 && value < count, "an event holds an unknown enum value");
}

}  // namespace

void check_constraints(const Event& event) {
  if (event.data.size() > kMaxEventData) {
    throw TooLarge("an event has too much data");
  }
  require_enumerant<wire::EventKind>(static_cast<std::int64_t>(event.kind));
  switch (event.kind) {
    case EventKind::inject:
      return require_enumerant<wire::Cause>(event.call);
    case EventKind::hang:
      return require_enumerant<wire::HangReason>(event.detail);
    case EventKind::threadWait:
      return require_enumerant<wire::WaitTarget>(event.detail);
    case EventKind::taskEnd:
      return require_enumerant<wire::TaskOutcome>(event.detail);
    case EventKind::cancelRequest:
      return require_enumerant<wire::Canceller>(event.detail);
    case EventKind::failure:
      return require_enumerant<wire::FailureScope>(event.call);
    case EventKind::callEnd:
      return require_enumerant<wire::CallOutcome>(event.detail);
    case EventKind::link:
      return require_enumerant<wire::Link>(event.detail);
    default:
      return;
  }
}

void check_constraints(const Stack& stack) {
  require(stack.caller < stack.id, "a stack does not come after its caller");
}

void check_constraints(const Task& task) {
  require(task.parent < task.id, "a task does not come after its parent");
}

void check_constraints(const Process& process) {
  require(!process.forked || process.parent < process.id,
          "a forked process does not come after its parent");
}

}  // namespace halfdone::storage
