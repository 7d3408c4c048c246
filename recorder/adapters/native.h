#ifndef HALFDONE_NATIVE_ABI_H
#define HALFDONE_NATIVE_ABI_H

/* What adapters for compiled languages use beside abi.h. Their loops have no turns, so orders are
 * asked for around each step of a task:
 *
 *   halfdone_before_step, halfdone_task_resumed, the step, halfdone_after_step or _task_ended
 *
 * They report no timers: a deadline holds a task or a transfer, and lets the clock run. What they
 * do must not depend on stacks, which are 0 in a plain recording. */

#include "abi.h"

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* Nothing else may be called where this is false: the probe is loaded, but has stepped aside. */
bool halfdone_is_following(void);

/* A child of the running task. `name` must be the same in every run; a null one is taken from the
 * task's first await stack. Only a `cancellable` task, which the program has a canceller for, is
 * told HALFDONE_CANCEL. */
uint32_t halfdone_native_task(const char* name, bool cancellable);

/* What it awaited is there, or it has not run yet. After HALFDONE_PARK, call halfdone_park in place
 * of the step, and ask again once woken. A cancel or restart has been journalled as requested. */
enum HalfdoneAct halfdone_before_step(uint32_t task);
/* The calling thread's stack is one of those at which the running task is about to wait. */
void halfdone_waits_here(void);
/* It has suspended, with what it awaits pending. A `stack` of 0 is the most telling of those.
 * Never HALFDONE_PARK. */
enum HalfdoneAct halfdone_after_step(uint32_t task, uint32_t stack, bool cleaning_up);
/* `wake` is called once, on a thread of its own, when the task is released. */
void halfdone_park(void (*wake)(void*), void* data);

/* Until its next step, transfers on this descriptor that no task makes are this task's. */
void halfdone_task_awaits(uint32_t task, int descriptor, bool outgoing);

/* The calling thread's stack, up to the executor that runs it. */
uint32_t halfdone_native_stack(void);
/* The stack made of the function that holds `code`, called by `caller`. A coroutine's resume
 * function stands for the coroutine. `file` and `line` replace the debug information's, unless null
 * and 0. */
uint32_t halfdone_code_stack(uint32_t caller, const void* code, const char* file, uint32_t line);

/* Starts a call of the running task, which contracts know by `name`, such as "Bank::commit". It is
 * made from `stack`, on `object` or on none. `handed` is the text of what it hands over or of its
 * job, or null. End it with halfdone_native_return. Returns 0 where calls are not gathered. */
uint32_t halfdone_native_call(const char* name, uint32_t stack, const void* object,
                              const char* handed);
/* `result` may be null. */
void halfdone_native_return(uint32_t call, uint8_t outcome, const char* result);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
