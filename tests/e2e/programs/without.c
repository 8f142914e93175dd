// Runs a program as if the kernel lacked some features: without [landlock] [namespaces] -- PROGRAM.

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

static void Remove(unsigned call) {
  struct sock_filter steps[] = {
      BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
      BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
  };
  const struct sock_fprog filter = {sizeof steps / sizeof *steps, steps};
  if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
      prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0) {
    perror("seccomp");
    exit(1);
  }
}

int main(int argc, char** argv) {
  int next = 1;
  for (; next < argc && strcmp(argv[next], "--") != 0; ++next) {
    Remove(strcmp(argv[next], "landlock") == 0 ? SYS_landlock_create_ruleset : SYS_unshare);
  }
  execv(argv[next + 1], &argv[next + 1]);
  perror(argv[next + 1]);
  return 1;
}
