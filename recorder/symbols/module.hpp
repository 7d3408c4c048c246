#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "formats/model.hpp"

struct Dwfl;
struct Dwfl_Module;

namespace halfdone::symbols {

// The symbols and debug information of one executable or library. Addresses are the file's own.
// It is not for two threads at once.
class Module {
 public:
  explicit Module(std::string path);
  ~Module();
  Module(const Module&) = delete;
  Module& operator=(const Module&) = delete;

  // The functions inlined there and then the one that holds them, with no origin yet. Without debug
  // information the file is the module, and without symbols the function is an address.
  const std::vector<Frame>& frames_at(std::uint64_t address);
  // With the symbol as the file has it.
  void for_each_function(const std::function<void(const char*, std::uint64_t)>& visit) const;

  [[nodiscard]] bool has_symbols() const;

 private:
  struct Index;

  std::vector<Frame> look_up(std::uint64_t address);

  std::string path_;
  Dwfl* session_;
  Dwfl_Module* module_;
  std::unique_ptr<Index> index_;
  std::map<std::uint64_t, std::vector<Frame>> known_;
};

}  // namespace halfdone::symbols
