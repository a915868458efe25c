// run_plan LIBRARY ARENA_BYTES SESSION_BYTES THREAD_BYTES FILE...
// The files are the plan's inputs, outputs and weights, mapped in place.

#include <dlfcn.h>
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { THREADS = 3, FIRST_FILE = 5 };

static void *map(long size, int flags, int file) {
  void *memory = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, flags, file, 0);
  if (memory == MAP_FAILED)
    err(1, "mmap");
  return memory;
}

static void *zeroed(long size) {
  return map(size, MAP_PRIVATE | MAP_ANONYMOUS, -1);
}

int main(int count, char **arguments) {
  void *library = dlopen(arguments[1], RTLD_NOW);
  if (!library)
    errx(1, "%s", dlerror());
  void (*start)(void *, long, long) = dlsym(library, "baton_start");
  long (*run)(void *, void *, void **) = dlsym(library, "baton_run");
  void (*stop)(void *) = dlsym(library, "baton_stop");

  long arenaBytes = atol(arguments[2]), threadBytes = atol(arguments[4]);
  void *arena = memset(zeroed(arenaBytes), 0xFF, arenaBytes);
  void *session = zeroed(atol(arguments[3]) + THREADS * threadBytes);
  void **pointers = zeroed(count * sizeof(void *));
  for (int i = FIRST_FILE; i < count; ++i) {
    int file = open(arguments[i], O_RDWR);
    pointers[i - FIRST_FILE] = map(lseek(file, 0, SEEK_END), MAP_SHARED, file);
  }

  start(session, THREADS, threadBytes);
  long status = run(session, arena, pointers);
  stop(session);
  return status;
}
