#include "recorder/launch/recording_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <algorithm>
#include <fstream>
#include <ranges>

namespace halfdone {
namespace {

namespace fs = std::filesystem;

constexpr std::uint32_t kLinesAround = 10;
constexpr std::size_t kLongestLine = 500;

bool is_replaceable(const fs::path& path) {
  return !fs::exists(path) ||
         (fs::is_regular_file(path) && (fs::is_empty(path) || is_recording(path)));
}

bool others_may_read(const fs::path& path) {
  std::error_code ignored;
  const fs::file_status status = fs::status(path, ignored);
  return fs::is_regular_file(status) &&
         (status.permissions() & (fs::perms::group_read | fs::perms::others_read)) !=
             fs::perms::none;
}

SourceFile read_source(const std::string& path, const std::set<std::uint32_t>& sites) {
  SourceFile source{path, {}};
  std::ifstream file;
  if (others_may_read(path)) {
    file.open(path);
  }
  std::string line;
  for (std::uint32_t number = 1; std::getline(file, line); ++number) {
    const auto near = sites.lower_bound(number - std::min(number, kLinesAround));
    if (near == sites.end()) {
      break;
    }
    if (*near <= number + kLinesAround) {
      source.lines[number] = line.substr(0, std::min(line.find('\r'), kLongestLine));
    }
  }
  return source;
}

}  // namespace

std::optional<std::string> changed_source(const std::vector<SourceFile>& sources) {
  for (const SourceFile& recorded : sources) {
    const auto numbers = std::views::keys(recorded.lines);
    const SourceFile here = read_source(recorded.path, {numbers.begin(), numbers.end()});
    if (!here.lines.empty() && !std::ranges::includes(here.lines, recorded.lines)) {
      return recorded.path;
    }
  }
  return std::nullopt;
}

void require_replaceable(const fs::path& path) {
  if (!is_replaceable(path)) {
    throw std::runtime_error(fmt::format(
        "{} exists and is not a recording, so it is not replaced; choose another name with -o",
        path.string()));
  }
}

class RecordingFile::Sink final : public RunSink {
 public:
  Sink(RecordingFile& file, RunId id) : file_(file), id_(id) {}

  void take(const Run& run) override {
    Run numbered = run;
    numbered.id = id_;
    file_.writer_->write(numbered);
    file_.has_run_ = true;
  }
  void take(const Process& process) override { file_.writer_->write(id_, process); }
  void take(ProcessId process, const Definitions& definitions) override {
    file_.writer_->write(id_, process, definitions);
    for (const Stack& stack : definitions.stacks) {
      file_.sites_[stack.frame.file].insert(stack.frame.line);
    }
  }
  void take(ProcessId process, const EventList& events) override {
    file_.writer_->write(id_, process, events);
  }

 private:
  RecordingFile& file_;
  RunId id_;
};

RecordingFile::RecordingFile(fs::path path, bool vouched)
    : path_(std::move(path)), target_(fs::weakly_canonical(fs::absolute(path_))) {
  require_replaceable(path_);
  const SealKey key = vouched ? user_key() : SealKey{};
  growing_ = target_;
  if (fs::exists(target_)) {
    growing_ += ".partial";
    require_replaceable(growing_);
  }
  for (const fs::path& used : {target_, growing_}) {
    const Descriptor other(open(used.c_str(), O_RDONLY | O_CLOEXEC));
    if (other && flock(other.get(), LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK) {
      throw std::runtime_error(fmt::format("another halfdone is writing {}", path_.string()));
    }
  }
  unlink(growing_.c_str());
  file_ = Descriptor(checked(open(growing_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600),
                             "cannot write " + path_.string()));
  flock(file_.get(), LOCK_EX | LOCK_NB);
  writer_ = std::make_unique<Writer>(file_.get(), key);
}

RecordingFile::~RecordingFile() {
  if (!has_run_) {
    discard();
  }
}

std::unique_ptr<RunSink> RecordingFile::sink_for(RunId run) {
  return std::make_unique<Sink>(*this, run);
}

void RecordingFile::finish() {
  write_sources();
  writer_->finish();
  if (growing_ != target_) {
    if (!is_replaceable(target_)) {
      throw std::runtime_error(
          fmt::format("{} is no longer a recording, so it is not replaced; the new one is {}",
                      path_.string(), growing_.string()));
    }
    fs::rename(growing_, target_);
  }
  growing_.clear();
}

void RecordingFile::discard() { unlink(std::exchange(growing_, {}).c_str()); }

void RecordingFile::write_sources() {
  for (const auto& [path, sites] : sites_) {
    SourceFile source = reads_sources_ ? read_source(path, sites) : SourceFile{path};
    if (const auto given = std::ranges::find(given_sources_, path, &SourceFile::path);
        given != given_sources_.end()) {
      given->lines.merge(source.lines);
      source.lines = std::move(given->lines);
    }
    if (!source.lines.empty()) {
      writer_->write(source);
    }
  }
}

}  // namespace halfdone
