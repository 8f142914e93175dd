// With this in LD_PRELOAD, Landlock seems to be at most that of Linux 6.10, which stops no signals
// and no connections.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <sys/syscall.h>

long syscall(long call, long a, long b, long c, long d, long e, long f) {
  long (*real)(long, ...) = dlsym(RTLD_NEXT, "syscall");
  const long result = real(call, a, b, c, d, e, f);
  return call == SYS_landlock_create_ruleset && a == 0 && result > 5 ? 5 : result;
}
