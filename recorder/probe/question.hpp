#pragma once

#include <string>
#include <string_view>

// Symbols are read by the halfdone process, once for all runs, and a probe asks for what it needs.
// A question is an Asking and then fields as in contract_text.hpp, and an answer is fields.
namespace halfdone::probe {

enum class Asking : char {
  // The path and address of each frame, innermost first. The answer: what the files lack or
  // nothing; "pool" or nothing; then file, line, function and origin of each frame, outermost
  // first.
  stack = 's',
  // As stack, for the one function that holds an address.
  code = 'c',
  // A path, then plain names. The answer: the name and address of each function with one of them.
  functions = 'f',
};

// As a name: the resume function of each coroutine that is not the runtime's.
inline constexpr std::string_view kCoroutines = "<coroutines>";

// Empty if halfdone no longer listens.
std::string ask(Asking asking, std::string_view fields);

}  // namespace halfdone::probe
