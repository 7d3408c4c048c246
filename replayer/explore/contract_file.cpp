#include "replayer/explore/contract_file.hpp"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <map>
#include <set>

#include "recorder/symbols/answers.hpp"
#include "replayer/analysis/kinds.hpp"
#include "replayer/analysis/text.hpp"
#include "replayer/explore/targets.hpp"

namespace halfdone {
namespace {

namespace fs = std::filesystem;

constexpr const char* kFileName = "halfdone.toml";
constexpr std::uintmax_t kLargestFile = 256 << 10;

const std::map<std::string, Role, std::less<>> kLists = {
    {"consumes", Role::consumes},
    {"restartable", Role::restartable},
    {"not_restartable", Role::notRestartable},
    {"transactional", Role::transactional},
    {"idempotent", Role::idempotent},
    {"cancel_closes_resource", Role::cancelClosesResource},
    {"cancel_preserves_progress", Role::cancelPreservesProgress},
    {"wait_only_cancellation", Role::waitOnlyCancellation},
    {"commit", Role::commit},
    {"rollback", Role::rollback},
    {"cleanup", Role::cleanup},
};

const std::map<std::string, Role, std::less<>> kOutlets = {
    {"publication", Role::publication},
    {"file", Role::publishedFile},
    {"socket", Role::publishedSocket},
};

std::string spelled(std::string_view word, char separator) {
  std::string text(word);
  for (char& letter : text) {
    letter = letter == '-' || letter == '_'
                 ? separator
                 : static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
  }
  return text;
}

std::vector<std::string> keys_of(const auto& table, std::vector<std::string> more) {
  for (const auto& [key, role] : table) {
    more.push_back(key);
  }
  std::ranges::sort(more);
  return more;
}

class ContractReader {
 public:
  explicit ContractReader(const fs::path& path)
      : file_(relative_to(fs::current_path().native(), path.native())) {}

  std::vector<Contract> read(const toml::table& top) && {
    for (const auto& [key, node] : in_order(top, keys_of(kLists, {"acknowledgment", "suppress"}))) {
      if (const auto list = kLists.find(key); list != kLists.end()) {
        for (const toml::node* name : each_of(*node)) {
          contracts_.push_back(
              {.role = list->second, .name = name_in(*name), .source = place(*name)});
        }
        continue;
      }
      for (const toml::node* table : each_of(*node)) {
        if (!table->is_table()) {
          fail(*table, fmt::format("{} is a table: begin it with [[{}]]", key, key));
        }
        key == "suppress" ? read_suppression(*table->as_table())
                          : read_acknowledgment(*table->as_table());
      }
    }
    // The probe keeps each once, and they are told by their position.
    std::vector<Contract> distinct;
    std::ranges::copy_if(contracts_, std::back_inserter(distinct), [&](const Contract& one) {
      return std::ranges::count(distinct, one) == 0;
    });
    return distinct;
  }

  [[noreturn]] void fail(const toml::source_region& where, std::string_view why) const {
    throw std::runtime_error(fmt::format("{}:{}: {}", file_, where.begin.line, why));
  }

 private:
  using Fields = std::vector<std::pair<std::string, const toml::node*>>;

  [[noreturn]] void fail(const toml::node& node, std::string_view why) const {
    fail(node.source(), why);
  }
  [[nodiscard]] std::string place(const toml::node& node) const {
    return fmt::format("{}:{}", file_, node.source().begin.line);
  }

  [[nodiscard]] Fields in_order(const toml::table& table,
                                const std::vector<std::string>& known) const {
    Fields fields;
    for (const auto& [key, node] : table) {
      fields.emplace_back(spelled(key.str(), '_'), &node);
      if (std::ranges::count(known, fields.back().first) == 0) {
        // TOML puts every key that follows a table's heading into that table.
        fail(key.source(), kLists.contains(fields.back().first)
                               ? fmt::format("{} must come before the first [[table]]", key.str())
                               : fmt::format("there is no key {}; here there may be {}", key.str(),
                                             fmt::join(known, ", ")));
      }
    }
    std::ranges::sort(fields, {},
                      [](const auto& field) { return field.second->source().begin.line; });
    return fields;
  }

  // One item may stand without its list.
  static std::vector<const toml::node*> each_of(const toml::node& node) {
    std::vector<const toml::node*> items;
    if (const toml::array* list = node.as_array()) {
      std::ranges::transform(*list, std::back_inserter(items),
                             [](const toml::node& item) { return &item; });
    } else {
      items.push_back(&node);
    }
    return items;
  }

  [[nodiscard]] std::string text_in(const toml::node& node) const {
    const std::string text = node.value_or(std::string());
    const std::size_t first = text.find_first_not_of(" \t\r\n");
    if (first == std::string::npos) {
      fail(node, "this must be text in quotes, and not empty");
    }
    return text.substr(first, text.find_last_not_of(" \t\r\n") + 1 - first);
  }

  [[nodiscard]] std::string name_in(const toml::node& node) const {
    return function_name(text_in(node));
  }

  [[nodiscard]] std::string required(const toml::table& table, const Fields& fields,
                                     std::string_view key) const {
    const auto found = std::ranges::find(fields, key, &Fields::value_type::first);
    if (found == fields.end()) {
      fail(table, fmt::format("this table needs a {}", key));
    }
    return text_in(*found->second);
  }

  void read_acknowledgment(const toml::table& table) {
    const Fields fields = in_order(table, keys_of(kOutlets, {"function", "job"}));
    const std::string name = function_name(required(table, fields, "function"));
    const bool has_job = std::ranges::count(fields, "job", &Fields::value_type::first) > 0;
    const std::string job = has_job ? required(table, fields, "job") : "";
    const std::size_t before = contracts_.size();
    for (const auto& [key, node] : fields) {
      if (key == "function") {
        contracts_.push_back({Role::acknowledgment, name, "", job, "", place(*node)});
      } else if (const auto outlet = kOutlets.find(key); outlet != kOutlets.end()) {
        for (const toml::node* item : each_of(*node)) {
          const bool is_function = outlet->second == Role::publication;
          contracts_.push_back({outlet->second, is_function ? name_in(*item) : text_in(*item), name,
                                job, "", place(*item)});
          if (!has_job && contracts_.back().name.find("{job}") != std::string::npos) {
            fail(*item, "{job} needs a job key, which names the argument that it stands for");
          }
        }
      }
    }
    if (contracts_.size() == before + 1) {
      fail(table, "an acknowledgment needs a publication, a file or a socket");
    }
  }

  void read_suppression(const toml::table& table) {
    const Fields fields = in_order(table, {"function", "kind", "reason"});
    Contract contract{.role = Role::suppression,
                      .name = function_name(required(table, fields, "function")),
                      .reason = required(table, fields, "reason")};
    for (const auto& [key, node] : fields) {
      contract.source = key == "function" ? place(*node) : contract.source;
      contract.partner = key == "kind" ? spelled(text_in(*node), '-') : contract.partner;
      if (key == "kind" &&
          std::ranges::count(kind::all(), contract.partner, &kind::Description::name) == 0) {
        fail(*node, fmt::format("there is no kind of finding {}", text_in(*node)));
      }
    }
    contracts_.push_back(std::move(contract));
  }

  std::string file_;
  std::vector<Contract> contracts_;
};

std::optional<fs::path> find_above(fs::path folder) {
  std::error_code ignored;
  for (;; folder = folder.parent_path()) {
    if (fs::exists(folder / kFileName, ignored)) {
      return folder / kFileName;
    }
    // What lies above a checkout is not the project's.
    if (fs::exists(folder / ".git", ignored) || folder == folder.parent_path()) {
      return std::nullopt;
    }
  }
}

}  // namespace

std::string function_name(std::string name) {
  if (name.ends_with("()")) {
    name.resize(name.size() - 2);
  }
  std::ranges::replace(name, ':', '.');
  name.erase(
      std::ranges::unique(name, [](char one, char next) { return one == '.' && next == '.'; })
          .begin(),
      name.end());
  return name;
}

std::optional<fs::path> find_contract_file(const Command& command) {
  std::error_code ignored;
  for (const std::string& argument : command.arguments | std::views::drop(1)) {
    const fs::path path =
        (fs::path(command.directory) / argument.substr(0, argument.find("::"))).lexically_normal();
    if (const auto found = fs::exists(path, ignored) ? find_above(path) : std::nullopt) {
      return found;
    }
  }
  return find_above(command.directory);
}

std::vector<Contract> read_contract_file(const fs::path& path) {
  if (!fs::is_regular_file(path) || fs::file_size(path) > kLargestFile) {
    throw std::runtime_error(
        fmt::format("{} is not a file of at most {} KiB", path.string(), kLargestFile >> 10));
  }
  ContractReader reader(path);
  try {
    const toml::table top = toml::parse_file(path.native());
    return std::move(reader).read(top);
  } catch (const toml::parse_error& error) {
    ContractReader(path).fail(error.source(), error.description());
  }
}

namespace {

// A compiled function that does not report its calls is seen only on the stack of a landing.
void require_compiled(const Contract& contract, const std::list<Timeline>& baselines) {
  constexpr Roles kSeenOnStack = roles_of(
      Role::notRestartable, Role::transactional, Role::idempotent, Role::cancelClosesResource,
      Role::cancelPreservesProgress, Role::waitOnlyCancellation, Role::suppression);
  const bool exists = std::ranges::any_of(baselines, [&](const Timeline& baseline) {
    const Command& command = baseline.process().command;
    return baseline.process().native &&
           (baseline.has_frame(contract.name) ||
            symbols::has_function(fs::path(command.directory) / command.executable, contract.name));
  });
  if (!exists) {
    throw std::runtime_error(fmt::format("{}: {} matches no {}function of this program",
                                         contract.source, contract.name,
                                         baselines.front().process().native ? "" : "Python "));
  }
  if ((roles_of(contract.role) & kSeenOnStack) == 0) {
    throw std::runtime_error(fmt::format(
        "{}: no call of {} was reported; a compiled function must report its own, through the "
        "halfdone crate or headers",
        contract.source, contract.name));
  }
}

}  // namespace

void require_matches(const std::vector<Contract>& given, const std::list<Timeline>& baselines) {
  std::set<std::size_t> matched;
  std::set<std::size_t> waited;
  for (const Timeline& baseline : baselines) {
    for (const auto& [id, function] : baseline.functions) {
      matched.insert(function->contracts.begin(), function->contracts.end());
    }
    for (const CallLife& call : baseline.calls) {
      if (call.has(roles_of(Role::restartable)) && baseline.may_wait_in(call)) {
        waited.insert(call.function->contracts.begin(), call.function->contracts.end());
      }
      for (const Role role : {Role::acknowledgment, Role::publication}) {
        for (const Contract* contract : call.has(roles_of(role)) ? baseline.contracts_of(call, role)
                                                                 : std::vector<const Contract*>()) {
          if (!contract->job.empty() && call.handed.fingerprint == 0) {
            throw std::runtime_error(fmt::format("{}: {} has no argument {} to tell its job by",
                                                 contract->source, call.name(), contract->job));
          }
        }
      }
    }
  }
  // Each process lists the given contracts first.
  for (std::size_t index = 0; index < given.size(); ++index) {
    const Contract& contract = given[index];
    if (contract.role == Role::publishedFile || contract.role == Role::publishedSocket) {
      continue;
    }
    if (!matched.contains(index)) {
      require_compiled(contract, baselines);
    }
    if (contract.source == kOpOption && !waited.contains(index)) {
      throw std::runtime_error(
          fmt::format("{}: the program never waits in a call of {}, so there is nothing to cancel",
                      contract.source, contract.name));
    }
  }
}

}  // namespace halfdone
