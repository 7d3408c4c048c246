// The samples that are programs hold both forms, and run the one that their argument names.
#pragma once

#include <cstdlib>
#include <iostream>
#include <string_view>

inline bool wants_fixed(int argc, char** argv) {
  const std::string_view form = argc == 2 ? argv[1] : "";
  if (form != "buggy" && form != "fixed") {
    std::cerr << "usage: " << argv[0] << " buggy|fixed\n";
    std::exit(2);
  }
  return form == "fixed";
}
