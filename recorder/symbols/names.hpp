#pragma once

#include <string>
#include <string_view>

namespace halfdone::symbols {

// A Rust or C++ symbol as its author would say it: "app::Client::get", with no hash, generics,
// parameters or closure. The body of an async function or a coroutine gets that function's name.
std::string plain_name(const char* symbol);

// Whether a contract's name or glob stands for this function. Leading parts may be left out.
bool is_named_by(const std::string& pattern, std::string_view function);

}  // namespace halfdone::symbols
