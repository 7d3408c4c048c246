# The contents of a halfdone recording, format version 2. Version 1 is a subset of it.
#
# A file is a sequence of chunks, and each chunk holds one message whose root is named by its
# ChunkKind. docs/format.md describes the bytes around the messages.
#
# "Must" marks a constraint that a reader checks; a file that breaks one is damaged. Every enum
# value and union tag must be one listed here. Nothing else is checked: an id may refer to something
# that the file never defines, as it does when the file is cut short.
#
# A new field may be added within a version if older readers can safely ignore it. A new enumerant
# or chunk kind, or a change of meaning, needs a new version.

@0xe90e371013f3c735;

using Cxx = import "/capnp/c++.capnp";
$Cxx.namespace("halfdone::wire");

# Recorded strings are Data, never Text: they need not be UTF-8, and are not safe to print.
using Bytes = Data;
using Path = Data;

using RunId = UInt32;       # Run 0 is the baseline.
using ProcessId = UInt32;   # Unique within a run.
using ResourceId = UInt32;  # This and the next five are unique within a process. 0 is none.
using StackId = UInt32;
using TaskId = UInt32;
using ThreadId = UInt32;
using CallId = UInt32;
using FunctionId = UInt32;
using InjectionId = Data;   # The same in every run of the same code.
using EventIndex = UInt64;  # A position among the events of one process, from 0.
using Nanoseconds = Int64;
using StableHash = UInt64;  # The same in every run of the same code.

# ---------------------------------------------------------------------------------------------
# Chunks

enum ChunkKind {
  run @0;          # Run. The last one with an id wins.
  process @1;      # Process. The last one with an id wins.
  definitions @2;  # Definitions. They accumulate.
  events @3;       # Events. They follow one another in file order.
  source @4;       # SourceFile. The lines of one path accumulate.
  exploration @5;  # Exploration. The last one wins.
  index @6;        # Index. Only the trailer follows it.
}

struct Index {
  chunks @0 :List(ChunkEntry);
  # Every earlier chunk, in file order. Offsets follow from the sizes, which must fill the space
  # between the file header and the index exactly.
}

struct ChunkEntry {
  # Must equal the same fields of the chunk's header. A field that does not apply is 0.

  kind @0 :ChunkKind;  # Must not be index.
  run @1 :RunId;
  process @2 :ProcessId;
  events @3 :UInt32;  # In an events chunk, must be from 1 to 65,536.
  storedSize @4 :UInt32;
}

# ---------------------------------------------------------------------------------------------
# Runs and processes

struct Run {
  # One execution of the program.

  id @0 :RunId;  # Must be the run in the chunk's header.
  command @1 :Command;
  injection :union {
    none @2 :Void;
    some @3 :Injection;
  }
  startedAt @4 :Nanoseconds;  # Since the Unix epoch.
  duration @5 :Nanoseconds;
  ending @6 :Ending;
  notices @7 :List(Notice);
  survey @8 :Survey;
}

enum Detail {
  # What a run gathers beyond its inputs.

  none @0;
  calls @1;   # Calls, and effects in memory.
  checks @2;  # Also, assert_cancel_safe leaves its cancelling to halfdone.
}

struct Survey {
  # What the run was told to look at. A replay is told the same.

  detail @0 :Detail;
  contracts @1 :List(Contract);
}

struct Process {
  # One program image: fork and exec each start a new one.

  id @0 :ProcessId;  # Must be the process in the chunk's header.
  parent @1 :ProcessId;
  forked @2 :Bool;
  # It is a copy of its parent and inherits the parent's definitions. If so, parent must be less
  # than id.
  pid @3 :Int32;
  lineage @4 :StableHash;  # Names this process across runs.
  command @5 :Command;
  tasks @6 :UInt64;  # How many it made.
  ending @7 :Ending;
  native @8 :Bool;    # A compiled program that may do async work.
  launched @9 :Bool;  # Cargo, CTest or a test harness started it, and it can be started alone.
  modelledFrom :union {
    none @10 :Void;  # Its events are live.
    some @11 :EventIndex;  # Those before this one are replayed from the baseline, the rest modelled.
  }
}

struct Command {
  executable @0 :Path;
  arguments @1 :List(Bytes);
  directory @2 :Path;
}

struct Ending {
  enum How {
    unknown @0;
    exited @1;     # code is the exit status.
    signalled @2;  # code is the signal.
    hung @3;
    replaced @4;   # By exec.
    stopped @5;    # Ended by halfdone.
  }
  how @0 :How;
  code @1 :Int32;
}

enum NoticeKind {
  remark @0;
  unfollowed @1;  # Something that halfdone cannot follow.
  refused @2;     # Something that the sandbox refused.
  divergence @3;  # Where a replay first differed.
}

struct Notice {
  kind @0 :NoticeKind;
  text @1 :Bytes;
}

# ---------------------------------------------------------------------------------------------
# Definitions

struct Definitions {
  # What a process's events refer to. A later entry with the same id replaces an earlier one.

  stacks @0 :List(Stack);
  tasks @1 :List(Task);
  threads @2 :List(Thread);
  resources @3 :List(Resource);
  variables @4 :List(Variable);
  notices @5 :List(Notice);
  contracts @6 :List(Contract);  # The run's, the adapter's, and those that the program declared.
  functions @7 :List(Function);
}

enum Role {
  # What a contract says of a function. docs/contracts.md describes those that users may declare.

  restartable @0;
  notRestartable @1;
  consumes @2;
  transactional @3;
  idempotent @4;
  cancelClosesResource @5;
  cancelPreservesProgress @6;
  waitOnlyCancellation @7;
  commit @8;
  rollback @9;
  cleanup @10;
  acknowledgment @11;
  publication @12;      # partner: the acknowledgment's name.
  publishedFile @13;    # As publication, but its name is a path.
  publishedSocket @14;  # As publication, but its name is an address.
  suppression @15;      # partner: a kind of finding, or empty for all.

  # Of the object that the function is called on.

  creates @16;
  produces @17;
  acquires @18;
  releases @19;
  notifies @20;
  awaitsNotice @21;
}

struct Contract {
  role @0 :Role;
  name @1 :Bytes;  # A glob.
  partner @2 :Bytes;
  job @3 :Bytes;  # The argument that tells one job from another.
  reason @4 :Bytes;
  source @5 :Bytes;  # Where it was declared, or empty if it is built in.
}

struct Function {
  id @0 :FunctionId;
  name @1 :Bytes;
  contracts @2 :List(UInt32);  # Positions among the process's contracts, from 0.
}

enum Origin {
  # Whose code a frame is.

  program @0;
  library @1;
  runtime @2;
}

struct Frame {
  file @0 :Path;
  line @1 :UInt32;
  function @2 :Bytes;
  origin @3 :Origin;
}

struct Stack {
  # One frame, plus the stack of its caller.

  id @0 :StackId;
  caller @1 :StackId;   # Must be less than id, so that every walk ends.
  site @2 :StableHash;  # Of the whole stack.
  frame @3 :Frame;
}

struct Task {
  id @0 :TaskId;
  parent @1 :TaskId;  # Must be less than id, so that every walk ends.
  thread @2 :ThreadId;
  lineage @3 :StableHash;  # Of its ancestry.
  name @4 :Bytes;
  inferred @5 :Bool;
  # No adapter told of it. It stands for all work whose stacks begin in one function, and has no
  # steps.
  uncancellable @6 :Bool;  # Its runtime has no way to cancel it alone.
  hasCanceller @7 :Bool;   # The program has said that it may be cancelled anywhere.
}

struct Thread {
  id @0 :ThreadId;
  parent @1 :ThreadId;
}

enum ResourceType {
  stream @0;    # A TCP or Unix stream socket.
  datagram @1;  # Any other socket.
  pipe @2;
  counter @3;   # eventfd
  timer @4;     # timerfd
  poller @5;    # epoll
  device @6;    # A terminal, signalfd, pidfd, inotify and the like.
  file @7;
  output @8;    # The standard output or error that the process was given.
  object @9;    # In memory: a queue, a lock, or whatever a call is made on.
}

enum Endpoint {
  # Whether a resource's name is an address that it bound, connected to or accepted from.

  none @0;
  bound @1;
  connected @2;
  accepted @3;
}

struct Resource {
  id @0 :ResourceId;
  type @1 :ResourceType;
  endpoint @2 :Endpoint;
  name @3 :Bytes;  # A path or an address.
}

struct Variable {
  # An environment variable that the program looked up by name.

  name @0 :Bytes;
  value :union {
    none @1 :Void;  # It was unset.
    some @2 :Bytes;
  }
}

# ---------------------------------------------------------------------------------------------
# Events

using Varints = Data;
# Integers, each zigzag-coded (0, -1, 1, -2 become 0, 1, 2, 3) and then written as LEB128. Each must
# take at most 10 bytes.

struct Events {
  # Consecutive events of one process, as columns: each column of a loop repeats, and compresses to
  # almost nothing. A chunk decodes without any other. Differences wrap modulo 2^64.
  #
  # The "last reading" of a clock is the value of the latest clock event in this chunk whose clock
  # id is the same modulo 16, or 0 if there is none.
  #
  # Every column must hold exactly what is described, with nothing left over.

  kinds @0 :Data;        # One EventKind a byte, as many as the chunk's header says.
  calls @1 :Varints;     # One an event. Must fit UInt16.
  subjects @2 :Varints;  # One an event. Must fit UInt32.
  values @3 :Varints;
  # One for each event but a clock event. That of a timerSet is less the last reading of clock 1,
  # CLOCK_MONOTONIC.
  details @4 :Varints;   # One an event.
  sizes @5 :Varints;     # One an event: the length of its data. Must be at most 320 MiB.
  data @6 :Data;         # The data of every event, end to end.
  clocks @7 :Data;
  # For each clock event, its value less that clock's last reading, zigzag-coded in 8 bytes. The
  # lowest byte of every one comes first, then the second byte of every one, and so on, which keeps
  # the noise apart from the pattern.
}

enum EventKind {
  # An event has a kind, call, subject, value, detail and data. Fields not named below are 0 or
  # empty. call is the x86-64 syscall number where one applies, and a negative value is -errno. A
  # field that holds an enum must be in its range.
  #
  # Readiness is 8 bytes: a ResourceId, then its event mask as a UInt32, both little-endian. The
  # upper half of the mask tells apart several registrations of one resource.

  # Ordered inputs: a replay must meet them in this order.

  open @0;
  # subject: the resource acted on (accept) or 0. value: the result. data: the call's outputs (a
  # descriptor pair, a peer address).
  control @1;
  # Any other call on a resource or the process. subject: the resource. detail: the request. value:
  # the result. data: the outputs.
  connect @2;  # subject: the resource. value: the result. data: the address's name.
  send @3;
  # subject: the resource. value: the byte count. data: the bytes, then side outputs (an address,
  # control messages). detail: MSG_PEEK or 0.
  receive @4;  # As send.
  poll @5;
  # epoll_wait, poll or select. call: 1 for a turn of an event loop. subject: the poller or 0.
  # value: the count. detail: the timeout in ns, or -1. data: Readiness elements.
  wait @6;           # A futex, sleep, pause or yield. value: the result.
  spawn @7;          # value: the pid, or 0 as a forked process's first event.
  reap @8;           # value: the result. data: the pid and status, then other outputs.
  exec @9;           # value: negative if it failed. data: the path.
  exit @10;          # detail: the status.
  threadSwitch @11;  # subject: the thread now running.
  signal @12; 
  # subject: the signal. detail: where it was delivered: 0 in a call, 1 on being unblocked or sent,
  # 2 in a thread that spun. value: how many such unblockings there had been. data: the siginfo.
  preempt @13;       # A spinning thread was interrupted.
  inject @14;
  # call: a Cause. subject: the task. value: the ns that the clock moved, or the call to restart or
  # repeat. data: a deadline's timer, as a little-endian UInt32. detail: flags.
  #    1  a repeated cancellation         8  nothing is cancelled; the call is made twice
  #    2  sleeps are held                16  a parked task is released
  #    4  only the call is cancelled     32  made just before the task's step, not before a turn
  #   64  a stall: see below
  # In a native process, the data of a cancel or hold is how many orders had been asked for, as a
  # UInt64. A deadline there is a stall, and comes when the program first reacts to the time that
  # has passed. subject: the task that is held up. data: three UInt32s, the sleep that is drawn out
  # or 0, the resource that is held or 0, and the stack that waits.
  hang @15;  # detail: a HangReason.

  # Ordered only against the inputs above.

  clock @16;  # subject: the clock id. value: ns.

  # Keyed inputs: ordered among those with the same key. detail is the key, a hash of what was
  # asked.

  query @17;     # stat, getpid, a name lookup and the like. value: the result. data: the outputs.
  random @18;    # data: the bytes. subject: 1 if they were asked for with GRND_INSECURE.
  fileRead @19;  # subject: the resource. value: the count. data: the bytes.
  fileHash @20;  # As fileRead, for a file that only its owner may read. data: a hash.

  # Observations: a replay makes its own.

  bound @21;
  # subject: the socket. detail: 1 if only one run at a time can have the address. data: its name.
  close @22;     # subject: the resource.
  output @23;    # subject: the resource. detail: the descriptor, 1 or 2. data: the bytes.
  fileOpen @24;  # subject: the resource. detail: the flags.
  fileWrite @25;
  # subject: the resource. value: the count.
  fileChange @26;
  # call: what was done. data: the path. For a rename: the new one, NUL, the old one.
  threadStart @27;  # subject: the thread.
  threadEnd @28;    # subject: the thread.
  threadWait @29;
  # Follows a hang. subject: the thread. detail: a WaitTarget. value: the thread waited for. data:
  # Readiness elements. Or, where call is 1, value: the thread's stack.
  taskStart @30;  # subject: the task. value: in a run with detail, the stack that started it.
  resume @31;
  # subject: the task. call: 1 if its loop runs a turn's timers before that turn's tasks.
  suspend @32;
  # call: 1 while it cleans up after an injection. subject: the task. value: its await stack.
  # detail: the awaited task or 0.
  taskEnd @33;        # subject: the task. detail: a TaskOutcome.
  cancelRequest @34;  # subject: the task. value: the requesting task or timer. detail: a Canceller.
  timerSet @35;
  # subject: the timer. value: its deadline on the monotonic clock. detail: 1 for a plain sleep.
  # In a native process the deadline is 0, and the timer is never seen to end.
  timerFire @36;    # subject: the timer.
  timerCancel @37;  # subject: the timer.
  failure @38;
  # call: a FailureScope. subject: the task. value: the stack. detail: 1 if it is the injected
  # cancellation surfacing. data: the type and message.

  # Observations that only a run with detail makes. A fingerprint is a hash of a value, 0 for none.

  callStart @39;
  # call: the function. subject: the call. detail: its stack in the upper half, and the object that
  # it is made on in the lower. value and data: the fingerprint and text of what it hands over, or
  # of its job.
  callEnd @40;  # subject: the call. detail: a CallOutcome. value and data: as above, of its result.
  link @41;     # From the running task. subject: another task. detail: a Link. value: the stack.
  undelivered @42;
  # A task is cancelled while the result that it awaited is there. subject: the task. value and
  # data: as above, of that result.
  site @43;
  # The running code is about to do I/O, or start something. value: its stack. subject: in a native
  # process, the task that it does that for.
  state @44;  # One reachable object. subject: the snapshot. data: its path, NUL, its value.
}

enum CallOutcome {
  returned @0;
  declined @1;  # It returned false.
  raised @2;
  deferred @3;  # It returned a coroutine, which is told as another call of the same function.
}

enum Link {
  waits @0;    # For it to end.
  shields @1;  # Waits, having started it so that it goes on if the wait does not.
  owns @2;     # It is stored, returned, or supervised.
  takes @3;    # Its result.
}

enum HangReason {
  deadlock @0;
  stall @1;
  endlessTimers @2;
}

enum WaitTarget {
  lock @0;
  thread @1;
  resources @2;
  time @3;
  child @4;
  signal @5;
}

enum TaskOutcome {
  returned @0;
  cancelled @1;
  failed @2;
}

enum Canceller {
  task @0;
  timer @1;
  callback @2;
  shutdown @3;
  injection @4;
}

enum FailureScope {
  task @0;
  test @1;
  process @2;
}

# ---------------------------------------------------------------------------------------------
# Source text

struct SourceFile {
  # The text around each site, so that a recording reads without the checkout.

  struct Line {
    number @0 :UInt32;
    text @1 :Bytes;
  }
  path @0 :Path;
  lines @1 :List(Line);
}

# ---------------------------------------------------------------------------------------------
# Exploration

struct Exploration {
  boundaries @0 :List(Boundary);
  verdicts @1 :List(Verdict);
  findings @2 :List(Finding);
  skipped @3 :UInt64;   # Injections left out by thinning.
  shortfall @4 :Bytes;  # Why the answer is not full, or empty.
  requirements @5 :List(Requirement);
  remarks @6 :List(Bytes);
  kept @7 :List(Finding);
  # Runs that were asked for, and are no finding's witness. A clean one has no kind.
  partial @8 :Bool;  # Only chosen boundaries were tried.
  shardCount @9 :UInt32;  # Into how many the sweep was split, or 0 if this is all of it.
  shards @10 :List(UInt32);  # Those that it holds, counted from 1.
}

struct Boundary {
  # A place where a task can be cancelled.

  id @0 :Bytes;
  process @1 :ProcessId;
  task @2 :TaskId;
  stack @3 :StackId;
  event @4 :EventIndex;
  latent @5 :Bool;  # An I/O that finished at once here, but can suspend or be cut short.
}

enum Cause {
  deadline @0;  # The awaited thing is held, and the clock moved until the program's timeout wins.
  cancel @1;    # The runtime's own mechanism.
  hold @2;      # The task is parked until the others have gone as far as they can.
}

enum Moment {
  pending @0;  # The awaited thing has not happened.
  ready @1;    # It has, but the task has not resumed.
  partial @2;  # Part of a read or write is done.
}

struct Injection {
  # One way of cancelling at one boundary.

  id @0 :InjectionId;
  process @1 :ProcessId;
  cause @2 :Cause;
  moment @3 :Moment;
  step @4 :UInt32;   # The scheduler step of the wait.
  cut @5 :UInt32;    # The bytes let through.
  late @6 :Bool;     # What was held arrives after the program's next send.
  again @7 :UInt32;  # The boundary of the clean-up at which it lands again, or 0.
  restart @8 :Bool;  # One call is cancelled, and made afresh.
}

enum Grade {
  clean @0;
  inconclusive @1;
  suspected @2;
  confirmed @3;
}

struct Verdict {
  injection @0 :Injection;
  grade @1 :Grade;
  reason @2 :Bytes;
  effects @3 :List(Effect);  # Those that the cancellation cut off.
  offline @4 :Bool;  # Its run was replayed and modelled, not live.
}

enum Fate {
  completed @0;
  undone @1;
  kept @2;  # For resumption.
  handedOver @3;
  closed @4;
  leaked @5;
}

struct Effect {
  # A change that outlives the frame that made it.

  resource @0 :Bytes;
  summary @1 :Bytes;
  fate @2 :Fate;
  task @3 :TaskId;
  event @4 :EventIndex;
  metAt :union {
    none @5 :Void;
    some @6 :EventIndex;  # Where later work met it, or the acknowledgment that it breaks.
  }
  site @7 :Bytes;  # file:line
  transfers @8 :List(EventIndex);  # The first of those whose bytes are torn, lost or stale.
}

struct Step {
  what @0 :Bytes;
  site @1 :Bytes;
  event @2 :EventIndex;
}

struct Difference {
  # One reachable object in three states. An empty value means that it was not there.

  path @0 :Bytes;
  before @1 :Bytes;  # The operation.
  after @2 :Bytes;   # It, in the baseline.
  now @3 :Bytes;     # Once the cancellation had settled.
}

struct Requirement {
  # One acknowledgment, and how far it was checked.

  text @0 :Bytes;
  grade @1 :Grade;
  schedules @2 :Bytes;
  limit @3 :Bytes;
}

struct Finding {
  # One bug, however many injections show it.

  kind @0 :Bytes;  # Such as stale-reply.
  grade @1 :Grade;
  injection @2 :Injection;
  witness @3 :RunId;
  process @4 :ProcessId;
  stack @5 :List(Frame);
  circumstance @6 :Bytes;  # How the cancellation came.
  leaks @7 :List(Effect);
  harm @8 :List(Bytes);  # Lines that say what went wrong.
  shownBy @9 :List(InjectionId);
  effects @10 :List(Effect);  # Those that did not leak.
  ownership @11 :List(Step);  # Of an abandoned task.
  state @12 :List(Difference);
  landed @13 :EventIndex;  # The injection, in the witness.
}
