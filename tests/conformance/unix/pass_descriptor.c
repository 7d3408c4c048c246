// A descriptor sent with SCM_RIGHTS can be read, and takes up its number.
#include "tests/conformance/check.h"

int main(void) {
  int ends[2];
  int channel[2];
  CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && pipe(channel) == 0);

  char byte = '!';
  struct iovec data = {&byte, 1};
  _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))] = {0};
  struct msghdr message = {
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control, .msg_controllen = sizeof control};
  struct cmsghdr* header = CMSG_FIRSTHDR(&message);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  memcpy(CMSG_DATA(header), &channel[0], sizeof(int));
  CHECK(sendmsg(ends[0], &message, 0) == 1);

  int received;
  memset(control, 0, sizeof control);
  CHECK(recvmsg(ends[1], &message, 0) == 1 && header->cmsg_type == SCM_RIGHTS);
  memcpy(&received, CMSG_DATA(header), sizeof received);
  printf("received %d, next %d\n", received, open("/dev/null", O_RDONLY));

  write_text(channel[1], "through the copy");
  print_read("read", received);
}
