// Runs a GPU kernel on the CPU: blocks one after another, with a fiber for each
// thread. It stops at what would be a fault, a hang or a race on a GPU.

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { WARP = 32, MOST_THREADS = 1024, SHARED_BYTES = 48 << 10 };
enum { STACK_BYTES = 256 << 10, MOST_ARRAYS = 512, SEVERAL = -1 };

typedef union {
  uint32_t word;
  float real;
  uint16_t halves[2];
  const uint32_t *address;
} Slot;

typedef union {
  uint32_t words[4];
  float reals[4];
} Result;

typedef enum { READY, AT_BARRIER, AT_WARP, DONE } State;

// The builtin jumps, unlike swapcontext, make no system call.
typedef void *Jump[5];

typedef struct {
  Jump start, resume;
  State state;
  union {
    Slot in[16];
    Result out;
  };
  float factors[12]; // a thread's part of the two matrices of an mma
} Thread;

// Who last used an element, and after which barrier.
typedef struct {
  uint64_t written, read;
  int writer, reader;
} Use;

// The uses of an array in global memory that the launch writes.
typedef struct {
  const char *array;
  Use *uses;
} Shadow;

static Thread threads[MOST_THREADS];
static char stacks[MOST_THREADS][STACK_BYTES];
static Use uses[SHARED_BYTES];
static Shadow shadows[MOST_ARRAYS + 1];
static Jump scheduler;
static int fibers, self, block;
static uint64_t epoch, first_epoch;
static void (*kernel)(void **), **arguments;
static const char *fault;

__attribute__((noipa, noreturn)) static void jump(Jump to) {
  __builtin_longjmp(to, 1);
}

__attribute__((noipa)) static void transfer(Jump from, Jump to) {
  if (!__builtin_setjmp(from))
    jump(to);
}

static void park(State state) {
  threads[self].state = state;
  transfer(threads[self].resume, scheduler);
}

static void require(int holds, const char *otherwise) {
  if (!holds) {
    fault = otherwise;
    jump(scheduler);
  }
}

static void fiber(void) {
  if (__builtin_setjmp(threads[self].start)) {
    kernel(arguments);
    threads[self].state = DONE;
  }
  jump(scheduler);
}

__attribute__((noipa)) static void create_fiber(void) {
  static ucontext_t context;
  self = fibers++;
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = stacks[self], .ss_size = STACK_BYTES};
  makecontext(&context, fiber, 0);
  if (!__builtin_setjmp(scheduler))
    setcontext(&context);
}

static void record(Use *use, uint64_t now, int user, int is_write,
                   const char *race) {
  int reads_alone = use->read != now || use->reader == user;
  require(use->written != now || use->writer == user, race);
  require(reads_alone || !is_write, race);
  if (is_write)
    use->written = now, use->writer = user;
  else
    use->read = now, use->reader = reads_alone ? user : SEVERAL;
}

static Use *uses_of(const char *array, int64_t count) {
  Shadow *shadow = shadows;
  while (shadow->array && shadow->array != array)
    shadow++;
  if (!shadow->array)
    *shadow = (Shadow){array, calloc(count, sizeof(Use))};
  require(shadow->uses != 0, "the emulator is out of memory");
  return shadow->uses;
}

// The size of an `element` is 0 where there can be no race. No template hands
// values on through global memory, so there a barrier excuses nothing.
void emulate_check_global(const char *address, const char *array, int64_t limit,
                          int64_t size, int64_t alignment, int64_t element,
                          int64_t is_write) {
  require(address >= array && address - array + size <= limit,
          "an access of global memory is out of bounds");
  require((uintptr_t)address % alignment == 0,
          "an access of global memory is misaligned");
  if (!element)
    return;
  Use *first = uses_of(array, limit / element) + (address - array) / element;
  for (Use *use = first; use < first + size / element; use++)
    record(use, 1, block * MOST_THREADS + self, is_write,
           "two threads race for global memory");
}

void emulate_check_shared(const char *address, const char *buffer,
                          int64_t limit, int64_t size, int64_t start,
                          int64_t element, int64_t is_write) {
  int64_t offset = address - buffer;
  require(offset >= 0 && offset + size <= limit &&
              start + limit <= SHARED_BYTES,
          "an access of shared memory is out of bounds");
  require((uintptr_t)address % (size < 16 ? size : 16) == 0,
          "an access of shared memory is misaligned");
  Use *first = uses + start + offset;
  for (Use *use = first; use < first + size; use += element) {
    record(use, epoch, self, is_write, "two threads race for shared memory");
    require(use->written >= first_epoch,
            "shared memory is read before it is written");
  }
}

void *emulate_slots(void) { return threads[self].in; }
void emulate_thread_id(void) { threads[self].out.words[0] = self; }
void emulate_block_id(void) { threads[self].out.words[0] = block; }
void emulate_barrier(void) { park(AT_BARRIER); }

// An op of a whole warp waits for it, reads the others' slots, and waits again
// before it overwrites its own.
static const Thread *join_warp(void) {
  park(AT_WARP);
  return threads + self / WARP * WARP;
}

static void leave_warp(Result result) {
  park(AT_WARP);
  threads[self].out = result;
}

void emulate_shuffle_xor(void) {
  const Slot *in = threads[self].in; // lanes, value, distance, last lane
  require(in[0].word == ~0u && in[3].word == WARP - 1,
          "a shuffle leaves out part of its warp");
  const Thread *other = join_warp() + (self ^ in[2].word) % WARP;
  leave_warp((Result){.words = {other->in[1].word, 1}});
}

// Lane 8 m + r points at the row r of the matrix m.
void emulate_load_matrices(void) {
  const Thread *warp = join_warp();
  Result result;
  for (int m = 0, lane = self % WARP; m < 4; m++)
    result.words[m] = warp[8 * m + lane / 4].in[0].address[lane % 4];
  leave_warp(result);
}

static float widen(uint16_t half) {
  Slot size = {.word = (half & 0x7FFFu) << 13};
  size.real *= 0x1p112f;
  if ((half & 0x7C00) == 0x7C00)
    size.word |= 0x7F800000;
  size.word |= (half & 0x8000u) << 16;
  return size.real;
}

// m16n8, by the PTX ISA's layout. The slots are four registers of A, two of B
// and four of C. A register of A or B has `packed` neighbours along the depth.
static inline void mma(int packed) {
  const Thread *warp = join_warp();
  Result result;
  for (int i = 0, lane = self % WARP; i < 4; i++) {
    int row = lane / 4 + i / 2 * 8, column = lane % 4 * 2 + i % 2;
    float sum = threads[self].in[6 + i].real;
    for (int k = 0; k < 8 * packed; k++) {
      int member = k / packed % 4, half = k / packed / 4, part = k % packed;
      const float *a = warp[row % 8 * 4 + member].factors;
      const float *b = warp[column * 4 + member].factors;
      sum += a[(row / 8 + 2 * half) * packed + part] *
             b[(4 + half) * packed + part];
    }
    result.reals[i] = sum;
  }
  leave_warp(result);
}

void emulate_mma_f16(void) {
  for (int i = 0; i < 12; i++)
    threads[self].factors[i] = widen(threads[self].in[i / 2].halves[i % 2]);
  mma(2);
}

void emulate_mma_tf32(void) {
  for (int i = 0; i < 6; i++) {
    Slot kept = {.word = threads[self].in[i].word & ~0x1FFFu};
    threads[self].factors[i] = kept.real;
  }
  mma(1);
}

// Wakes the threads if all of them wait in this state.
static int release(Thread *first, int count, State state) {
  for (int i = 0; i < count; i++)
    if (first[i].state != state)
      return 0;
  for (int i = 0; i < count; i++)
    first[i].state = READY;
  return 1;
}

static void run_block(int count) {
  first_epoch = epoch + 1;
  for (int i = 0; i < count; i++) {
    threads[i].state = READY;
    memcpy(threads[i].resume, threads[i].start, sizeof(Jump));
  }
  do {
    epoch++;
    for (int warp = 0; warp < count; warp += WARP)
      do {
        for (self = warp; self < warp + WARP && !fault; self++)
          transfer(scheduler, threads[self].resume);
      } while (!fault && release(threads + warp, WARP, AT_WARP));
  } while (!fault && release(threads, count, AT_BARRIER));
  if (!fault && !release(threads, count, DONE))
    fault = "some threads miss a barrier or an op of their warp";
}

// Gives what went wrong, or null. Only one launch may run at a time.
const char *emulate_launch(void (*entry)(void **), int64_t blocks,
                           int64_t count, void **addresses) {
  if (count < 1 || count > MOST_THREADS || count % WARP)
    return "a block must have whole warps, and at most 1024 threads";
  kernel = entry, arguments = addresses, fault = 0;
  while (fibers < count)
    create_fiber();
  for (block = 0; block < blocks && !fault; block++)
    run_block(count);
  for (Shadow *shadow = shadows; shadow->array; shadow++)
    free(shadow->uses), shadow->array = 0;
  return fault;
}
