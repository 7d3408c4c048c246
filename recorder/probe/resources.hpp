#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "formats/model.hpp"

namespace halfdone::probe {

// What the log holds of the bytes read from a file.
enum class Content : std::uint8_t {
  local,   // nothing: code, or a private file that only this process has written
  logged,  // all of them
  hashed,  // a hash: only its owner may read it
};

// Each sort counts by itself, so that one more file or print leaves a connection's id alone.
enum class Sort : std::uint8_t { object, channel, file, inherited };

constexpr ResourceId make_id(Sort sort, std::uint32_t ordinal) {
  return (ordinal << 2) | static_cast<ResourceId>(sort);
}

// A registration with epoll.
struct Watch {
  ResourceId poller;
  int descriptor;
  std::uint32_t events;
  std::uint64_t data;
};

// An open file description, shared by the descriptors that are duplicates of one another.
struct Resource {
  ResourceId id = 0;  // 0 for code
  ResourceType type{};
  Content content{};
  bool outside = false;  // another process can make it ready
  bool listening = false;
  bool awaiting_reply = false;
  bool anonymous = false;    // a file with no name
  std::uint32_t held = 0;    // poll events that an injection keeps from the program
  std::uint32_t masked = 0;  // and those that the kernel is not even asked for
  clockid_t clock = 0;       // of a timer
  std::uint32_t references = 0;
  std::uint32_t pins = 0;
  int descriptor = -1;    // the last one that led here
  std::uint64_t key = 0;  // names it in keyed inputs
  std::string path;
  std::string label;           // for messages
  std::vector<Watch> watches;  // a poller of 0 marks a free place
  std::optional<std::string> listing;
  std::size_t listed = 0;

  [[nodiscard]] bool is_socket() const { return type <= ResourceType::datagram; }
  [[nodiscard]] bool is_channel() const { return type < ResourceType::file; }
  [[nodiscard]] bool is_code() const { return id == 0; }
};

// Keeps a resource in memory across a call during which another thread may close it.
class Pin {
 public:
  explicit Pin(Resource* resource) : resource_(resource) {
    if (resource_ != nullptr) {
      ++resource_->pins;
    }
  }
  ~Pin() {
    if (resource_ != nullptr && --resource_->pins == 0 && resource_->references == 0) {
      delete resource_;
    }
  }
  Pin(const Pin&) = delete;
  Pin& operator=(const Pin&) = delete;

 private:
  Resource* resource_;
};

// What fstat says of a descriptor, as far as the probe cares.
struct Description {
  ResourceType type;
  Content content;
  bool anonymous;
  std::int64_t size;
};

namespace resources {

// Takes in a descriptor that the probe did not see opened. Null if it is not open.
Resource* find(int descriptor);
Resource* by_id(ResourceId id);

// Gives a new resource to a descriptor that a call returned. In a replay the number is the
// recorded one, and may change if that is taken.
Resource& add_channel(int& descriptor, ResourceType type, bool close_on_exec);
Resource& add_file(int descriptor, const Description& description, std::string path);
void add_passed(int& descriptor, bool close_on_exec);
void add_code(int descriptor, std::string path);

void duplicate(int from, int to);
void forget(int descriptor);
void forget_range(unsigned first, unsigned last);

void name(Resource& resource, Endpoint endpoint, std::string_view text);

long describe(int descriptor, Description& description);

// In a replay: a descriptor that only keeps the recorded number taken.
int stand_in(int recorded, bool close_on_exec);
int renumber(int descriptor, int recorded, bool close_on_exec);

// Indexed by descriptor, with nulls.
const std::vector<Resource*>& all();

}  // namespace resources
}  // namespace halfdone::probe
