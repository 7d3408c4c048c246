// Enums cross into the schema by number, so each C++ enum must match its twin. Nothing here runs:
// same() asserts that a pair agrees, and compiling each switch for both enums makes -Wswitch report
// an enumerator that either side gains alone.

#include "formats/layout.hpp"
#include "formats/model.hpp"
#include "recording.capnp.h"

#pragma GCC diagnostic error "-Wswitch"

namespace halfdone {
namespace {

template <class Enum, auto ours, auto theirs>
consteval Enum same() {
  static_assert(static_cast<int>(ours) == static_cast<int>(theirs));
  return static_cast<Enum>(ours);
}

template <class E>
void match_chunk_kind(E value) {
  switch (value) {
    case same<E, layout::ChunkKind::run, wire::ChunkKind::RUN>():
    case same<E, layout::ChunkKind::process, wire::ChunkKind::PROCESS>():
    case same<E, layout::ChunkKind::definitions, wire::ChunkKind::DEFINITIONS>():
    case same<E, layout::ChunkKind::events, wire::ChunkKind::EVENTS>():
    case same<E, layout::ChunkKind::source, wire::ChunkKind::SOURCE>():
    case same<E, layout::ChunkKind::exploration, wire::ChunkKind::EXPLORATION>():
    case same<E, layout::ChunkKind::index, wire::ChunkKind::INDEX>():
      break;
  }
}

template <class E>
void match_how(E value) {
  switch (value) {
    case same<E, Ending::How::unknown, wire::Ending::How::UNKNOWN>():
    case same<E, Ending::How::exited, wire::Ending::How::EXITED>():
    case same<E, Ending::How::signalled, wire::Ending::How::SIGNALLED>():
    case same<E, Ending::How::hung, wire::Ending::How::HUNG>():
    case same<E, Ending::How::replaced, wire::Ending::How::REPLACED>():
    case same<E, Ending::How::stopped, wire::Ending::How::STOPPED>():
      break;
  }
}

template <class E>
void match_notice_kind(E value) {
  switch (value) {
    case same<E, NoticeKind::remark, wire::NoticeKind::REMARK>():
    case same<E, NoticeKind::unfollowed, wire::NoticeKind::UNFOLLOWED>():
    case same<E, NoticeKind::refused, wire::NoticeKind::REFUSED>():
    case same<E, NoticeKind::divergence, wire::NoticeKind::DIVERGENCE>():
      break;
  }
}

template <class E>
void match_origin(E value) {
  switch (value) {
    case same<E, Origin::program, wire::Origin::PROGRAM>():
    case same<E, Origin::library, wire::Origin::LIBRARY>():
    case same<E, Origin::runtime, wire::Origin::RUNTIME>():
      break;
  }
}

template <class E>
void match_resource_type(E value) {
  switch (value) {
    case same<E, ResourceType::stream, wire::ResourceType::STREAM>():
    case same<E, ResourceType::datagram, wire::ResourceType::DATAGRAM>():
    case same<E, ResourceType::pipe, wire::ResourceType::PIPE>():
    case same<E, ResourceType::counter, wire::ResourceType::COUNTER>():
    case same<E, ResourceType::timer, wire::ResourceType::TIMER>():
    case same<E, ResourceType::poller, wire::ResourceType::POLLER>():
    case same<E, ResourceType::device, wire::ResourceType::DEVICE>():
    case same<E, ResourceType::file, wire::ResourceType::FILE>():
    case same<E, ResourceType::output, wire::ResourceType::OUTPUT>():
    case same<E, ResourceType::object, wire::ResourceType::OBJECT>():
      break;
  }
}

template <class E>
void match_endpoint(E value) {
  switch (value) {
    case same<E, Endpoint::none, wire::Endpoint::NONE>():
    case same<E, Endpoint::bound, wire::Endpoint::BOUND>():
    case same<E, Endpoint::connected, wire::Endpoint::CONNECTED>():
    case same<E, Endpoint::accepted, wire::Endpoint::ACCEPTED>():
      break;
  }
}

template <class E>
void match_event_kind(E value) {
  switch (value) {
    case same<E, EventKind::open, wire::EventKind::OPEN>():
    case same<E, EventKind::control, wire::EventKind::CONTROL>():
    case same<E, EventKind::connect, wire::EventKind::CONNECT>():
    case same<E, EventKind::send, wire::EventKind::SEND>():
    case same<E, EventKind::receive, wire::EventKind::RECEIVE>():
    case same<E, EventKind::poll, wire::EventKind::POLL>():
    case same<E, EventKind::wait, wire::EventKind::WAIT>():
    case same<E, EventKind::spawn, wire::EventKind::SPAWN>():
    case same<E, EventKind::reap, wire::EventKind::REAP>():
    case same<E, EventKind::exec, wire::EventKind::EXEC>():
    case same<E, EventKind::exit, wire::EventKind::EXIT>():
    case same<E, EventKind::threadSwitch, wire::EventKind::THREAD_SWITCH>():
    case same<E, EventKind::signal, wire::EventKind::SIGNAL>():
    case same<E, EventKind::preempt, wire::EventKind::PREEMPT>():
    case same<E, EventKind::inject, wire::EventKind::INJECT>():
    case same<E, EventKind::hang, wire::EventKind::HANG>():
    case same<E, EventKind::clock, wire::EventKind::CLOCK>():
    case same<E, EventKind::query, wire::EventKind::QUERY>():
    case same<E, EventKind::random, wire::EventKind::RANDOM>():
    case same<E, EventKind::fileRead, wire::EventKind::FILE_READ>():
    case same<E, EventKind::fileHash, wire::EventKind::FILE_HASH>():
    case same<E, EventKind::bound, wire::EventKind::BOUND>():
    case same<E, EventKind::close, wire::EventKind::CLOSE>():
    case same<E, EventKind::output, wire::EventKind::OUTPUT>():
    case same<E, EventKind::fileOpen, wire::EventKind::FILE_OPEN>():
    case same<E, EventKind::fileWrite, wire::EventKind::FILE_WRITE>():
    case same<E, EventKind::fileChange, wire::EventKind::FILE_CHANGE>():
    case same<E, EventKind::threadStart, wire::EventKind::THREAD_START>():
    case same<E, EventKind::threadEnd, wire::EventKind::THREAD_END>():
    case same<E, EventKind::threadWait, wire::EventKind::THREAD_WAIT>():
    case same<E, EventKind::taskStart, wire::EventKind::TASK_START>():
    case same<E, EventKind::resume, wire::EventKind::RESUME>():
    case same<E, EventKind::suspend, wire::EventKind::SUSPEND>():
    case same<E, EventKind::taskEnd, wire::EventKind::TASK_END>():
    case same<E, EventKind::cancelRequest, wire::EventKind::CANCEL_REQUEST>():
    case same<E, EventKind::timerSet, wire::EventKind::TIMER_SET>():
    case same<E, EventKind::timerFire, wire::EventKind::TIMER_FIRE>():
    case same<E, EventKind::timerCancel, wire::EventKind::TIMER_CANCEL>():
    case same<E, EventKind::failure, wire::EventKind::FAILURE>():
    case same<E, EventKind::callStart, wire::EventKind::CALL_START>():
    case same<E, EventKind::callEnd, wire::EventKind::CALL_END>():
    case same<E, EventKind::link, wire::EventKind::LINK>():
    case same<E, EventKind::undelivered, wire::EventKind::UNDELIVERED>():
    case same<E, EventKind::site, wire::EventKind::SITE>():
    case same<E, EventKind::state, wire::EventKind::STATE>():
      break;
  }
}

template <class E>
void match_hang_reason(E value) {
  switch (value) {
    case same<E, HangReason::deadlock, wire::HangReason::DEADLOCK>():
    case same<E, HangReason::stall, wire::HangReason::STALL>():
    case same<E, HangReason::endlessTimers, wire::HangReason::ENDLESS_TIMERS>():
      break;
  }
}

template <class E>
void match_wait_target(E value) {
  switch (value) {
    case same<E, WaitTarget::lock, wire::WaitTarget::LOCK>():
    case same<E, WaitTarget::thread, wire::WaitTarget::THREAD>():
    case same<E, WaitTarget::resources, wire::WaitTarget::RESOURCES>():
    case same<E, WaitTarget::time, wire::WaitTarget::TIME>():
    case same<E, WaitTarget::child, wire::WaitTarget::CHILD>():
    case same<E, WaitTarget::signal, wire::WaitTarget::SIGNAL>():
      break;
  }
}

template <class E>
void match_task_outcome(E value) {
  switch (value) {
    case same<E, TaskOutcome::returned, wire::TaskOutcome::RETURNED>():
    case same<E, TaskOutcome::cancelled, wire::TaskOutcome::CANCELLED>():
    case same<E, TaskOutcome::failed, wire::TaskOutcome::FAILED>():
      break;
  }
}

template <class E>
void match_canceller(E value) {
  switch (value) {
    case same<E, Canceller::task, wire::Canceller::TASK>():
    case same<E, Canceller::timer, wire::Canceller::TIMER>():
    case same<E, Canceller::callback, wire::Canceller::CALLBACK>():
    case same<E, Canceller::shutdown, wire::Canceller::SHUTDOWN>():
    case same<E, Canceller::injection, wire::Canceller::INJECTION>():
      break;
  }
}

template <class E>
void match_failure_scope(E value) {
  switch (value) {
    case same<E, FailureScope::task, wire::FailureScope::TASK>():
    case same<E, FailureScope::test, wire::FailureScope::TEST>():
    case same<E, FailureScope::process, wire::FailureScope::PROCESS>():
      break;
  }
}

template <class E>
void match_cause(E value) {
  switch (value) {
    case same<E, Cause::deadline, wire::Cause::DEADLINE>():
    case same<E, Cause::cancel, wire::Cause::CANCEL>():
    case same<E, Cause::hold, wire::Cause::HOLD>():
      break;
  }
}

template <class E>
void match_moment(E value) {
  switch (value) {
    case same<E, Moment::pending, wire::Moment::PENDING>():
    case same<E, Moment::ready, wire::Moment::READY>():
    case same<E, Moment::partial, wire::Moment::PARTIAL>():
      break;
  }
}

template <class E>
void match_grade(E value) {
  switch (value) {
    case same<E, Grade::clean, wire::Grade::CLEAN>():
    case same<E, Grade::inconclusive, wire::Grade::INCONCLUSIVE>():
    case same<E, Grade::suspected, wire::Grade::SUSPECTED>():
    case same<E, Grade::confirmed, wire::Grade::CONFIRMED>():
      break;
  }
}

template <class E>
void match_fate(E value) {
  switch (value) {
    case same<E, Fate::completed, wire::Fate::COMPLETED>():
    case same<E, Fate::undone, wire::Fate::UNDONE>():
    case same<E, Fate::kept, wire::Fate::KEPT>():
    case same<E, Fate::handedOver, wire::Fate::HANDED_OVER>():
    case same<E, Fate::closed, wire::Fate::CLOSED>():
    case same<E, Fate::leaked, wire::Fate::LEAKED>():
      break;
  }
}

template <class E>
void match_call_outcome(E value) {
  switch (value) {
    case same<E, CallOutcome::returned, wire::CallOutcome::RETURNED>():
    case same<E, CallOutcome::declined, wire::CallOutcome::DECLINED>():
    case same<E, CallOutcome::raised, wire::CallOutcome::RAISED>():
    case same<E, CallOutcome::deferred, wire::CallOutcome::DEFERRED>():
      break;
  }
}

template <class E>
void match_link(E value) {
  switch (value) {
    case same<E, Link::waits, wire::Link::WAITS>():
    case same<E, Link::shields, wire::Link::SHIELDS>():
    case same<E, Link::owns, wire::Link::OWNS>():
    case same<E, Link::takes, wire::Link::TAKES>():
      break;
  }
}

template <class E>
void match_detail(E value) {
  switch (value) {
    case same<E, Detail::none, wire::Detail::NONE>():
    case same<E, Detail::calls, wire::Detail::CALLS>():
    case same<E, Detail::checks, wire::Detail::CHECKS>():
      break;
  }
}

template <class E>
void match_role(E value) {
  switch (value) {
    case same<E, Role::restartable, wire::Role::RESTARTABLE>():
    case same<E, Role::notRestartable, wire::Role::NOT_RESTARTABLE>():
    case same<E, Role::consumes, wire::Role::CONSUMES>():
    case same<E, Role::transactional, wire::Role::TRANSACTIONAL>():
    case same<E, Role::idempotent, wire::Role::IDEMPOTENT>():
    case same<E, Role::cancelClosesResource, wire::Role::CANCEL_CLOSES_RESOURCE>():
    case same<E, Role::cancelPreservesProgress, wire::Role::CANCEL_PRESERVES_PROGRESS>():
    case same<E, Role::waitOnlyCancellation, wire::Role::WAIT_ONLY_CANCELLATION>():
    case same<E, Role::commit, wire::Role::COMMIT>():
    case same<E, Role::rollback, wire::Role::ROLLBACK>():
    case same<E, Role::cleanup, wire::Role::CLEANUP>():
    case same<E, Role::acknowledgment, wire::Role::ACKNOWLEDGMENT>():
    case same<E, Role::publication, wire::Role::PUBLICATION>():
    case same<E, Role::publishedFile, wire::Role::PUBLISHED_FILE>():
    case same<E, Role::publishedSocket, wire::Role::PUBLISHED_SOCKET>():
    case same<E, Role::suppression, wire::Role::SUPPRESSION>():
    case same<E, Role::creates, wire::Role::CREATES>():
    case same<E, Role::produces, wire::Role::PRODUCES>():
    case same<E, Role::acquires, wire::Role::ACQUIRES>():
    case same<E, Role::releases, wire::Role::RELEASES>():
    case same<E, Role::notifies, wire::Role::NOTIFIES>():
    case same<E, Role::awaitsNotice, wire::Role::AWAITS_NOTICE>():
      break;
  }
}

[[maybe_unused]] void match_all() {
  match_chunk_kind(layout::ChunkKind{});
  match_chunk_kind(wire::ChunkKind{});
  match_how(Ending::How{});
  match_how(wire::Ending::How{});
  match_notice_kind(NoticeKind{});
  match_notice_kind(wire::NoticeKind{});
  match_origin(Origin{});
  match_origin(wire::Origin{});
  match_resource_type(ResourceType{});
  match_resource_type(wire::ResourceType{});
  match_endpoint(Endpoint{});
  match_endpoint(wire::Endpoint{});
  match_event_kind(EventKind{});
  match_event_kind(wire::EventKind{});
  match_hang_reason(HangReason{});
  match_hang_reason(wire::HangReason{});
  match_wait_target(WaitTarget{});
  match_wait_target(wire::WaitTarget{});
  match_task_outcome(TaskOutcome{});
  match_task_outcome(wire::TaskOutcome{});
  match_canceller(Canceller{});
  match_canceller(wire::Canceller{});
  match_failure_scope(FailureScope{});
  match_failure_scope(wire::FailureScope{});
  match_cause(Cause{});
  match_cause(wire::Cause{});
  match_moment(Moment{});
  match_moment(wire::Moment{});
  match_grade(Grade{});
  match_grade(wire::Grade{});
  match_fate(Fate{});
  match_fate(wire::Fate{});
  match_call_outcome(CallOutcome{});
  match_call_outcome(wire::CallOutcome{});
  match_link(Link{});
  match_link(wire::Link{});
  match_detail(Detail{});
  match_detail(wire::Detail{});
  match_role(Role{});
  match_role(wire::Role{});
}

}  // namespace
}  // namespace halfdone
