#pragma once

#include <cstddef>
#include <stdexcept>

#include "formats/model.hpp"

// What recording.capnp demands beyond its types. Encoding and decoding both check it, so a writer
// cannot make a file that a reader calls damaged. Private to formats/.
namespace halfdone::storage {

// The codecs know neither path nor direction. The reader turns these into FormatError, and the
// writer into std::system_error.
class Malformed : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

class TooLarge : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline void require(bool holds, const char* otherwise) {
  if (!holds) {
    throw Malformed(otherwise);
  }
}

// The memory that one read may still claim. Compression and shared pointers let a tiny file stand
// for a huge value, so decoding pays here before it allocates.
class Budget {
 public:
  explicit Budget(std::size_t bytes) : left_(bytes) {}

  void grant(std::size_t bytes) { left_ += bytes; }

  void spend(std::size_t bytes) {
    if (bytes > left_) {
      throw TooLarge("it needs more memory than one read may take");
    }
    left_ -= bytes;
  }

 private:
  std::size_t left_;
};

void check_constraints(const Event& event);
void check_constraints(const Stack& stack);
void check_constraints(const Task& task);
void check_constraints(const Process& process);

}  // namespace halfdone::storage
