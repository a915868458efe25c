// A session is the state of one run at a time. Its caller provides it as zeroed
// memory: this header, and then a record and scratch memory for each thread.
// passes/codegen/cpu/session.py has the offsets that generated code uses.
#pragma once

#include "libc.h"

// A launch of a kernel. It runs the jobs from `first` up to `end`.
typedef void Launch(void *arguments, int64_t first, int64_t end, void *scratch);

typedef struct Session {
  int64_t threads, thread_bytes;
  _Atomic int64_t error; // 0, the code of a failed check, or one of those below
  struct Block *blocks;  // the list of what the run has allocated
  int64_t *step_times, last_tick;
  int64_t (*watcher)(struct Session *), next_poll;

  // What workers wait on has a cache line of its own.
  alignas(64) _Atomic int64_t generation; // grows whenever there is news
  _Atomic int64_t gate, sleepers, is_stopping;
  _Atomic int64_t is_away; // a back end has the cores, so workers sleep at once
  Launch *launch;
  void *arguments;
  int64_t grain;

  char spare[128]; // stands in for memory that could not be allocated
} Session;

typedef struct Thread {
  _Atomic int64_t next_job;
  int64_t end_job, number; // the caller's thread is number 0
  Session *session;
  pthread_t handle;

  // Other threads take jobs from the cache line above, but never touch this.
  alignas(64) int64_t fuel;
  jmp_buf *exit;
  // Two values of the control register for floats.
  int64_t exact_mode, flushing_mode;
} Thread;

static_assert(sizeof(Session) == 256 && offsetof(Session, error) == 2 * 8);
static_assert(sizeof(Thread) == 128 && offsetof(Thread, fuel) == 8 * 8);
static_assert(offsetof(Thread, exact_mode) == 10 * 8);

static const int64_t MOST_ELEMENTS = (int64_t)1 << 36; // of one tensor

enum { INTERRUPTED = -1, NO_MEMORY = 1 };

// docs/formats.md describes the first three.
void baton_start(Session *session, int64_t threads, int64_t thread_bytes);
void baton_stop(Session *session), baton_release(Session *session);
void baton_poll(Session *session), baton_free_blocks(Session *session);
