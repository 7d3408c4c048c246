#include "recorder/adapters/native/failures.hpp"

#include "recorder/adapters/abi.h"

namespace halfdone::native {
namespace {

constexpr std::size_t kLongestLine = 300;
constexpr unsigned kMostLines = 5;

std::string_view after(std::string_view line, std::string_view mark) {
  return line.substr(line.find(mark) + mark.size());
}

// The start of a failure's message, if this line begins one. With a colon at its end, the text
// follows on the next lines.
std::string heading_of(std::string_view line) {
  const auto has = [&](std::string_view part) { return line.find(part) != line.npos; };
  if (line.starts_with("thread '") && has(" panicked at ")) {
    return "a panic:";
  }
  if (line.ends_with(": Failure")) {
    return "a test failure:";
  }
  if (line.starts_with("terminate called after throwing an instance of ")) {
    return "an uncaught " + std::string(after(line, "instance of ")) + ':';
  }
  for (const auto& [mark, heading] :
       {std::pair<std::string_view, const char*>{"SUMMARY: AddressSanitizer: ",
                                                 "an AddressSanitizer report: "},
        {": Assertion `", "a failed assertion: `"},
        {": failed: ", "a failure: "}}) {
    if (has(mark)) {
      return heading + std::string(after(line, mark));
    }
  }
  return line.starts_with("Error: ") ? "an error: " + std::string(after(line, ": ")) : "";
}

}  // namespace

void Failures::take(std::string_view output, TaskId task, StackId stack) {
  if (message_.empty()) {
    task_ = task;
    stack_ = stack;
  }
  for (const char byte : output) {
    if (byte == '\n') {
      take_line(line_);
      line_.clear();
    } else if (line_.size() < kLongestLine && (byte != ' ' || !line_.empty())) {
      line_ += byte;
    }
  }
  if (line_.empty() && !message_.ends_with(':')) {
    report();
  }
}

void Failures::take_line(std::string_view line) {
  // libtest leaves its "test name ... " line open.
  line = line.starts_with("test ") && line.find(" ... ") != line.npos ? after(line, " ... ") : line;
  const bool ends = line.empty() || line.starts_with("note: ") || line.starts_with("stack") ||
                    line.starts_with("[ ");
  const std::string heading = heading_of(line);
  if (ends || lines_ == kMostLines || (!heading.empty() && !message_.ends_with(':'))) {
    report();
  }
  if (!message_.empty()) {
    ((message_ += message_.ends_with(':') ? " " : ", ") +=
     line.starts_with("what():  ") ? after(line, ":  ") : line);
    ++lines_;
  } else {
    message_ = heading;
  }
  last_line_ = line.empty() ? last_line_ : line;
}

void Failures::report() {
  if (!message_.empty()) {
    any_ = true;
    halfdone_failure(static_cast<std::uint8_t>(FailureScope::test), task_, stack_, false,
                     message_.c_str());
    message_.clear();
    lines_ = 0;
  }
}

void Failures::finish(int status) {
  report();
  if (status != 0 && !any_ && !last_line_.empty()) {
    message_ = "an error: " + last_line_;
    report();
  }
}

}  // namespace halfdone::native
