#include "recorder/symbols/names.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <cstdlib>
#include <memory>

#include "recorder/symbols/native_frames.hpp"

#define HAVE_DECL_BASENAME 1
#include <libiberty/demangle.h>

namespace halfdone::symbols {
namespace {

constexpr auto kNone = std::string_view::npos;

// The first place outside all brackets at which `wanted` stands.
std::size_t find_outside(std::string_view text, std::string_view wanted) {
  int depth = 0;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (depth == 0 && text.substr(at).starts_with(wanted)) {
      return at;
    }
    const bool arrow = at > 0 && text.substr(at - 1).starts_with("->");
    depth += std::string_view("<([{").find(text[at]) != kNone             ? 1
             : !arrow && std::string_view(">)]}").find(text[at]) != kNone ? -1
                                                                          : 0;
  }
  return kNone;
}

std::string simplify(std::string_view name);

// Of "Type as Trait", "impl Trait for Type" and their like.
std::string type_in(std::string_view block) {
  for (const std::string_view lead : {"impl ", " for ", "&", "mut ", "dyn "}) {
    const std::size_t at = lead == " for "           ? find_outside(block, lead)
                           : block.starts_with(lead) ? 0
                                                     : kNone;
    block.remove_prefix(at != kNone ? at + lead.size() : 0);
  }
  return simplify(block.substr(0, find_outside(block, " as ")));
}

std::string simplify(std::string_view name) {
  std::string plain;
  for (bool first = true; !name.empty() && !(name.starts_with("operator") && !first);
       first = false) {
    const std::string_view part = name.substr(0, find_outside(name, "::"));
    name.remove_prefix(std::min(part.size() + 2, name.size()));
    const std::string_view word = part.substr(0, part.find_first_of("<([{"));
    if (part.starts_with('<') && part.size() > 2 && (first || part.starts_with("<impl "))) {
      plain = type_in(part.substr(1, part.size() - 2));
    } else if (!word.empty()) {
      (plain += plain.empty() ? "" : "::") += word;
    }
  }
  return plain;
}

}  // namespace

std::string plain_name(const char* symbol) {
  // What follows the first of these is the compiler's: .llvm.123, .actor, .resume, .cold
  std::string whole = symbol;
  whole.resize(std::min(whole.find(".llvm."), whole.size()));
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      cplus_demangle(whole.c_str(), DMGL_AUTO), std::free);
  return simplify(demangled ? demangled.get() : whole.substr(0, whole.find('.')));
}

bool is_named_by(const std::string& pattern, std::string_view function) {
  return std::ranges::any_of(spellings_of(function), [&](const std::string& name) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  });
}

}  // namespace halfdone::symbols
