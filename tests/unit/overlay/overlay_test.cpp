#include <dirent.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cstdio>
#include <vector>

#include "tests/unit/overlay/sandbox.hpp"

namespace halfdone::world {
namespace {

using probe::Intent;

TEST_F(OverlayTest, LocatesAnUntouchedNameWithNoSystemCall) {
  seen.write(tree / "folder/new", O_CREAT, "new");
  const std::string path = tree / "folder/../folder/inner";
  const auto locate_with_calls_forbidden = [&] {
    overlay.locate(path, Intent::read, false);  // so that the allocator has memory at hand
    prctl(PR_SET_SECCOMP, SECCOMP_MODE_STRICT);
    syscall(SYS_exit, overlay.locate(path, Intent::read, false).path == path ? 0 : 1);
  };
  EXPECT_EXIT(locate_with_calls_forbidden(), testing::ExitedWithCode(0), "");
}

TEST_F(OverlayTest, CopiesContentModeAndTimes) {
  const std::array<timespec, 2> times{{{1000, 1}, {2000, 2}}};
  real.chmod(tree / "file", 0640);
  utimensat(AT_FDCWD, (tree / "file").c_str(), times.data(), 0);

  const std::string copy = overlay.locate(tree / "file", Intent::modify, true).path;
  EXPECT_EQ(copy, scratch / "fs" + tree / "file");
  struct stat status{};
  stat(copy.c_str(), &status);
  EXPECT_EQ(status.st_mode, S_IFREG | 0640);
  EXPECT_EQ(status.st_mtim.tv_sec, 2000);
  EXPECT_EQ(status.st_mtim.tv_nsec, 2);
  EXPECT_EQ(real.read(copy), "old");
}

TEST_F(OverlayTest, GivesTheRealFolderUntilItIsModified) {
  seen.write(tree / "folder/folder", O_CREAT, "");
  EXPECT_EQ(overlay.locate(tree / "folder", Intent::read, true).path, tree / "folder");
  seen.chmod(tree / "folder", 0711);
  EXPECT_EQ(seen.mode(tree / "folder", true), "40711");
  EXPECT_EQ(seen.list(tree / "folder"), "../ ./ folder inner");
}

TEST_F(OverlayTest, RecreatesAFolderEmpty) {
  EXPECT_EQ(seen.rename(tree / "folder", tree / "moved"), "ok");
  EXPECT_EQ(seen.mkdir(tree / "folder"), "ok");
  EXPECT_EQ(seen.list(tree / "folder"), "../ ./");
  EXPECT_EQ(seen.read(tree / "folder/inner"), "ENOENT");
  EXPECT_EQ(seen.read(tree / "moved/inner"), "inner");
}

TEST_F(OverlayTest, ListsAlignedRecordsThatPointAtTheNext) {
  EXPECT_EQ(overlay.list(tree / "folder"), std::nullopt);
  seen.write(tree / "folder/second-new", O_CREAT, "");
  seen.write(tree / "folder/first", O_CREAT, "");

  const std::string records = overlay.list(tree / "folder").value();
  std::vector<std::string> names;
  for (std::size_t offset = 0; offset < records.size();) {
    const auto* record = reinterpret_cast<const dirent64*>(&records[offset]);
    names.emplace_back(record->d_name);
    offset += record->d_reclen;
    EXPECT_EQ(record->d_off, offset);
    EXPECT_EQ(offset % 8, 0);
  }
  EXPECT_EQ(names, (std::vector<std::string>{".", "..", "inner", "first", "second-new"}));
}

TEST_F(OverlayTest, ReadsBackWhatWasWrittenThroughARealLink) {
  real.symlink("file", tree / "alias");
  seen.write(tree / "alias", O_APPEND, "+new");
  EXPECT_EQ(seen.read(tree / "alias"), "old+new");
  EXPECT_EQ(seen.read_link(tree / "alias"), "file");
  EXPECT_EQ(real.read(tree / "file"), "old");
}

TEST_F(OverlayTest, ReadsThroughARealLinkWhatWasWrittenToItsTarget) {
  real.symlink("file", tree / "alias");
  seen.write(tree / "file", O_APPEND, "+new");
  EXPECT_EQ(seen.read(tree / "alias"), "old+new");
}

TEST_F(OverlayTest, LinksToTheCopy) {
  EXPECT_EQ(seen.link(tree / "file", tree / "other"), "ok");
  seen.write(tree / "other", O_APPEND, "+new");
  EXPECT_EQ(seen.read(tree / "file"), "old+new");
  EXPECT_EQ(real.read(tree / "file"), "old");
}

TEST_F(OverlayTest, PutsUnnamedFilesInScratch) {
  EXPECT_EQ(overlay.locate(tree / "folder", Intent::unnamed, true).path,
            scratch / "fs" + tree / "folder");
  EXPECT_EQ(overlay.locate(tree / "file", Intent::unnamed, true).error, -ENOTDIR);
}

TEST_F(OverlayTest, RefusesBadArguments) {
  EXPECT_EQ(seen.mkdir(""), "ENOENT");
  EXPECT_EQ(seen.mkdir(tree / std::string(256, 'x')), "ENAMETOOLONG");
  EXPECT_EQ(seen.rename(tree / "file", tree / "folder", RENAME_EXCHANGE), "EINVAL");
}

TEST_F(OverlayTest, SharesOneCopyAmongRacingProcesses) {
  constexpr int writers = 8;
  for (int count = 0; count < writers; ++count) {
    if (fork() == 0) {
      Overlay own(scratch.path(), touched);
      Calls(&own).write(tree / "folder/inner", O_APPEND, "+");
      _exit(0);
    }
  }
  while (wait(nullptr) > 0) {
  }
  EXPECT_EQ(seen.read(tree / "folder/inner"), "inner" + std::string(writers, '+'));
}

TEST_F(OverlayTest, GivesNoRightsOverAnotherUsersFiles) {
  if (geteuid() != 0) {
    GTEST_SKIP() << "only root can make files for two users";
  }
  real.chmod(tree.path(), 01777);
  real.chmod(tree / "file", 0644);
  real.chmod(tree / "folder", 0755);
  ASSERT_EQ(chown(scratch.path().c_str(), Unprivileged::nobody, -1), 0);

  const Unprivileged user;
  EXPECT_EQ(seen.write(tree / "file", O_APPEND, "x"), "EACCES");
  EXPECT_EQ(seen.write(tree / "folder/new", O_CREAT, "x"), "EACCES");
  EXPECT_EQ(seen.unlink(tree / "folder/inner"), "EACCES");
  EXPECT_EQ(seen.unlink(tree / "file"), "EPERM");
  EXPECT_EQ(seen.write(tree / "mine", O_CREAT, "x"), "ok");
  EXPECT_EQ(seen.unlink(tree / "mine"), "ok");
}

}  // namespace
}  // namespace halfdone::world
