#include "recorder/symbols/module.hpp"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

#include "recorder/symbols/names.hpp"

namespace halfdone::symbols {
namespace {

constexpr Dwfl_Callbacks kFinders{.find_debuginfo = dwfl_standard_find_debuginfo,
                                  .section_address = dwfl_offline_section_address};

// Entries by the addresses that they cover. libdw's own search needs a table that Clang omits.
class Ranges {
 public:
  void add(Dwarf_Die entry) {
    Dwarf_Addr base = 0;
    Dwarf_Addr low = 0;
    Dwarf_Addr high = 0;
    for (std::ptrdiff_t at = 0; (at = dwarf_ranges(&entry, at, &base, &low, &high)) > 0;) {
      // The linker leaves what it has discarded at 0.
      if (low != 0 && low < high) {
        by_start_.try_emplace(low, high, entry);
      }
    }
  }

  Dwarf_Die* find(Dwarf_Addr address) {
    const auto after = by_start_.upper_bound(address);
    auto* found = after != by_start_.begin() ? &std::prev(after)->second : nullptr;
    return found != nullptr && address < found->first ? &found->second : nullptr;
  }

 private:
  std::map<Dwarf_Addr, std::pair<Dwarf_Addr, Dwarf_Die>> by_start_;
};

template <typename Visit>
void for_each_child(Dwarf_Die parent, Visit visit) {
  Dwarf_Die child;
  for (int result = dwarf_child(&parent, &child); result == 0;
       result = dwarf_siblingof(&child, &child)) {
    visit(child);
  }
}

void add_functions(const Dwarf_Die& scope, Ranges& functions) {
  for_each_child(scope, [&](Dwarf_Die child) {
    const int tag = dwarf_tag(&child);
    if (tag == DW_TAG_subprogram) {
      functions.add(child);
    }
    if (tag != DW_TAG_inlined_subroutine && tag != DW_TAG_enumeration_type) {
      add_functions(child, functions);
    }
  });
}

void add_inlined(const Dwarf_Die& scope, Dwarf_Addr address, std::vector<Dwarf_Die>& chain) {
  bool found = false;
  for_each_child(scope, [&](Dwarf_Die child) {
    if (!found && dwarf_haspc(&child, address) > 0) {
      found = true;
      if (dwarf_tag(&child) == DW_TAG_inlined_subroutine) {
        chain.push_back(child);
      }
      add_inlined(child, address, chain);
    }
  });
}

const char* text_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&entry, name, &attribute));
}

Dwarf_Word number_of(Dwarf_Die& entry, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word number = 0;
  dwarf_formudata(dwarf_attr(&entry, name, &attribute), &number);
  return number;
}

std::string full_path(Dwarf_Die& unit, const char* file) {
  const char* folder = text_of(unit, DW_AT_comp_dir);
  return (std::filesystem::path(folder != nullptr ? folder : "") / (file != nullptr ? file : ""))
      .lexically_normal();
}

}  // namespace

struct Module::Index {
  Dwarf_Addr bias = 0;
  Ranges units;
  std::map<Dwarf_CU*, Ranges> functions;
};

Module::Module(std::string path)
    : path_(std::move(path)),
      session_(dwfl_begin(&kFinders)),
      module_(dwfl_report_elf(session_, path_.c_str(), path_.c_str(), -1, 0, true)) {
  dwfl_report_end(session_, nullptr, nullptr);
}

Module::~Module() { dwfl_end(session_); }

const std::vector<Frame>& Module::frames_at(std::uint64_t address) {
  std::vector<Frame>& frames = known_[address];
  if (frames.empty()) {
    frames = look_up(address);
  }
  return frames;
}

std::vector<Frame> Module::look_up(std::uint64_t address) {
  if (!index_) {
    index_ = std::make_unique<Index>();
    Dwarf* dwarf = dwfl_module_getdwarf(module_, &index_->bias);
    Dwarf_Die unit;
    for (Dwarf_CU* at = nullptr;
         dwarf_get_units(dwarf, at, &at, nullptr, nullptr, &unit, nullptr) == 0;) {
      index_->units.add(unit);
    }
  }
  const char* symbol = dwfl_module_addrname(module_, address);
  Frame frame{path_, 0, symbol != nullptr ? plain_name(symbol) : fmt::format("{:#x}", address)};
  address -= index_->bias;
  Dwarf_Die* unit = index_->units.find(address);
  Dwarf_Line* line = unit != nullptr ? dwarf_getsrc_die(unit, address) : nullptr;
  if (line == nullptr) {
    return {frame};
  }
  const auto [functions, is_new] = index_->functions.try_emplace(unit->cu);
  if (is_new) {
    add_functions(*unit, functions->second);
  }
  std::vector<Dwarf_Die> inlined;
  if (const Dwarf_Die* function = functions->second.find(address)) {
    add_inlined(*function, address, inlined);
  }
  int number = 0;
  dwarf_lineno(line, &number);
  frame.file = full_path(*unit, dwarf_linesrc(line, nullptr, nullptr));
  frame.line = number;
  Dwarf_Files* files = nullptr;
  dwarf_getsrcfiles(unit, &files, nullptr);
  std::vector<Frame> frames;
  for (; !inlined.empty(); inlined.pop_back()) {
    Dwarf_Die& call = inlined.back();
    const char* name = text_of(call, DW_AT_linkage_name);
    name = name != nullptr ? name : text_of(call, DW_AT_name);
    frames.push_back({frame.file, frame.line, plain_name(name != nullptr ? name : "")});
    frame.file =
        full_path(*unit, dwarf_filesrc(files, number_of(call, DW_AT_call_file), nullptr, nullptr));
    frame.line = number_of(call, DW_AT_call_line);
  }
  frames.push_back(frame);
  return frames;
}

void Module::for_each_function(const std::function<void(const char*, std::uint64_t)>& visit) const {
  const int count = dwfl_module_getsymtab(module_);
  for (int index = 1; index < count; ++index) {
    GElf_Sym symbol;
    GElf_Addr address = 0;
    const char* name =
        dwfl_module_getsym_info(module_, index, &symbol, &address, nullptr, nullptr, nullptr);
    if (name != nullptr && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_size > 0) {
      visit(name, address);
    }
  }
}

// A table of exports, which stripping leaves, has no local symbol but the null one.
bool Module::has_symbols() const { return dwfl_module_getsymtab_first_global(module_) > 1; }

}  // namespace halfdone::symbols
