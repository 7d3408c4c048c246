#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "recorder/probe/file_view.hpp"

namespace halfdone::probe {

// Null where the program sees the real file system.
inline FileView* file_view = nullptr;

// Whether bytecode caches are written for real even so, which makes later runs start sooner.
inline bool caches_bypass_view = false;

// Set by an adapter until its runtime has found its own library.
inline bool runtime_starting = false;

const std::string& working_directory();
void set_working_directory(std::string path);

std::string absolute_path(int directory, std::string_view path);
std::string descriptor_path(int descriptor);

// Code comes from the local disk in every run, and is never logged.
bool is_code(std::string_view path);

// For a script that has no telling name.
void add_script(std::string_view path);

// Names a path in the log, so that it is found again from another checkout.
std::uint64_t path_key(std::string_view path);

// The view through which a path is seen, or null.
FileView* view_of(std::string_view path);

Location locate(const std::string& path, Intent intent, bool follow_link);

}  // namespace halfdone::probe
