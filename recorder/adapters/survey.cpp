// The half of the adapters' ABI that only a run with detail uses: contracts, calls and objects.
#include "recorder/adapters/survey.hpp"

#include <fnmatch.h>

#include <limits>
#include <ranges>
#include <set>

#include "recorder/adapters/abi.h"
#include "recorder/probe/backend.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/contract_text.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/journal.hpp"

using namespace halfdone;         // NOLINT(google-build-using-namespace)
using namespace halfdone::probe;  // NOLINT(google-build-using-namespace)

namespace {

struct Known {
  Roles roles = 0;
  std::string job;
};

struct Catalogue {
  Detail detail{};
  std::vector<Contract> contracts;
  std::size_t given = 0;  // how many of them came from outside the program
  std::set<std::size_t> matched;
  std::vector<Known> functions{1};
  CallId last_call = 0;
  std::uint32_t objects = 0;
};

Catalogue& catalogue() { return immortal<Catalogue>(); }

void declare(Contract contract) {
  if (std::ranges::count(catalogue().contracts, contract) == 0) {
    journal::define(Definition::contract, {.data = pack_contract(contract)});
    catalogue().contracts.push_back(std::move(contract));
  }
}

bool names_a_function(const Contract& contract) {
  return contract.role != Role::publishedFile && contract.role != Role::publishedSocket;
}

bool matches(const Contract& contract, std::string_view names) {
  return names_a_function(contract) &&
         std::ranges::any_of(std::views::split(names, ' '), [&](auto part) {
           const std::string name(part.begin(), part.end());
           return fnmatch(contract.name.c_str(), name.c_str(), 0) == 0;
         });
}

}  // namespace

void probe::begin_survey(Detail detail, std::string_view contracts) {
  catalogue().detail = detail;
  while (!contracts.empty()) {
    declare(take_contract(contracts));
  }
  catalogue().given = catalogue().contracts.size();
}

uint8_t halfdone_detail() { return static_cast<std::uint8_t>(catalogue().detail); }

bool halfdone_may_quote() { return !has_read_private_file; }

void halfdone_declare(uint8_t role, const char* name, const char* partner, const char* job,
                      const char* reason, const char* source) {
  const BusyScope busy;
  declare({static_cast<Role>(role), name, partner, job, reason, source});
}

const char* halfdone_given_name(uint32_t index) {
  if (index >= catalogue().given) {
    return nullptr;
  }
  const Contract& contract = catalogue().contracts[index];
  return names_a_function(contract) && !catalogue().matched.contains(index) ? contract.name.c_str()
                                                                            : "";
}

bool halfdone_may_be_named(const char* last_part) {
  const BusyScope busy;
  const auto given = std::span(catalogue().contracts).first(catalogue().given);
  return std::ranges::any_of(given, [&](const Contract& contract) {
    // A star may stand for several parts.
    const std::size_t cut = contract.name.find_last_of(".*");
    const bool star = cut != std::string::npos && contract.name[cut] == '*';
    return names_a_function(contract) &&
           fnmatch(contract.name.c_str() + (star ? cut : cut + 1), last_part, 0) == 0;
  });
}

uint16_t halfdone_function(const char* names) {
  const BusyScope busy;
  Catalogue& all = catalogue();
  if (all.functions.size() > std::numeric_limits<std::uint16_t>::max()) {
    journal::notice(NoticeKind::unfollowed, "more than 65,535 functions were to be followed");
    return 0;
  }
  const auto id = static_cast<std::uint16_t>(all.functions.size());
  Known& known = all.functions.emplace_back();
  const std::string_view every = names;
  std::string fields = std::string(every.substr(0, every.find(' '))) + '\0';
  for (std::size_t index = 0; index < all.contracts.size(); ++index) {
    if (const Contract& contract = all.contracts[index]; matches(contract, every)) {
      all.matched.insert(index);
      known.roles |= roles_of(contract.role);
      known.job = known.job.empty() ? contract.job : known.job;
      fields += std::to_string(index) + '\0';
    }
  }
  journal::define(Definition::function, {.subject = id, .data = fields});
  return id;
}

uint32_t halfdone_roles(uint16_t function) { return catalogue().functions.at(function).roles; }

const char* halfdone_job(uint16_t function) {
  return catalogue().functions.at(function).job.c_str();
}

uint32_t halfdone_name_object(uint32_t object, const char* name) {
  const BusyScope busy;
  const ResourceId id = object != 0 ? object : make_id(Sort::object, ++catalogue().objects);
  journal::define(
      Definition::resource,
      {.call = static_cast<std::uint16_t>(ResourceType::object), .subject = id, .data = name});
  return id;
}

int64_t halfdone_fingerprint(const char* text) {
  return static_cast<std::int64_t>(mix(0, text) >> 1);
}

uint32_t halfdone_call_started(uint16_t function, uint32_t stack, uint32_t object,
                               int64_t fingerprint, const char* text) {
  const CallId call = ++catalogue().last_call;
  observe({EventKind::callStart, function, call, fingerprint, pack(stack, object), text});
  return call;
}

void halfdone_call_ended(uint32_t call, uint8_t outcome, int64_t fingerprint, const char* text) {
  observe({EventKind::callEnd, 0, call, fingerprint, outcome, text});
}

void halfdone_task_linked(uint32_t task, uint8_t link, uint32_t stack) {
  observe({EventKind::link, 0, task, stack, link});
}

void halfdone_result_undelivered(uint32_t task, int64_t fingerprint, const char* text) {
  observe({EventKind::undelivered, 0, task, fingerprint, 0, text});
}

void halfdone_site(uint32_t stack) { observe({.kind = EventKind::site, .value = stack}); }

void halfdone_state(uint32_t snapshot, const char* path, const char* value) {
  const BusyScope busy;
  journal::write(
      {.kind = EventKind::state, .subject = snapshot, .data = std::string(path) + '\0' + value});
}
