#ifndef HALFDONE_ADAPTER_ABI_H
#define HALFDONE_ADAPTER_ABI_H

/* How a runtime's adapter talks to the probe. The probe exports these; an adapter that must also
 * run outside halfdone links them weakly. Ids count from 1, and 0 is none. Enumerations are those
 * of formats/recording.capnp. Call them only on the program's own threads. */

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* The stack made of this frame, called by `caller`. The same frames give the same id. */
uint32_t halfdone_stack(uint32_t caller, const char* file, uint32_t line, const char* function,
                        uint8_t origin);

/* A child of the running task. `name` must be the same in every run. */
uint32_t halfdone_task_started(const char* name, uint32_t stack);
/* Whether this thread's loop runs the timers and I/O of a turn before the tasks of that turn. */
void halfdone_timers_come_first(bool first);
/* For a runtime that shuffles its tasks: random, but the same in the runs made from one baseline.
 * 0 in the replay of a run that did not ask. */
int64_t halfdone_schedule_seed(void);

/* In a run with detail: whether to leave out the other tests, now that one has ended; the test
 * runner's own ending; the runtime's finalization; and any search of the heap for a task's owner.
 * A replay gets the same answers. */
bool halfdone_skips_other_tests(void);
bool halfdone_skips_test_runners_end(void);
bool halfdone_skips_finalization(void);
bool halfdone_skips_owner_search(void);
void halfdone_task_resumed(uint32_t task);
/* `cleaning_up`: it waits while a cancellation unwinds it. */
void halfdone_task_suspended(uint32_t task, uint32_t stack, uint32_t awaited, bool cleaning_up);
void halfdone_task_ended(uint32_t task, uint8_t outcome);
uint32_t halfdone_running_task(void);
void halfdone_cancel_requested(uint32_t task, uint8_t canceller, uint32_t by);

/* `deadline` is in nanoseconds on CLOCK_MONOTONIC. A timer that is no plain sleep is taken for a
 * time-out of the running task. */
uint32_t halfdone_timer_set(int64_t deadline, bool sleep);
/* Ask before a timer fires. Returns the nanoseconds to add to its deadline instead, or 0. */
int64_t halfdone_timer_postponed(uint32_t timer, uint32_t owner, bool sleep);
void halfdone_timer_fired(uint32_t timer);
void halfdone_timer_cancelled(uint32_t timer);

/* `surfacing`: the error is the injected cancellation, or descends from it. */
void halfdone_failure(uint8_t scope, uint32_t task, uint32_t stack, bool surfacing,
                      const char* message);

enum HalfdoneAct {
  HALFDONE_GO_ON,
  HALFDONE_CANCEL,  /* the task */
  HALFDONE_RESTART, /* cancel only the call, and make it afresh */
  HALFDONE_REPEAT,  /* let the call end, and make it afresh */
  HALFDONE_PARK,    /* keep this step until the task is released */
  HALFDONE_RELEASE
};

struct HalfdoneOrder {
  enum HalfdoneAct act;
  uint32_t task;
  uint32_t call;
};

/* Where this is true, ask for an order before each turn of the event loop, with 0, and before each
 * step of a task. */
bool halfdone_may_inject(void);
struct HalfdoneOrder halfdone_next_order(uint32_t stepping);
bool halfdone_has_injected(void);
/* Whether what is cancelled or times out now is the injection's doing. */
bool halfdone_injection_landing(void);

/* For a runtime that copies the whole environment at its start. */
void halfdone_variable_looked_up(const char* name);
/* Files that this thread touches meanwhile are code. Returns the previous setting. */
bool halfdone_loading_code(bool loading);
void halfdone_notice(uint8_t kind, const char* text);

/* The rest is for runs whose Detail is not none. */
uint8_t halfdone_detail(void);
/* Whether the text of the program's strings may be reported. */
bool halfdone_may_quote(void);

void halfdone_declare(uint8_t role, const char* name, const char* partner, const char* job,
                      const char* reason, const char* source);
/* Of the contracts that came from outside the program: null past the last, and empty for one that
 * names no function or has matched one. */
const char* halfdone_given_name(uint32_t index);
/* Whether one of those could match a function whose name ends with this part. */
bool halfdone_may_be_named(const char* last_part);
/* Matches it against the contracts so far. `names` are all that it goes by, with spaces between. */
uint16_t halfdone_function(const char* names);
/* A bit for each Role. */
uint32_t halfdone_roles(uint16_t function);
const char* halfdone_job(uint16_t function);

/* Names an object, which is a new one if it is 0. */
uint32_t halfdone_name_object(uint32_t object, const char* name);
int64_t halfdone_fingerprint(const char* text);
uint32_t halfdone_call_started(uint16_t function, uint32_t stack, uint32_t object,
                               int64_t fingerprint, const char* text);
void halfdone_call_ended(uint32_t call, uint8_t outcome, int64_t fingerprint, const char* text);
void halfdone_task_linked(uint32_t task, uint8_t link, uint32_t stack);
void halfdone_result_undelivered(uint32_t task, int64_t fingerprint, const char* text);
/* Where the running task's next I/O, thread or process comes from. */
void halfdone_site(uint32_t stack);
void halfdone_state(uint32_t snapshot, const char* path, const char* value);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
