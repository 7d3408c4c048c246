"""Programs that several suites run."""

import pytest

from tests.support.user import BUGGY, compile_c, write

HELPER = r"""
#include <arpa/inet.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* helper ACTION TARGET */
int main(int count, char** words) {
  if (count < 3) return 0;
  const char *action = words[1], *target = words[2];
  if (!strcmp(action, "append")) return write(open(target, O_WRONLY | O_APPEND), "x", 1) < 0;
  if (!strcmp(action, "unlink")) return unlink(target) < 0;
  if (!strcmp(action, "chmod")) return chmod(target, 0600) < 0;
  if (!strcmp(action, "signal")) return kill(atoi(target), SIGTERM) < 0;
  if (!strcmp(action, "unix")) {
    struct sockaddr_un address = {AF_UNIX};
    strncpy(address.sun_path, target, sizeof address.sun_path - 1);
    return connect(socket(AF_UNIX, SOCK_STREAM, 0), (void*)&address, sizeof address) < 0;
  }
  struct sockaddr_in address = {AF_INET, htons(atoi(target)), {htonl(INADDR_LOOPBACK)}};
  int peer = socket(AF_INET, strcmp(action, "udp") ? SOCK_STREAM : SOCK_DGRAM, 0);
  return connect(peer, (void*)&address, sizeof address) < 0 || write(peer, "x", 1) < 0;
}
"""


@pytest.fixture(scope="module")
def helper(tmp_path_factory):
    """A static binary, which no probe can enter."""
    return compile_c(tmp_path_factory.mktemp("helper") / "helper", HELPER, "-static")


@pytest.fixture
def slow_buggy(tmp_path):
    """The buggy sample, followed by more boundaries than a test has time for."""
    naps = "".join("    await asyncio.sleep(0.001)\n" for _ in range(300))
    text = BUGGY.read_text().replace("    client.close()\n", naps + "    client.close()\n")
    return write(tmp_path / "slow.py", text)
