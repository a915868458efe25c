// What a plan calls between its kernels. After a failed check, sizes and
// addresses may be invalid, so the functions that use them then do nothing.

#include "session.h"

// The watcher may have to wait some milliseconds for Python's lock.
enum { NANOSECONDS_BETWEEN_POLLS = 200000000 };

static int64_t nanoseconds(int clock) {
  struct timespec time;
  clock_gettime(clock, &time);
  return time.seconds * 1000000000 + time.nanoseconds;
}

void baton_begin(Session *session) {
  session->error = session->next_poll = 0;
  if (session->step_times)
    session->last_tick = nanoseconds(CLOCK_MONOTONIC);
}

void baton_time_steps(Session *session, int64_t *times) {
  session->step_times = times;
}

// If steps are being timed, counts the time since the last tick toward `step`.
void baton_tick(Session *session, int64_t step) {
  if (!session->step_times)
    return;
  int64_t now = nanoseconds(CLOCK_MONOTONIC);
  session->step_times[step] += now - session->last_tick;
  session->last_tick = now;
}

void baton_watch(Session *session, int64_t (*watcher)(Session *)) {
  session->watcher = watcher;
}

// Now and then, asks the watcher whether to end the run. Only the caller's
// thread may poll.
void baton_poll(Session *session) {
  if (!session->watcher || session->error)
    return;
  int64_t now = nanoseconds(CLOCK_MONOTONIC_COARSE), due = session->next_poll;
  if (now < due)
    return;
  session->next_poll = now + NANOSECONDS_BETWEEN_POLLS;
  // The first poll only starts the clock, so a short run never calls back.
  if (due && session->watcher(session))
    session->error = INTERRUPTED;
}

void baton_call_region(Session *session, int64_t (*entry)(void **),
                       void **addresses, int64_t error_code) {
  if (session->error)
    return;
  session->is_away = true;
  if (entry(addresses))
    session->error = error_code;
  session->is_away = false;
}

void baton_copy(Session *session, void *to, const void *from, int64_t size) {
  if (!session->error && to != from)
    memmove(to, from, size);
}

// What lies in front of a tensor whose size depends on data.
typedef struct Block {
  struct Block *next, **link; // `link` is the field that points to this block
  int64_t references, padding[5];
} Block;

static void set_link(Block **link, Block *block) {
  *link = block;
  if (block)
    block->link = link;
}

// Memory with one reference. `baton_release` frees it, however many it has.
void *baton_allocate(Session *session, int64_t size) {
  if (session->error)
    return session->spare;
  Block *block = malloc(sizeof(Block) + size);
  if (!block) {
    session->error = NO_MEMORY;
    return session->spare;
  }
  block->references = 1;
  set_link(&block->next, session->blocks);
  set_link(&session->blocks, block);
  return block + 1;
}

void baton_count(Session *session, void *memory, int64_t change) {
  Block *block = (Block *)memory - 1;
  if (session->error || (block->references += change))
    return;
  set_link(block->link, block->next);
  free(block);
}

// A second reference to `old` if it has only one, and otherwise new memory.
void *baton_reuse(Session *session, void *old, int64_t size) {
  if (session->error || ((Block *)old - 1)->references != 1)
    return baton_allocate(session, size);
  baton_count(session, old, 1);
  return old;
}

void baton_release(Session *session) {
  for (Block *block; (block = session->blocks); free(block))
    session->blocks = block->next;
}
