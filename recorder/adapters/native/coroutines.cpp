#include "recorder/adapters/native/coroutines.hpp"

#include <deque>
#include <map>

#include "recorder/adapters/native.h"
#include "recorder/adapters/native/sites.hpp"
#include "recorder/adapters/native/stacks.hpp"
#include "recorder/adapters/native/tripwires.hpp"
#include "recorder/probe/busy.hpp"
#include "recorder/probe/question.hpp"

namespace halfdone::native::coroutines {

using namespace probe;  // NOLINT(google-build-using-namespace)
using tripwires::Word;

namespace {

constexpr std::size_t kMostRemembered = 256;
constexpr std::size_t kWordsOfObject = 48;

struct Coroutine {
  Word frame = 0;
  Word resume = 0;
};

// A frame may have been freed, and a word in one need not be a pointer.
std::vector<Word> words_at(Word address, std::size_t count) {
  std::vector<Word> words(count);
  const iovec to{words.data(), count * sizeof(Word)};
  const iovec from{reinterpret_cast<void*>(address), to.iov_len};
  words.resize(std::max(sys(SYS_process_vm_readv, sys(SYS_getpid), &to, 1, &from, 1, 0), 0L) /
               sizeof(Word));
  return words;
}

// Empty once it has finished. malloc keeps a block's size just before it.
std::vector<Word> frame_of(const Coroutine& coroutine) {
  constexpr Word kLargest = 1 << 17;
  const std::vector<Word> head = words_at(coroutine.frame - sizeof(Word), 2);
  if (head.size() < 2 || head[1] != coroutine.resume) {
    return {};
  }
  return words_at(coroutine.frame, head[0] > 2 * sizeof(Word) && head[0] < kLargest
                                       ? (head[0] / sizeof(Word)) - 1
                                       : kWordsOfObject);
}

std::deque<Coroutine>& latest_first() { return immortal<std::deque<Coroutine>>(); }

StackId stack_of(const Coroutine& coroutine) {
  return halfdone_code_stack(0, reinterpret_cast<const void*>(coroutine.resume), nullptr, 0);
}

void on_resume(Word resume, Word frame) {
  std::erase_if(latest_first(), [&](const Coroutine& one) { return one.frame == frame; });
  latest_first().push_front({frame, resume});
  latest_first().resize(std::min(latest_first().size(), kMostRemembered));
  note_site(stack_of(latest_first().front()));
}

template <typename Holds>
const Coroutine* latest_that(Holds holds) {
  const auto found = std::ranges::find_if(
      latest_first(), [&](const Coroutine& one) { return holds(one.frame, frame_of(one)); });
  return found != latest_first().end() ? &*found : nullptr;
}

const Coroutine* search(const Transfer& transfer, Word buffer) {
  const Coroutine* found = latest_that([&](Word frame, const std::vector<Word>& words) {
    return buffer - frame < words.size() * sizeof(Word) || std::ranges::count(words, buffer) > 0;
  });
  if (found != nullptr || transfer.resource->watches.empty()) {
    return found;
  }
  // A socket object keeps the pointer that it gave to epoll.
  const Word mark = transfer.resource->watches.front().data;
  return latest_that([&](Word /*frame*/, const std::vector<Word>& words) {
    return std::ranges::any_of(words, [&](Word word) {
      return word == mark || std::ranges::count(words_at(word, kWordsOfObject), mark) > 0;
    });
  });
}

}  // namespace

void watch() {
  for (const Function& function : find_functions({kCoroutines})) {
    tripwires::observe(function.address, on_resume);
  }
}

StackId owner_of(const Transfer& transfer) {
  if (latest_first().empty() || transfer.buffers.empty()) {
    return 0;
  }
  const auto buffer = reinterpret_cast<Word>(transfer.buffers.front().iov_base);
  const Word end = buffer + transfer.buffers.front().iov_len;
  struct Last {
    Word buffer;
    Word end;
  };
  Last& last = immortal<std::map<std::pair<ResourceId, bool>, Last>>()[{transfer.resource->id,
                                                                        transfer.sending()}];
  const bool continues = end == last.end && buffer > last.buffer;
  const Coroutine* found = search(transfer, continues ? last.buffer : buffer);
  last = {continues ? last.buffer : buffer, end};
  return found != nullptr ? stack_of(*found) : 0;
}

}  // namespace halfdone::native::coroutines
