// Gathered writes and scattered reads, whose pieces do not line up.
#include <sys/ioctl.h>
#include <sys/uio.h>

#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  tcp_pair(ends);
  struct iovec out[] = {{"head", 4}, {"", 0}, {"-body", 5}};
  char first[2];
  char rest[16];
  struct iovec in[] = {{first, sizeof first}, {rest, sizeof rest}};

  CHECK(writev(ends[0], out, 3) == 9);
  CHECK(recvmsg(ends[1], &(struct msghdr){.msg_iov = in, .msg_iovlen = 2}, 0) == 9);
  printf("recvmsg %.2s %.7s\n", first, rest);

  int waiting = 0;
  CHECK(sendmsg(ends[1], &(struct msghdr){.msg_iov = out + 1, .msg_iovlen = 2}, 0) == 5);
  CHECK(poll(&(struct pollfd){ends[0], POLLIN}, 1, -1) == 1);
  CHECK(ioctl(ends[0], FIONREAD, &waiting) == 0 && waiting == 5);
  CHECK(readv(ends[0], in, 2) == 5);
  printf("readv %.2s %.3s\n", first, rest);
}
