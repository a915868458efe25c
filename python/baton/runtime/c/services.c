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
  int64_t references, size, was_used, padding[3];
} Block;

// A block of these sizes stays in the list without references, for a later
// tensor. The C library would return its pages, and fresh ones cost more to
// fault in than a kernel takes to fill them.
enum { LEAST_KEPT = 64 << 10, MOST_KEPT = 32 << 20 };

static bool is_kept(int64_t size) {
  return size >= LEAST_KEPT && size <= MOST_KEPT;
}

static void set_link(Block **link, Block *block) {
  *link = block;
  if (block)
    block->link = link;
}

static void discard(Block *block) {
  set_link(block->link, block->next);
  free(block);
}

// The smallest idle block of at least `size`. If there is none, the others go,
// so that keeping them does not raise the peak.
static Block *find_idle(Session *session, int64_t size) {
  Block *best = NULL;
  for (Block *block = session->blocks; block; block = block->next)
    if (!block->references && block->size >= size &&
        (!best || block->size < best->size))
      best = block;
  for (Block *block = session->blocks, *next; block && !best; block = next) {
    next = block->next;
    if (!block->references)
      discard(block);
  }
  return best;
}

// Memory with one reference. `baton_release` takes it back, however many it
// has.
void *baton_allocate(Session *session, int64_t size) {
  if (session->error)
    return session->spare;
  Block *block = size >= LEAST_KEPT ? find_idle(session, size) : NULL;
  if (!block) {
    if (!(block = malloc(sizeof(Block) + size))) {
      session->error = NO_MEMORY;
      return session->spare;
    }
    block->size = size;
    set_link(&block->next, session->blocks);
    set_link(&session->blocks, block);
  }
  block->references = block->was_used = 1;
  return block + 1;
}

void baton_count(Session *session, void *memory, int64_t change) {
  Block *block = (Block *)memory - 1;
  if (!session->error && !(block->references += change) &&
      !is_kept(block->size))
    discard(block);
}

// A second reference to `old` if it has only one, and otherwise new memory.
void *baton_reuse(Session *session, void *old, int64_t size) {
  if (session->error || ((Block *)old - 1)->references != 1)
    return baton_allocate(session, size);
  baton_count(session, old, 1);
  return old;
}

// Takes back all of a run's blocks. The next run is likely to need the same
// ones, so those of a kept size that this run used stay. The rest are freed.
void baton_release(Session *session) {
  for (Block *block = session->blocks, *next; block; block = next) {
    next = block->next;
    if (block->was_used && is_kept(block->size))
      block->references = block->was_used = 0;
    else
      discard(block);
  }
}

void baton_free_blocks(Session *session) {
  while (session->blocks)
    discard(session->blocks);
}
