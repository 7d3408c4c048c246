#include <arpa/inet.h>
#include <gtest/gtest.h>

#include <random>

#include "recorder/probe/address.hpp"
#include "recorder/probe/hash.hpp"
#include "recorder/probe/payload.hpp"
#include "replayer/world/brief.hpp"

namespace halfdone::probe {
namespace {

TEST(Payload, ASliceHoldsTheSameBytesAsASubstring) {
  std::mt19937 random(1);  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  for (int round = 0; round < 2000; ++round) {
    std::string whole(random() % 40, '\0');
    std::ranges::generate(whole, [&] { return static_cast<char>(random()); });
    std::vector<iovec> buffers;
    for (std::size_t at = 0; at < whole.size(); at += buffers.back().iov_len) {
      buffers.push_back({&whole[at], random() % (whole.size() - at + 1)});
    }
    const std::size_t skip = random() % (whole.size() + 1);
    const std::size_t count = random() % 50;
    EXPECT_EQ(gather(slice(buffers, skip, count), SIZE_MAX), whole.substr(skip, count));
  }
}

TEST(Address, AMappedAddressIsTheSamePeerAsThePlainOne) {
  sockaddr_in6 address{.sin6_family = AF_INET6, .sin6_port = htons(80)};
  inet_pton(AF_INET6, "::ffff:127.0.0.1", &address.sin6_addr);
  EXPECT_EQ(address_name(text_of(bytes_of(address)), false), "127.0.0.1:80");
  EXPECT_EQ(address_name(text_of(bytes_of(address)), true), "udp:127.0.0.1:80");
}

TEST(Address, OnlyLoopbackReachesAWildcardListener) {
  using Names = std::vector<std::string>;
  EXPECT_EQ(bindings_for("127.0.0.1:80"), (Names{"127.0.0.1:80", "[::]:80", "0.0.0.0:80"}));
  EXPECT_EQ(bindings_for("192.0.2.1:80"), Names{"192.0.2.1:80"});
}

// Recordings store these, so a change would make every older one diverge.
TEST(Hash, NeverChanges) {
  EXPECT_EQ(mix(1, 2), 0x1d0b14e4db018fedU);
  EXPECT_EQ(mix(1, "halfdone"), 0xc8934bc2f4d90fafU);
}

TEST(ProgramName, IgnoresFolderAndVersion) {
  EXPECT_EQ(world::program_name("/usr/bin/python3.12"), "python");
  EXPECT_EQ(world::program_name("pytest"), "pytest");
}

}  // namespace
}  // namespace halfdone::probe
