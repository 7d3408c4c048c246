#pragma once

#include <tuple>
#include <utility>

#include "formats/layout.hpp"
#include "formats/model.hpp"

// Pairs each member of the model with its field in recording.capnp. One table serves both encoding
// and decoding, and a member that it leaves out fails to compile. Private to formats/.
namespace halfdone::storage {

template <class Owner, class Member>
struct Field {
  const char* name;
  Member Owner::* member;
};
template <class Owner, class Member>
Field(const char*, Member Owner::*) -> Field<Owner, Member>;

template <class Value>
inline constexpr auto kFields = std::tuple{};

using SourceLine = std::pair<std::uint32_t, std::string>;

// clang-format off
template <> inline constexpr auto kFields<Frame> = std::tuple{
    Field{"file", &Frame::file},
    Field{"line", &Frame::line},
    Field{"function", &Frame::function},
    Field{"origin", &Frame::origin},
};

template <> inline constexpr auto kFields<Stack> = std::tuple{
    Field{"id", &Stack::id},
    Field{"caller", &Stack::caller},
    Field{"site", &Stack::site},
    Field{"frame", &Stack::frame},
};

template <> inline constexpr auto kFields<Task> = std::tuple{
    Field{"id", &Task::id},
    Field{"parent", &Task::parent},
    Field{"thread", &Task::thread},
    Field{"lineage", &Task::lineage},
    Field{"name", &Task::name},
    Field{"inferred", &Task::inferred},
    Field{"uncancellable", &Task::uncancellable},
    Field{"hasCanceller", &Task::hasCanceller},
};

template <> inline constexpr auto kFields<Thread> = std::tuple{
    Field{"id", &Thread::id},
    Field{"parent", &Thread::parent},
};

template <> inline constexpr auto kFields<Resource> = std::tuple{
    Field{"id", &Resource::id},
    Field{"type", &Resource::type},
    Field{"endpoint", &Resource::endpoint},
    Field{"name", &Resource::name},
};

template <> inline constexpr auto kFields<Variable> = std::tuple{
    Field{"name", &Variable::name},
    Field{"value", &Variable::value},
};

template <> inline constexpr auto kFields<Notice> = std::tuple{
    Field{"kind", &Notice::kind},
    Field{"text", &Notice::text},
};

template <> inline constexpr auto kFields<Contract> = std::tuple{
    Field{"role", &Contract::role},
    Field{"name", &Contract::name},
    Field{"partner", &Contract::partner},
    Field{"job", &Contract::job},
    Field{"reason", &Contract::reason},
    Field{"source", &Contract::source},
};

template <> inline constexpr auto kFields<Function> = std::tuple{
    Field{"id", &Function::id},
    Field{"name", &Function::name},
    Field{"contracts", &Function::contracts},
};

template <> inline constexpr auto kFields<Definitions> = std::tuple{
    Field{"stacks", &Definitions::stacks},
    Field{"tasks", &Definitions::tasks},
    Field{"threads", &Definitions::threads},
    Field{"resources", &Definitions::resources},
    Field{"variables", &Definitions::variables},
    Field{"notices", &Definitions::notices},
    Field{"contracts", &Definitions::contracts},
    Field{"functions", &Definitions::functions},
};

template <> inline constexpr auto kFields<Ending> = std::tuple{
    Field{"how", &Ending::how},
    Field{"code", &Ending::code},
};

template <> inline constexpr auto kFields<Command> = std::tuple{
    Field{"executable", &Command::executable},
    Field{"arguments", &Command::arguments},
    Field{"directory", &Command::directory},
};

template <> inline constexpr auto kFields<Process> = std::tuple{
    Field{"id", &Process::id},
    Field{"parent", &Process::parent},
    Field{"forked", &Process::forked},
    Field{"pid", &Process::pid},
    Field{"lineage", &Process::lineage},
    Field{"command", &Process::command},
    Field{"tasks", &Process::tasks},
    Field{"ending", &Process::ending},
    Field{"native", &Process::native},
    Field{"launched", &Process::launched},
    Field{"modelledFrom", &Process::modelledFrom},
};

template <> inline constexpr auto kFields<Injection> = std::tuple{
    Field{"id", &Injection::id},
    Field{"process", &Injection::process},
    Field{"cause", &Injection::cause},
    Field{"moment", &Injection::moment},
    Field{"step", &Injection::step},
    Field{"cut", &Injection::cut},
    Field{"late", &Injection::late},
    Field{"again", &Injection::again},
    Field{"restart", &Injection::restart},
};

template <> inline constexpr auto kFields<Survey> = std::tuple{
    Field{"detail", &Survey::detail},
    Field{"contracts", &Survey::contracts},
};

template <> inline constexpr auto kFields<Run> = std::tuple{
    Field{"id", &Run::id},
    Field{"command", &Run::command},
    Field{"injection", &Run::injection},
    Field{"startedAt", &Run::startedAt},
    Field{"duration", &Run::duration},
    Field{"ending", &Run::ending},
    Field{"notices", &Run::notices},
    Field{"survey", &Run::survey},
};

template <> inline constexpr auto kFields<SourceFile> = std::tuple{
    Field{"path", &SourceFile::path},
    Field{"lines", &SourceFile::lines},
};

template <> inline constexpr auto kFields<Boundary> = std::tuple{
    Field{"id", &Boundary::id},
    Field{"process", &Boundary::process},
    Field{"task", &Boundary::task},
    Field{"stack", &Boundary::stack},
    Field{"event", &Boundary::event},
    Field{"latent", &Boundary::latent},
};

template <> inline constexpr auto kFields<Effect> = std::tuple{
    Field{"resource", &Effect::resource},
    Field{"summary", &Effect::summary},
    Field{"fate", &Effect::fate},
    Field{"task", &Effect::task},
    Field{"event", &Effect::event},
    Field{"metAt", &Effect::metAt},
    Field{"site", &Effect::site},
    Field{"transfers", &Effect::transfers},
};

template <> inline constexpr auto kFields<Verdict> = std::tuple{
    Field{"injection", &Verdict::injection},
    Field{"grade", &Verdict::grade},
    Field{"reason", &Verdict::reason},
    Field{"effects", &Verdict::effects},
    Field{"offline", &Verdict::offline},
};

template <> inline constexpr auto kFields<Step> = std::tuple{
    Field{"what", &Step::what},
    Field{"site", &Step::site},
    Field{"event", &Step::event},
};

template <> inline constexpr auto kFields<Difference> = std::tuple{
    Field{"path", &Difference::path},
    Field{"before", &Difference::before},
    Field{"after", &Difference::after},
    Field{"now", &Difference::now},
};

template <> inline constexpr auto kFields<Finding> = std::tuple{
    Field{"kind", &Finding::kind},
    Field{"grade", &Finding::grade},
    Field{"injection", &Finding::injection},
    Field{"witness", &Finding::witness},
    Field{"process", &Finding::process},
    Field{"stack", &Finding::stack},
    Field{"circumstance", &Finding::circumstance},
    Field{"leaks", &Finding::leaks},
    Field{"harm", &Finding::harm},
    Field{"shownBy", &Finding::shownBy},
    Field{"effects", &Finding::effects},
    Field{"ownership", &Finding::ownership},
    Field{"state", &Finding::state},
    Field{"landed", &Finding::landed},
};

template <> inline constexpr auto kFields<Requirement> = std::tuple{
    Field{"text", &Requirement::text},
    Field{"grade", &Requirement::grade},
    Field{"schedules", &Requirement::schedules},
    Field{"limit", &Requirement::limit},
};

template <> inline constexpr auto kFields<Exploration> = std::tuple{
    Field{"boundaries", &Exploration::boundaries},
    Field{"verdicts", &Exploration::verdicts},
    Field{"findings", &Exploration::findings},
    Field{"skipped", &Exploration::skipped},
    Field{"shortfall", &Exploration::shortfall},
    Field{"requirements", &Exploration::requirements},
    Field{"remarks", &Exploration::remarks},
    Field{"kept", &Exploration::kept},
    Field{"partial", &Exploration::partial},
    Field{"shardCount", &Exploration::shardCount},
    Field{"shards", &Exploration::shards},
};

template <> inline constexpr auto kFields<SourceLine> = std::tuple{
    Field{"number", &SourceLine::first},
    Field{"text", &SourceLine::second},
};

template <> inline constexpr auto kFields<layout::ChunkEntry> = std::tuple{
    Field{"kind", &layout::ChunkEntry::kind},
    Field{"run", &layout::ChunkEntry::run},
    Field{"process", &layout::ChunkEntry::process},
    Field{"events", &layout::ChunkEntry::events},
    Field{"storedSize", &layout::ChunkEntry::storedSize},
};

template <> inline constexpr auto kFields<layout::Index> = std::tuple{
    Field{"chunks", &layout::Index::chunks},
};
// clang-format on

}  // namespace halfdone::storage
