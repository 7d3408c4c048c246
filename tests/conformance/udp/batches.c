// Several datagrams in one call, as libc's resolver sends them.
#include "tests/conformance/check.h"

int main(void) {
  struct sockaddr_in address;
  int fd = bind_loopback(SOCK_DGRAM, &address);
  CHECK(connect(fd, (struct sockaddr*)&address, sizeof address) == 0);

  struct iovec data[] = {{"first", 5}, {"second", 6}};
  struct mmsghdr messages[] = {{.msg_hdr = {.msg_iov = &data[0], .msg_iovlen = 1}},
                               {.msg_hdr = {.msg_iov = &data[1], .msg_iovlen = 1}}};
  CHECK(sendmmsg(fd, messages, 2, 0) == 2);
  printf("sent %u %u\n", messages[0].msg_len, messages[1].msg_len);

  char buffers[2][16];
  for (int i = 0; i < 2; i++) {
    data[i] = (struct iovec){buffers[i], sizeof buffers[i]};
    messages[i].msg_len = 0;
  }
  CHECK(recvmmsg(fd, messages, 2, 0, NULL) == 2);
  for (int i = 0; i < 2; i++) {
    printf("received %.*s\n", (int)messages[i].msg_len, buffers[i]);
  }
}
