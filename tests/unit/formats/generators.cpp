#include "tests/unit/formats/generators.hpp"

#include <rapidcheck.h>

#include <limits>
#include <type_traits>

#include "formats/fields.hpp"

namespace halfdone::test {
namespace {

unsigned below(unsigned limit) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(0U, limit));
}

// Half of them are extremes, where differences overflow and varints are longest.
std::int64_t any_number() {
  using Limits = std::numeric_limits<std::int64_t>;
  return *rc::gen::oneOf(rc::gen::arbitrary<std::int64_t>(),
                         rc::gen::element<std::int64_t>(0, -1, Limits::min(), Limits::max()));
}

// Every enum has at least this many values.
constexpr unsigned kEnumerants = 3;

template <class Value>
void fill(Value& value) {
  if constexpr (std::is_enum_v<Value>) {
    value = static_cast<Value>(below(kEnumerants));
  } else if constexpr (std::is_arithmetic_v<Value>) {
    value = static_cast<Value>(any_number());
  } else if constexpr (std::is_same_v<Value, std::string>) {
    value = *rc::gen::container<std::string>(rc::gen::arbitrary<char>());
  } else if constexpr (requires { value.has_value(); }) {
    if (below(2) == 1) {
      value = typename Value::value_type{};
      fill(*value);
    }
  } else if constexpr (requires { typename Value::mapped_type; }) {
    for (unsigned left = below(4); left > 0; --left) {
      fill(value[static_cast<std::uint32_t>(any_number())]);
    }
  } else if constexpr (requires { value.emplace_back(); }) {
    for (unsigned left = below(4); left > 0; --left) {
      fill(value.emplace_back());
    }
  } else {
    std::apply([&](const auto&... rows) { (fill(value.*rows.member), ...); },
               storage::kFields<Value>);
  }
}

void number_from_one(auto& items) {
  std::uint32_t id = 0;
  for (auto& item : items) {
    item.id = ++id;
  }
}

Event any_event_with(std::string_view data) {
  Event event{
      .kind = below(4) == 0 ? EventKind::clock : static_cast<EventKind>(below(kEventKindCount)),
      .data = data};
  fill(event.call);
  fill(event.subject);
  fill(event.value);
  fill(event.detail);
  switch (event.kind) {
    case EventKind::inject:
    case EventKind::failure:
      event.call = below(kEnumerants);
      break;
    case EventKind::hang:
    case EventKind::threadWait:
    case EventKind::taskEnd:
    case EventKind::cancelRequest:
    case EventKind::callEnd:
    case EventKind::link:
      event.detail = below(kEnumerants);
      break;
    default:
      break;
  }
  return event;
}

}  // namespace

EventList any_events() {
  EventList events;
  for (unsigned left = below(40); left > 0; --left) {
    std::string data;
    fill(data);
    events.add(any_event_with(data));
  }
  return events;
}

Contents any_contents() {
  Contents all;
  fill(all.runs);
  number_from_one(all.runs);
  fill(all.processes);
  number_from_one(all.processes);
  for (Process& process : all.processes) {
    process.parent = below(process.id);
  }
  fill(all.definitions);
  number_from_one(all.definitions.stacks);
  number_from_one(all.definitions.tasks);
  number_from_one(all.definitions.threads);
  number_from_one(all.definitions.resources);
  for (Stack& stack : all.definitions.stacks) {
    stack.caller = below(stack.id);
  }
  for (Task& task : all.definitions.tasks) {
    task.parent = below(task.id);
  }
  all.events = any_events();
  fill(all.sources.emplace_back());
  fill(all.exploration);
  return all;
}

}  // namespace halfdone::test
