// The calls in native.h.
#include <map>
#include <set>

#include "recorder/adapters/native.h"
#include "recorder/adapters/native/sites.hpp"
#include "recorder/adapters/native/stacks.hpp"
#include "recorder/adapters/registry.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/symbols/native_frames.hpp"

using namespace halfdone;         // NOLINT(google-build-using-namespace)
using namespace halfdone::probe;  // NOLINT(google-build-using-namespace)

namespace {

struct Named {
  std::map<std::string, std::uint16_t, std::less<>> functions;
  std::map<std::pair<const void*, std::string>, ResourceId> objects;
  std::set<CallId> taking;
};

std::uint16_t function_named(const char* name) {
  const auto [known, is_new] = immortal<Named>().functions.try_emplace(name);
  if (is_new) {
    std::string names;
    for (const std::string& spelling : symbols::spellings_of(name)) {
      (names += names.empty() ? "" : " ") += spelling;
    }
    known->second = halfdone_function(names.c_str());
  }
  return known->second;
}

// It goes by the class of its methods.
ResourceId object_of(const void* address, std::string_view function) {
  const std::string_view owner = function.substr(0, function.rfind("::"));
  const std::string name(owner.substr(owner.rfind(':') + 1));
  ResourceId& id = immortal<Named>().objects[{address, name}];
  return id != 0 ? id : id = halfdone_name_object(0, name.c_str());
}

const char* quotable(const char* text) {
  return text != nullptr && halfdone_may_quote() ? text : "";
}
std::int64_t fingerprint(const char* text) {
  return text != nullptr ? halfdone_fingerprint(text) : 0;
}

}  // namespace

uint32_t halfdone_native_call(const char* name, uint32_t stack, const void* object,
                              const char* handed) {
  if (!native::gathers) {
    return 0;
  }
  const BusyScope busy;
  if (halfdone_running_task() == 0) {
    native::note_site(stack);
  }
  // A function that reports its own call is on the stack already.
  const StackFacts caller = facts_of(stack);
  const std::string_view last_part =
      std::string_view(name).substr(std::string_view(name).rfind(':') + 1);
  const bool is_own =
      caller.function.ends_with(last_part) || caller.frame_origin == Origin::runtime;
  const std::uint16_t function = function_named(name);
  const CallId call = halfdone_call_started(
      function,
      is_own ? stack
             : halfdone_stack(stack, caller.file.c_str(), caller.line, name,
                              static_cast<std::uint8_t>(caller.frame_origin)),
      object != nullptr ? object_of(object, name) : 0, fingerprint(handed), quotable(handed));
  if ((halfdone_roles(function) & roles_of(Role::consumes)) != 0) {
    immortal<Named>().taking.insert(call);
  }
  return call;
}

void halfdone_native_return(uint32_t call, uint8_t outcome, const char* result) {
  if (call != 0) {
    const BusyScope busy;
    // What is taken needs a name, to be told from all else.
    const std::string name = "the result of call " + std::to_string(call);
    result = immortal<Named>().taking.erase(call) > 0 && result == nullptr ? name.c_str() : result;
    halfdone_call_ended(call, outcome, fingerprint(result), quotable(result));
  }
}
