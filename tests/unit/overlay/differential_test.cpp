// The kernel is the specification: the same random calls go to one tree directly and to its twin
// through the overlay.
#include <array>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <vector>

#include "tests/unit/overlay/sandbox.hpp"

namespace halfdone::world {
namespace {

using Path = const std::string&;

struct Step {
  std::string text;
  std::function<std::string(Calls&, Path root)> run;
};

constexpr std::array names{"a", "b", "c", "l"};

void plant(Path root) {
  Calls real;
  for (const char* folder : {"/a", "/a/a", "/a/a/a", "/b", "/b/b"}) {
    real.mkdir(root + folder);
  }
  for (const char* file : {"/c", "/a/b", "/a/c", "/a/a/c", "/b/c", "/b/b/a"}) {
    real.write(root + file, O_CREAT, file);
  }
  real.symlink("a/a", root + "/l");
  real.symlink(root + "/c", root + "/a/l");
  real.symlink("a", root + "/b/l");
  real.symlink("l", root + "/a/a/l");
  real.chmod(root + "/a/c", 0444);
  real.chmod(root + "/b/b", 0555);
}

class Steps {
 public:
  explicit Steps(unsigned seed) : random_(seed) {}

  Step next() {
    const std::string one = path();
    const std::string two = path();
    const unsigned number = below(1000);
    // Intent::create stands for three calls that fail differently on "name/"; it follows mkdir.
    const bool slashed = one.ends_with('/');
    const auto step = [&](const char* name, const auto& call) {
      return Step{name + (" " + one + " " + two + " " + std::to_string(number)),
                  [=](Calls& calls, Path root) { return call(calls, root + "/" + one, root); }};
    };
    switch (below(14)) {
      case 0:
      case 1: {
        constexpr std::array choices{O_APPEND, O_CREAT | O_APPEND, O_CREAT | O_TRUNC,
                                     O_TRUNC,  O_CREAT | O_EXCL,   O_CREAT | O_NOFOLLOW};
        const int flags = choices.at(number % choices.size()) & ~(slashed ? O_EXCL : 0);
        return step("write", [=](Calls& c, Path p, Path) { return c.write(p, flags, two); });
      }
      case 2:
        return step("truncate", [=](Calls& c, Path p, Path) { return c.truncate(p, number % 5); });
      case 3:
      case 4:
        return step("mkdir", [](Calls& c, Path p, Path) { return c.mkdir(p); });
      case 5:
        return step("rmdir", [](Calls& c, Path p, Path) { return c.rmdir(p); });
      case 6:
        return step("unlink", [](Calls& c, Path p, Path) { return c.unlink(p); });
      case 7:
      case 8:
        return step("rename", [=](Calls& c, Path p, Path root) {
          const auto result = c.rename(p, root + "/" + two, number % 4 == 0 ? RENAME_NOREPLACE : 0);
          // Both apply when a file with a slash goes onto its ancestor; no order is promised.
          const bool either = result == "ENOTEMPTY" && (slashed || two.ends_with('/'));
          return either ? "ENOTDIR" : result;
        });
      case 9: {
        // No "..", which could lead out of the tree once the link has been moved.
        const std::string target = two.find("..") == std::string::npos ? two : "a";
        return step("symlink", [=](Calls& c, Path p, Path root) {
          return c.symlink(number % 2 == 0 ? target : root + "/" + target,
                           p.substr(0, p.size() - (slashed ? 1 : 0)));
        });
      }
      case 10: {
        constexpr std::array<mode_t, 7> modes{0755, 0777, 0700, 0555, 0300, 0644, 0};
        return step("chmod",
                    [=](Calls& c, Path p, Path) { return c.chmod(p, modes.at(number % 7)); });
      }
      case 11:
        return step("list", [](Calls& c, Path p, Path) { return c.list(p); });
      case 12:
        return step("mode", [=](Calls& c, Path p, Path) { return c.mode(p, number % 2 == 0); });
      default:
        return step("read", [](Calls& c, Path p, Path) { return c.read(p); });
    }
  }

 private:
  unsigned below(unsigned limit) { return random_() % limit; }

  // At most one "..", after a name: that climbs no higher than the tree's own empty parent.
  std::string path() {
    std::string text = names.at(below(names.size()));
    for (unsigned more = below(3); more > 0; --more) {
      const unsigned kind = below(20);
      if (kind == 0 && text.find("..") == std::string::npos) {
        text += "/..";
      } else if (kind == 1) {
        text += "/.";
      } else {
        text += std::string(kind == 2 ? "//" : "/") + names.at(below(names.size()));
      }
    }
    return below(12) == 0 ? text + "/" : text;
  }

  std::mt19937 random_;
};

std::string describe(Calls& calls, Path root, Path path) {
  const std::string mode = calls.mode(root + path, false);
  std::string text = path + " " + mode + " ";
  if (!mode.starts_with('4')) {
    return text + calls.read(root + path) + "\n";
  }
  text += calls.list(root + path) + "\n";
  for (const char* name : names) {
    text += describe(calls, root, path + "/" + name);
  }
  return text;
}

void compare(unsigned seed) {
  const TempFolder direct;
  const TempFolder twin;
  for (const TempFolder* folder : {&direct, &twin}) {
    Calls().mkdir(*folder / "tree");
    plant(*folder / "tree");
  }
  const auto before = fingerprint(twin.path());
  Sandbox sandbox;
  // Reads through a real link see changes only if its name is in the filter: see overlay.hpp.
  TouchedNames(sandbox.touched).add("l");
  Calls real;
  Calls seen(&sandbox.overlay);

  Steps steps(seed);
  std::string history = "seed " + std::to_string(seed);
  for (int count = 0; count < 150; ++count) {
    const Step step = steps.next();
    const std::string expected = step.run(real, direct / "tree");
    history += "\n" + step.text + " -> " + expected;
    ASSERT_EQ(step.run(seen, twin / "tree"), expected) << history;
  }
  ASSERT_EQ(describe(seen, twin / "tree", ""), describe(real, direct / "tree", "")) << history;
  ASSERT_EQ(fingerprint(twin.path()), before) << history;
}

void compare_seeds_from(unsigned first) {
  const char* wanted = std::getenv("HALFDONE_OVERLAY_SEEDS");
  const unsigned count = wanted != nullptr ? std::stoul(wanted) : 100;
  for (unsigned seed = first; seed < first + count && !testing::Test::HasFailure(); ++seed) {
    compare(seed);
  }
}

TEST(OverlayDifferential, AgreesWithTheKernel) { compare_seeds_from(0); }

TEST(OverlayDifferential, AgreesWithTheKernelOnPermissions) {
  const Unprivileged user;
  compare_seeds_from(1'000'000);
}

}  // namespace
}  // namespace halfdone::world
