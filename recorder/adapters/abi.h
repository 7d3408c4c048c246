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
uint32_t halfdone_task_started(const char* name);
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

/* Where this is true, call halfdone_begin_turn before each turn of the event loop, and cancel the
 * task that it returns. */
bool halfdone_may_inject(void);
uint32_t halfdone_begin_turn(void);
/* Whether what is cancelled or times out now is the injection's doing. */
bool halfdone_injection_landing(void);

/* For a runtime that copies the whole environment at its start. */
void halfdone_variable_looked_up(const char* name);
/* Files that this thread touches meanwhile are code. Returns the previous setting. */
bool halfdone_loading_code(bool loading);
void halfdone_notice(uint8_t kind, const char* text);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
