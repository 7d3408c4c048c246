#include <gtest/gtest.h>

#include <algorithm>
#include <fstream>

#include "recorder/launch/scratch.hpp"
#include "recorder/symbols/folding.hpp"
#include "recorder/symbols/names.hpp"
#include "replayer/analysis/statement.hpp"

namespace halfdone {
namespace {

TEST(PlainName, IsWhatTheAuthorWrote) {
  using symbols::plain_name;
  EXPECT_EQ(
      plain_name("_ZN3app6Client3get28_$u7b$$u7b$closure$u7d$$u7d$17h0123456789abcdefE.llvm.7"),
      "app::Client::get");
  EXPECT_EQ(plain_name("_ZN59_$LT$app..Read$LT$A$GT$$u20$as$u20$core..future..Future$GT$"
                       "4poll17h0123456789abcdefE"),
            "app::Read::poll");
  EXPECT_EQ(plain_name("_RNCNvCs1234_3app4main0"), "app::main");
  EXPECT_EQ(plain_name("_ZN4shop4CartIiE3addEi.actor"), "shop::Cart::add");
  EXPECT_EQ(plain_name("_ZZ4mainENKUlvE_clEv"), "main");
  EXPECT_EQ(plain_name("handle.cold"), "handle");
}

TEST(PlainName, MayBeShortenedInAContract) {
  EXPECT_TRUE(symbols::is_named_by("Client.get", "app::Client::get"));
  EXPECT_TRUE(symbols::is_named_by("app::*::get", "app::Client::get"));
  EXPECT_FALSE(symbols::is_named_by("lient.get", "app::Client::get"));
}

TEST(Folding, KeepsTheCalledFrameAndTheRaceAndEndsAtTheExecutor) {
  const std::string tokio = "/c/registry/src/index/tokio-1.2.3/src/";
  const std::vector<Frame> folded =
      symbols::fold({{"/rustc/1/library/std/src/net.rs", 1, "std::net::read"},
                     {tokio + "net.rs", 2, "tokio::net::poll_read"},
                     {tokio + "read_exact.rs", 3, "tokio::io::ReadExact::poll"},
                     {tokio + "macros/select.rs", 4, "app::next"},
                     {"/app/main.rs", 5, "app::next"},
                     {tokio + "runtime.rs", 6, "tokio::runtime::Runtime::block_on"},
                     {"/app/main.rs", 7, "app::main"}});
  std::vector<std::string> functions;
  std::ranges::transform(folded, std::back_inserter(functions), &Frame::function);
  EXPECT_EQ(functions,
            (std::vector<std::string>{"tokio::io::ReadExact::poll", "select!", "app::next"}));
  EXPECT_EQ(folded.back().origin, Origin::program);
}

TEST(SourceText, TellsWhatFollowsFromATimeout) {
  const Scratch folder;
  const std::string path = folder.path() / "test.rs";
  std::ofstream(path) << "fn test() {\r\n"
                         "  let answer = timeout(limit, async {\r\n"
                         "    busy = true;  // answer = (\r\n"
                         "  })\r\n"
                         "  .await;\r\n"
                         "  let good = answer.is_ok();\r\n"
                         "  assert!(good);\r\n"
                         "  assert!(!busy, \"answer\");\r\n"
                         "}\r\n";
  const SourceText source(path);
  for (const std::uint32_t awaited : {2U, 5U}) {
    EXPECT_TRUE(source.follows_from(5, awaited));
    EXPECT_TRUE(source.follows_from(7, awaited));
    EXPECT_FALSE(source.follows_from(8, awaited));
    EXPECT_FALSE(source.follows_from(1, awaited));
  }
}

}  // namespace
}  // namespace halfdone
