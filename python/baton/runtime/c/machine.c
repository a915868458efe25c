// What this CPU can run, and on how many threads, for programs without Python.

#include "model.h"

#ifdef __x86_64__
#include <cpuid.h>

// A word that this CPU does not have is 0.
static uint64_t read_word(const Feature *feature) {
  unsigned r[4] = {0};
  if (feature->source == CPUID) {
    __get_cpuid_count(feature->leaf, feature->subleaf, r, r + 1, r + 2, r + 3);
    return r[feature->register_number];
  }
  __get_cpuid(1, r, r + 1, r + 2, r + 3);
  if (!(r[2] & bit_OSXSAVE))
    return 0;
  __asm__ volatile("xgetbv" : "=a"(r[0]), "=d"(r[3]) : "c"(0));
  return r[0];
}
#else
static uint64_t read_word(const Feature *feature) {
  return getauxval(feature->leaf);
}
#endif

bool has_feature(const Feature *feature) {
  return (read_word(feature) & feature->mask) == feature->mask;
}

// Reads up to two numbers, and leaves alone those that the file lacks.
static void read_numbers(const char *path, int64_t *numbers) {
  FILE *file = fopen(path, "re");
  if (!file)
    return;
  fscanf(file, "%ld %ld", numbers, numbers + 1);
  fclose(file);
}

static int within_quota(int threads, int64_t quota, int64_t period) {
  if (quota > 0 && period > 0 && quota / period < threads)
    return (quota + period - 1) / period;
  return threads;
}

// The CPUs that this process may use, within its container's quota.
int default_threads(void) {
  uint64_t mask[128] = {0};
  sched_getaffinity(0, sizeof mask, mask);
  int cpus = 0;
  for (size_t i = 0; i < sizeof mask / sizeof *mask; i++)
    cpus += __builtin_popcountl(mask[i]);
  int64_t limit[2] = {0}, quota[2] = {0}, period[2] = {0};
  read_numbers("/sys/fs/cgroup/cpu.max", limit);
  read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_quota_us", quota);
  read_numbers("/sys/fs/cgroup/cpu/cpu.cfs_period_us", period);
  cpus = within_quota(within_quota(cpus, limit[0], limit[1]), *quota, *period);
  return cpus < 1 ? 1 : cpus > MAX_THREADS ? MAX_THREADS : cpus;
}
