// The parts of the C library that the runtime uses. They are declared here so
// that it builds with no sysroot, and hold for glibc and musl on x86-64 and
// aarch64.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef struct file FILE;
typedef uintptr_t pthread_t;
typedef int64_t jmp_buf[64]; // more than any of the four needs

struct timespec {
  int64_t seconds, nanoseconds;
};

enum { CLOCK_MONOTONIC = 1, CLOCK_MONOTONIC_COARSE = 6 };
enum { FUTEX_WAIT_PRIVATE = 128, FUTEX_WAKE_PRIVATE = 129 };
enum {
  PROT_READ_WRITE = 3,
  MAP_PRIVATE_ANONYMOUS = 0x22,
  MAP_NORESERVE = 0x4000
};
enum { MADV_HUGEPAGE = 14 };
#ifdef __x86_64__
enum { SYS_futex = 202 };
#else
enum { SYS_futex = 98 };
#endif

void *malloc(size_t), *calloc(size_t, size_t), free(void *);
void *memmove(void *, const void *, size_t), *memset(void *, int, size_t);
int memcmp(const void *, const void *, size_t);
int strcmp(const char *, const char *);
void *mmap(void *, size_t, int, int, int, int64_t);
int munmap(void *, size_t), madvise(void *, size_t, int);
FILE *fopen(const char *, const char *);
int fscanf(FILE *, const char *, ...), fclose(FILE *);
int pthread_create(pthread_t *, const void *, void *(*)(void *), void *);
int pthread_join(pthread_t, void **);
int getpid(void), sched_yield(void), sched_getaffinity(int, size_t, void *);
int clock_gettime(int, struct timespec *);
long syscall(long, ...);
unsigned long getauxval(unsigned long);
[[gnu::returns_twice]] int _setjmp(jmp_buf);
[[noreturn]] void _longjmp(jmp_buf, int);
