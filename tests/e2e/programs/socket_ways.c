// Prints the ways by which it reaches a socket. Its arguments are unix sockets' paths, abstract
// names that start with @, and ports on loopback. With a + in front, it listens there itself first.

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/un.h>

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
  int pair[2] = {-1, -1};
  socketpair(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK, 0, pair);
  if (sendto(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0), "", 1, 0, at, size) == 1 ||
      sendto(socket(AF_UNIX, SOCK_RAW, 0), "", 1, 0, at, size) == 1 ||
      sendto(pair[0], "", 1, 0, at, size) == 1) {
    printf("datagram:%s\n", word);
  }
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
  for (int i = 1; i < count; ++i) atoi(words[i]) > 0 ? try_port(atoi(words[i])) : try_unix(words[i]);
}
