// Prints each way in which it could signal the processes that its arguments name. It sends none.

#define _GNU_SOURCE
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

int main(int argc, char** argv) {
  for (int i = 1; i < argc; ++i) {
    const int id = atoi(argv[i]);
    const int fd = socket(AF_UNIX, SOCK_STREAM, 0);
    const struct f_owner_ex owner = {F_OWNER_PID, id};
    if (kill(id, 0) == 0) puts("kill");
    if (syscall(SYS_tkill, id, 0) == 0) puts("tkill");
    if (syscall(SYS_tgkill, id, id, 0) == 0) puts("tgkill");
    if (sigqueue(id, 0, (union sigval){0}) == 0) puts("queue");
    if (fcntl(fd, F_SETOWN, id) == 0) puts("owner");
    if (fcntl(fd, F_SETOWN_EX, &owner) == 0) puts("owner_ex");
    if (ioctl(fd, FIOSETOWN, &id) == 0) puts("ioctl");
    if (syscall(SYS_pidfd_send_signal, syscall(SYS_pidfd_open, id, 0), 0, 0, 0) == 0) puts("pidfd");
  }
  return 0;
}
