#pragma once

#include <chrono>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

// Each returns its exit status, or throws with a message that names the cause.
namespace halfdone::cli {

inline constexpr const char* kDefaultRecording = "recording.halfdone";

enum ExploreStatus : int { kNoFinding = 0, kFinding = 1, kFailed = 2, kNoFullAnswer = 3 };

struct Options {
  std::string file;
  std::vector<std::string> files;
  std::string output;
  std::string json;
  std::vector<std::string> command;
  std::vector<std::string> operations;
  std::string contracts;
  std::size_t finding = 0;
  std::string cancel_at;
  std::size_t process = 0;
  unsigned jobs = 0;
  std::optional<std::chrono::nanoseconds> budget;
  std::uint32_t shard = 0;
  std::uint32_t shards = 0;
  std::string reset;
  std::string runs;
  bool live = false;
  bool offline = false;
  bool exhaustive = false;
  bool trust = false;
  bool add = false;
  bool afresh = false;
  bool progress = false;
  std::string screenshot;
  std::string size = "1366x768";
  std::string theme;
};

int record_command(const Options& options);
int replay_command(const Options& options);
int explore_command(const Options& options);
int show_command(const Options& options);
int merge_command(const Options& options);
int gui_command(const Options& options);
int doctor_command(const Options& options);

}  // namespace halfdone::cli
