#pragma once

#include <filesystem>
#include <map>
#include <memory>
#include <set>

#include "formats/writer.hpp"
#include "recorder/launch/descriptor.hpp"
#include "recorder/launch/recorded_run.hpp"

namespace halfdone {

// The key that marks this user's recordings. It is made on first use.
SealKey user_key();

// The first that this machine has with other text, if any.
std::optional<std::string> changed_source(const std::vector<SourceFile>& sources);

// Throws if `path` holds anything but a recording or an empty file.
void require_replaceable(const std::filesystem::path& path);

// A recording on its way to `path`. An earlier recording there stays until this one is whole:
// meanwhile it grows beside it as PATH.partial, which is what a killed halfdone leaves.
class RecordingFile {
 public:
  // One that is not `vouched` for counts as someone else's.
  explicit RecordingFile(std::filesystem::path path, bool vouched = true);
  ~RecordingFile();
  RecordingFile(const RecordingFile&) = delete;
  RecordingFile& operator=(const RecordingFile&) = delete;

  std::unique_ptr<RunSink> sink_for(RunId run);
  void write(const Exploration& exploration) { writer_->write(exploration); }

  // Their lines count before what this machine has at their paths.
  void use_sources(std::vector<SourceFile> sources) { given_sources_ = std::move(sources); }

  // No file of this machine's is read, whatever paths the runs name.
  void use_only_sources(std::vector<SourceFile> sources) {
    use_sources(std::move(sources));
    reads_sources_ = false;
  }

  // Adds the source text around each site, and puts the file in place.
  void finish();
  // For a recording that turned out to be of no use.
  void discard();

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }

 private:
  class Sink;

  void write_sources();

  std::filesystem::path path_;
  std::filesystem::path target_;  // path_, through any symbolic link
  std::filesystem::path growing_;
  Descriptor file_;
  std::unique_ptr<Writer> writer_;
  std::map<std::string, std::set<std::uint32_t>> sites_;
  std::vector<SourceFile> given_sources_;
  bool reads_sources_ = true;
  bool has_run_ = false;
};

}  // namespace halfdone
