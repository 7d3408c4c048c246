// Output that the program sends elsewhere for a while stays there, as under pytest's capture.
#include "tests/conformance/check.h"

int main(void) {
  int saved = dup(STDOUT_FILENO);
  int capture = create_file("captured", "");
  write_text(STDOUT_FILENO, "before\n");

  CHECK(dup2(capture, STDOUT_FILENO) == STDOUT_FILENO);
  write_text(STDOUT_FILENO, "hidden");
  CHECK(dup2(saved, STDOUT_FILENO) == STDOUT_FILENO);

  write_text(saved, "through the copy\n");
  print_file("captured");
}
