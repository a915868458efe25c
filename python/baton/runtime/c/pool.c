// The thread pool. A launch's jobs are dealt out in equal runs, so that a
// thread tends to meet the data that it wrote in the launch before. One that
// finishes early steals jobs from the others. Between launches a worker spins
// for a moment and then sleeps, so an idle model uses no CPU.

#include "session.h"

enum { SPINS_BEFORE_SLEEP = 20000, SPINS_BETWEEN_YIELDS = 512 };

// The gate counts the workers inside a launch, plus this while more may enter.
static const int64_t OPEN = (int64_t)1 << 32;

// The ops that a thread runs between two calls of `baton_refuel`.
static const int64_t FUEL = 1 << 22;

static Thread *thread_at(Session *session, int64_t number) {
  return (Thread *)((char *)(session + 1) + number * session->thread_bytes);
}

// Products switch x86 to a mode in which subnormal floats count as zero. Other
// processors are as fast without it.
#ifdef __x86_64__
enum { FLUSH_TO_ZERO = 0x8000, DENORMALS_ARE_ZERO = 0x40 };
static uint32_t float_mode(void) { return __builtin_ia32_stmxcsr(); }
static void set_float_mode(uint32_t mode) { __builtin_ia32_ldmxcsr(mode); }
#else
enum { FLUSH_TO_ZERO, DENORMALS_ARE_ZERO };
static uint32_t float_mode(void) { return 0; }
static void set_float_mode(uint32_t mode) { (void)mode; }
#endif

static void enter_launch(Thread *self, jmp_buf *exit) {
  self->exit = exit;
  self->exact_mode = float_mode();
  self->flushing_mode = self->exact_mode | FLUSH_TO_ZERO | DENORMALS_ARE_ZERO;
}

static void spin(int64_t count) {
#ifdef __x86_64__
  __builtin_ia32_pause();
#else
  __builtin_arm_isb(15);
#endif
  // With more threads than cores, the one that is awaited may need this core.
  if (count % SPINS_BETWEEN_YIELDS == 0)
    sched_yield();
}

static void wake_workers(Session *session) {
  session->generation++;
  if (session->sleepers)
    syscall(SYS_futex, &session->generation, FUTEX_WAKE_PRIVATE, INT32_MAX);
}

static void await_news(Session *session, int64_t seen) {
  for (int64_t spins = 1; session->generation == seen; spins++) {
    if (spins <= SPINS_BEFORE_SLEEP && !session->is_away) {
      spin(spins);
      continue;
    }
    session->sleepers++;
    syscall(SYS_futex, &session->generation, FUTEX_WAIT_PRIVATE, (uint32_t)seen,
            NULL);
    session->sleepers--;
    spins = SPINS_BEFORE_SLEEP;
  }
}

// Runs the thread's own jobs, and then whatever is left of the others'.
static void take_jobs(Thread *self) {
  jmp_buf exit;
  enter_launch(self, &exit);
  if (_setjmp(exit))
    return;
  Session *session = self->session;
  int64_t threads = session->threads, grain = session->grain;
  for (int64_t distance = 0; distance < threads; distance++) {
    Thread *owner = thread_at(session, (self->number + distance) % threads);
    int64_t end = owner->end_job, stop;
    while ((stop = owner->next_job += grain) - grain < end)
      session->launch(session->arguments, stop - grain, stop < end ? stop : end,
                      self + 1);
  }
}

static void *serve(void *thread) {
  Session *session = ((Thread *)thread)->session;
  for (int64_t seen = 0; !session->is_stopping;) {
    await_news(session, seen);
    seen = session->generation;
    if (session->gate++ >= OPEN)
      take_jobs(thread);
    session->gate--;
  }
  return NULL;
}

static void run_alone(Thread *self, Launch *launch, void *arguments,
                      int64_t jobs) {
  jmp_buf exit;
  enter_launch(self, &exit);
  if (!_setjmp(exit))
    launch(arguments, 0, jobs, self + 1);
}

// Runs all of a launch's jobs. Threads take `grain` of them at a time.
void baton_parallel(Session *session, Launch *launch, void *arguments,
                    int64_t jobs, int64_t grain) {
  int64_t threads = session->threads;
  if (session->error)
    return;
  if (threads == 1 || jobs <= grain) {
    run_alone(thread_at(session, 0), launch, arguments, jobs);
    return;
  }
  session->launch = launch;
  session->arguments = arguments;
  session->grain = grain;
  for (int64_t number = 0; number < threads; number++) {
    Thread *thread = thread_at(session, number);
    // Opening the gate publishes this, so it needs no fence of its own.
    __c11_atomic_store(&thread->next_job, jobs * number / threads,
                       __ATOMIC_RELAXED);
    thread->end_job = jobs * (number + 1) / threads;
  }
  session->gate += OPEN;
  wake_workers(session);
  take_jobs(thread_at(session, 0));
  // Every job is taken, so a worker that has not yet come need not be awaited.
  session->gate -= OPEN;
  for (int64_t spins = 1; session->gate; spins++) {
    spin(spins);
    if (spins % SPINS_BETWEEN_YIELDS == 0)
      baton_poll(session);
  }
}

// A kernel calls this when its thread runs out of fuel. If the run has failed,
// the thread leaves its job: kernels hold no locks and own no memory.
void baton_refuel(Thread *self) {
  self->fuel = FUEL;
  // Neither a signal's handler nor the caller may be left with a product's
  // mode.
  uint32_t mode = float_mode();
  set_float_mode(self->exact_mode);
  if (self->number == 0)
    baton_poll(self->session);
  if (self->session->error)
    _longjmp(*self->exit, 1);
  set_float_mode(mode);
}

void baton_start(Session *session, int64_t threads, int64_t thread_bytes) {
  session->thread_bytes = thread_bytes;
  thread_at(session, 0)->session = session;
  // If the system refuses a thread, the session makes do with those it has.
  for (session->threads = 1; session->threads < threads; session->threads++) {
    Thread *thread = thread_at(session, session->threads);
    thread->session = session;
    thread->number = session->threads;
    if (pthread_create(&thread->handle, NULL, serve, thread))
      break;
  }
}

void baton_stop(Session *session) {
  session->is_stopping = true;
  wake_workers(session);
  for (int64_t number = 1; number < session->threads; number++)
    pthread_join(thread_at(session, number)->handle, NULL);
  baton_free_blocks(session);
}
