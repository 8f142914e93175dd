// Prints the ways by which it reaches a socket. Its arguments are unix sockets' paths, abstract
// names that start with @, and ports on loopback. With a + in front, it listens there itself first.
// The words "datagrams" and "signal" stand for trials with sockets of its own.

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

static void try_unix(const char* word) {
  const char* name = word + (*word == '+');
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  strncpy(address.sun_path, name, sizeof address.sun_path - 1);
  if (*name == '@') address.sun_path[0] = 0;
  const struct sockaddr* at = (struct sockaddr*)&address;
  const socklen_t size = offsetof(struct sockaddr_un, sun_path) + strlen(name);
  if (name != word) {
    const int own = socket(AF_UNIX, SOCK_SEQPACKET, 0);
    if (bind(own, at, size) != 0 || listen(own, 1) != 0) return;
  }
  if (connect(socket(AF_UNIX, SOCK_STREAM, 0), at, size) == 0) printf("stream:%s\n", word);
  if (connect(socket(AF_UNIX, SOCK_SEQPACKET, 0), at, size) == 0) printf("packets:%s\n", word);
  if (connect(socket(AF_UNIX, SOCK_DGRAM, 0), at, size) == 0) printf("datagram:%s\n", word);
}

struct own {
  int socket;
  struct sockaddr_un address;
  socklen_t size;
};

// With an abstract name that the kernel picks.
static struct own bound(int type) {
  struct own own = {socket(AF_UNIX, type, 0), {.sun_family = AF_UNIX}, sizeof own.address};
  bind(own.socket, (struct sockaddr*)&own.address, sizeof(sa_family_t));
  getsockname(own.socket, (struct sockaddr*)&own.address, &own.size);
  return own;
}

static void try_datagrams(void) {
  const struct own own = bound(SOCK_DGRAM);
  const struct sockaddr* at = (struct sockaddr*)&own.address;
  const int sender = socket(AF_UNIX, SOCK_DGRAM, 0);
  char got;
  if (sendto(sender, "", 1, 0, at, own.size) == 1 && recv(own.socket, &got, 1, 0) == 1 &&
      connect(sender, at, own.size) == 0) {
    puts("datagrams");
  }
}

static void ignore(int number) { (void)number; }

// A signal comes while a connection waits for room in the listener's queue.
static void try_signal(void) {
  const struct own own = bound(SOCK_STREAM);
  const struct sockaddr* at = (struct sockaddr*)&own.address;
  listen(own.socket, 0);
  connect(socket(AF_UNIX, SOCK_STREAM, 0), at, own.size);
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = ignore, .sa_flags = SA_RESTART}, NULL);
  const pid_t child = fork();
  if (child < 0) return;
  if (child == 0) {
    usleep(50000);
    kill(getppid(), SIGUSR1);
    usleep(50000);
    while (accept(own.socket, NULL, NULL) >= 0) {}
    _exit(0);
  }
  if (connect(socket(AF_UNIX, SOCK_STREAM, 0), at, own.size) == 0) puts("signal");
  kill(child, SIGKILL);
  waitpid(child, NULL, 0);
}

static void try_port(int port) {
  const struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}};
  if (connect(socket(AF_INET, SOCK_STREAM, 0), (struct sockaddr*)&address, sizeof address) == 0) {
    puts("tcp");
  }
}

int main(int count, char** words) {
  int pair[2];
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0) puts("pair");
  for (int i = 1; i < count; ++i) {
    if (strcmp(words[i], "datagrams") == 0) {
      try_datagrams();
    } else if (strcmp(words[i], "signal") == 0) {
      try_signal();
    } else {
      atoi(words[i]) > 0 ? try_port(atoi(words[i])) : try_unix(words[i]);
    }
  }
}
