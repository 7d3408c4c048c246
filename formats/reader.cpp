#include "formats/reader.hpp"

#include <algorithm>
#include <cstring>
#include <fstream>
#include <iterator>
#include <map>
#include <mutex>
#include <utility>

#include "formats/chunk_reader.hpp"
#include "formats/event_codec.hpp"

namespace halfdone {
namespace {

using layout::ChunkKind;
using storage::Budget;
using storage::Chunk;
using storage::ChunkReader;

constexpr std::size_t kMaxEventBytes = std::size_t{1} << 30;

struct Block {
  const Chunk* chunk;
  EventIndex first;

  [[nodiscard]] EventIndex end() const { return first + chunk->entry.events; }
};

// Where the file keeps one process.
struct Stream {
  const Chunk* process = nullptr;
  std::vector<const Chunk*> definitions;
  std::vector<Block> blocks;

  [[nodiscard]] EventIndex event_count() const { return blocks.empty() ? 0 : blocks.back().end(); }
};

template <class Item>
void append(std::vector<Item>& all, std::vector<Item>& more) {
  std::ranges::move(more, std::back_inserter(all));
}

// A tree and not a hash table, because the file chooses the ids and could make them all collide.
template <class Item>
void keep_last_of_each_id(std::vector<Item>& items) {
  std::map<std::uint32_t, std::size_t> places;
  for (Item& item : items) {
    Item& place = items[places.try_emplace(item.id, places.size()).first->second];
    if (&place != &item) {
      place = std::move(item);
    }
  }
  items.resize(places.size());
}

}  // namespace

struct Reader::State {
  explicit State(const std::filesystem::path& path) : file(path) {
    for (const Chunk& chunk : file.chunks()) {
      file_away(chunk);
    }
  }

  void file_away(const Chunk& chunk) {
    const auto owner = [&]() -> Stream& { return streams[{chunk.entry.run, chunk.entry.process}]; };
    switch (chunk.entry.kind) {
      case ChunkKind::run:
        run_chunks[chunk.entry.run] = &chunk;
        break;
      case ChunkKind::process:
        owner().process = &chunk;
        break;
      case ChunkKind::definitions:
        owner().definitions.push_back(&chunk);
        break;
      case ChunkKind::events:
        owner().blocks.push_back({&chunk, owner().event_count()});
        break;
      case ChunkKind::source:
        sources.push_back(&chunk);
        break;
      case ChunkKind::exploration:
        exploration = &chunk;
        break;
      case ChunkKind::index:
        break;
    }
  }

  [[nodiscard]] const Stream& stream(RunId run, ProcessId process) const {
    static const Stream none;
    const auto found = streams.find({run, process});
    return found == streams.end() ? none : found->second;
  }

  template <class Value>
  Value value_with_id(const Chunk& chunk, std::uint32_t id, Budget& budget) const {
    auto value = file.value<Value>(chunk, budget);
    file.at(chunk.offset, [&] { storage::require(value.id == id, "a chunk holds the wrong id"); });
    return value;
  }

  [[nodiscard]] EventList events(const Chunk& chunk) const {
    return file.at(chunk.offset,
                   [&] { return storage::decode_events(file.message(chunk), chunk.entry.events); });
  }

  ChunkReader file;
  std::map<RunId, const Chunk*> run_chunks;
  std::map<std::pair<RunId, ProcessId>, Stream> streams;
  std::vector<const Chunk*> sources;
  const Chunk* exploration = nullptr;

  std::mutex runs_mutex;
  std::optional<std::vector<Run>> runs;
};

bool is_recording(const std::filesystem::path& path) {
  std::array<char, layout::kMagic.size()> start{};
  std::ifstream(path, std::ios::binary).read(start.data(), start.size());
  return std::memcmp(start.data(), layout::kMagic.data(), start.size()) == 0;
}

Reader::Reader(const std::filesystem::path& path) : state_(std::make_unique<State>(path)) {}
Reader::Reader(Reader&&) noexcept = default;
Reader& Reader::operator=(Reader&&) noexcept = default;
Reader::~Reader() = default;

bool Reader::cut_short() const { return state_->file.cut_short(); }

bool Reader::sealed_by(const SealKey& key) const { return state_->file.sealed_by(key); }

const std::vector<Run>& Reader::runs() const {
  const std::scoped_lock lock(state_->runs_mutex);
  if (!state_->runs) {
    Budget budget = ChunkReader::value_budget();
    std::vector<Run> all;
    for (const auto& [id, chunk] : state_->run_chunks) {
      all.push_back(state_->value_with_id<Run>(*chunk, id, budget));
    }
    state_->runs = std::move(all);
  }
  return *state_->runs;
}

std::vector<Process> Reader::processes(RunId run) const {
  Budget budget = ChunkReader::value_budget();
  std::vector<Process> all;
  for (auto next = state_->streams.lower_bound({run, 0});
       next != state_->streams.end() && next->first.first == run; ++next) {
    if (const Chunk* chunk = next->second.process) {
      all.push_back(state_->value_with_id<Process>(*chunk, chunk->entry.process, budget));
    }
  }
  return all;
}

Definitions Reader::definitions(RunId run, ProcessId process) const {
  Budget budget = ChunkReader::value_budget();
  Definitions all;
  for (const Chunk* chunk : state_->stream(run, process).definitions) {
    auto more = state_->file.value<Definitions>(*chunk, budget);
    append(all.stacks, more.stacks);
    append(all.tasks, more.tasks);
    append(all.threads, more.threads);
    append(all.resources, more.resources);
    append(all.variables, more.variables);
    append(all.notices, more.notices);
    append(all.contracts, more.contracts);
    append(all.functions, more.functions);
  }
  keep_last_of_each_id(all.stacks);
  keep_last_of_each_id(all.tasks);
  keep_last_of_each_id(all.threads);
  keep_last_of_each_id(all.resources);
  return all;
}

EventIndex Reader::event_count(RunId run, ProcessId process) const {
  return state_->stream(run, process).event_count();
}

EventList Reader::events(RunId run, ProcessId process, EventIndex first, EventIndex count) const {
  const Stream& stream = state_->stream(run, process);
  const EventIndex total = stream.event_count();
  EventIndex next = std::min(first, total);
  const EventIndex end = next + std::min(count, total - next);

  EventList wanted;
  Budget budget(kMaxEventBytes);
  for (auto block = std::ranges::upper_bound(stream.blocks, next, {}, &Block::end); next < end;
       ++block) {
    const EventList decoded = state_->events(*block->chunk);
    state_->file.at(block->chunk->offset, [&] { budget.spend(decoded.bytes()); });
    for (; next < std::min(end, block->end()); ++next) {
      wanted.add(decoded[next - block->first]);
    }
  }
  return wanted;
}

std::pair<EventIndex, EventList> Reader::block_at(RunId run, ProcessId process,
                                                  EventIndex event) const {
  const auto& blocks = state_->stream(run, process).blocks;
  const auto block = std::ranges::upper_bound(blocks, event, {}, &Block::end);
  return block != blocks.end() ? std::pair(block->first, state_->events(*block->chunk))
                               : std::pair(event, EventList());
}

void Reader::for_each_block(RunId run, ProcessId process,
                            const std::function<void(const EventList&)>& visit) const {
  for (const Block& block : state_->stream(run, process).blocks) {
    visit(state_->events(*block.chunk));
  }
}

std::vector<SourceFile> Reader::sources() const {
  Budget budget = ChunkReader::value_budget();
  std::map<std::string, decltype(SourceFile::lines)> by_path;
  for (const Chunk* chunk : state_->sources) {
    auto source = state_->file.value<SourceFile>(*chunk, budget);
    auto& lines = by_path[std::move(source.path)];
    for (auto& [number, text] : source.lines) {
      lines[number] = std::move(text);
    }
  }
  std::vector<SourceFile> all;
  all.reserve(by_path.size());
  for (auto& [path, lines] : by_path) {
    all.push_back({path, std::move(lines)});
  }
  return all;
}

std::optional<Exploration> Reader::exploration() const {
  if (state_->exploration == nullptr) {
    return std::nullopt;
  }
  Budget budget = ChunkReader::value_budget();
  return state_->file.value<Exploration>(*state_->exploration, budget);
}

}  // namespace halfdone
