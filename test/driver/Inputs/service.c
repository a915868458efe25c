// Uses liblayer.so as a service would, and prints what the test is to check.

#define _GNU_SOURCE
#include <dirent.h>
#include <dlfcn.h>
#include <err.h>
#include <pthread.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "liblayer.h"

enum { ROWS = 300, IN = ROWS * 64, OUT = ROWS * 160, CALLERS = 4 };

static float x[IN];
static float *expected;

// The library reads the system's files from under $ROOT, if that is set.
FILE *fopen(const char *path, const char *mode) {
  FILE *(*real)(const char *, const char *);
  *(void **)&real = dlsym(RTLD_NEXT, "fopen");
  char moved[4096], *root = getenv("ROOT");
  snprintf(moved, sizeof moved, "%s%s", root ? root : "", path);
  return real(moved, mode);
}

// The process may use six CPUs.
int sched_getaffinity(pid_t process, size_t size, cpu_set_t *cpus) {
  (void)process;
  CPU_ZERO_S(size, cpus);
  for (int i = 0; i < 6; ++i)
    CPU_SET_S(50 * i, size, cpus);
  return 0;
}

static baton_layer_session *create(int threads) {
  baton_layer_session *session;
  const char *error = baton_layer_create(&session, threads);
  if (error)
    errx(session ? 2 : 1, "%s", error);
  return session;
}

static float *run(baton_layer_session *session) {
  baton_tensor input = {NULL, x, BATON_FLOAT32, 2, {ROWS, 64}}, output;
  const char *error = baton_layer_run(session, &input, &output);
  if (error && !strstr(error, "in use"))
    errx(1, "%s", error);
  return error ? NULL : output.data;
}

// Gives the number of runs that were refused.
static long repeat(baton_layer_session *session, int runs) {
  long refused = 0;
  while (runs--) {
    float *y = run(session);
    if (y && memcmp(y, expected, sizeof(float[OUT])))
      errx(1, "a result differs");
    refused += !y;
    free(y);
  }
  return refused;
}

static void *call(void *shared) {
  baton_layer_session *session = shared ? shared : create(2);
  long refused = repeat(session, 200);
  if (!shared)
    baton_layer_destroy(session);
  return (void *)refused;
}

static long call_from_threads(baton_layer_session *shared) {
  pthread_t callers[CALLERS];
  long total = 0;
  for (int i = 0; i < CALLERS; ++i)
    pthread_create(&callers[i], NULL, call, shared);
  for (int i = 0; i < CALLERS; ++i) {
    void *refused;
    pthread_join(callers[i], &refused);
    total += (long)refused;
  }
  return total;
}

static int count_threads(void) {
  usleep(50000); // a thread that has been joined is listed for a moment more
  DIR *folder = opendir("/proc/self/task");
  int count = -2;
  while (readdir(folder))
    ++count;
  closedir(folder);
  return count;
}

static long count_pages(void) {
  long pages;
  FILE *file = fopen("/proc/self/statm", "r");
  if (fscanf(file, "%ld", &pages) != 1)
    errx(1, "cannot read statm");
  fclose(file);
  return pages;
}

int main(int count, char **arguments) {
  if (count > 1) {
    create(atoi(arguments[1]));
    printf("%d\n", count_threads());
    return 0;
  }
  for (int i = 0; i < IN; ++i)
    x[i] = i % 7 - 3;
  baton_layer_session *session = create(3);
  expected = run(session);
  printf("threads %d\n", count_threads());
  printf("refused_apart %ld\n", call_from_threads(NULL));
  call_from_threads(session);
  printf("refused_after_sharing %ld\n", repeat(session, 1));

  usleep(300000);
  clock_t start = clock();
  usleep(200000);
  printf("idle_ms %ld\n", (clock() - start) * 1000 / CLOCKS_PER_SEC);

  for (int runs = 0; runs < 2; ++runs) {
    fflush(stdout);
    if (!fork()) {
      alarm(60);
      repeat(session, runs);
      printf("threads_in_child_after_%d %d\n", runs, count_threads());
      baton_layer_destroy(session);
      return 0;
    }
    int status;
    if (wait(&status) < 0 || status)
      errx(1, "the child failed");
  }

  long pages = count_pages();
  for (int i = 0; i < 200; ++i) {
    baton_layer_session *another = create(2);
    repeat(another, 2);
    baton_layer_destroy(another);
  }
  printf("pages_gained %ld\n", count_pages() - pages);
  baton_layer_destroy(session);
  baton_layer_destroy(NULL);
  printf("threads_at_end %d\n", count_threads());
  return 0;
}
