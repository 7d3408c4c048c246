// Paths that are not plain files of the user's: /proc, /dev, FIFOs and the scratch folder itself.
#include "tests/unit/overlay/sandbox.hpp"

namespace halfdone::world {
namespace {

using probe::Intent;

class Descriptor {
 public:
  explicit Descriptor(int number) : number_(number) {}
  explicit Descriptor(const std::string& path) : number_(open(path.c_str(), O_RDONLY)) {}
  ~Descriptor() { close(number_); }
  Descriptor(const Descriptor&) = delete;
  Descriptor& operator=(const Descriptor&) = delete;

  [[nodiscard]] int number() const { return number_; }
  [[nodiscard]] std::string link(const std::string& folder = "/proc/self/fd/") const {
    return folder + std::to_string(number_);
  }

 private:
  int number_;
};

TEST_F(OverlayTest, LocatesKernelFilesAsTheyAre) {
  for (const char* path : {"/dev/null", "/proc/self/comm", "/dev/stderr"}) {
    EXPECT_EQ(overlay.locate(path, Intent::replace, true).path, path);
  }
  seen.symlink("/dev/null", tree / "sink");
  EXPECT_EQ(overlay.locate(tree / "sink", Intent::write, true).path, "/dev/null");
}

TEST_F(OverlayTest, NeverRemovesAKernelFile) {
  const Descriptor file(tree / "file");
  EXPECT_EQ(seen.unlink(file.link()), "EPERM");
  EXPECT_EQ(seen.rename(file.link(), tree / "moved"), "EXDEV");
}

TEST_F(OverlayTest, LayersSharedMemory) {
  const TempFolder shared("/dev/shm");
  real.write(shared / "segment", O_CREAT, "old");
  EXPECT_EQ(seen.write(shared / "segment", O_APPEND, "+new"), "ok");
  EXPECT_EQ(seen.read(shared / "segment"), "old+new");
  EXPECT_EQ(real.read(shared / "segment"), "old");
}

TEST_F(OverlayTest, OpensTheRealFifoButOnlyHidesIt) {
  ASSERT_EQ(mkfifo((tree / "fifo").c_str(), 0600), 0);
  EXPECT_EQ(overlay.locate(tree / "fifo", Intent::replace, true).path, tree / "fifo");
  EXPECT_EQ(seen.rename(tree / "fifo", tree / "moved"), "ok");
  EXPECT_EQ(seen.mode(tree / "fifo", false), "ENOENT");
  EXPECT_EQ(seen.mode(tree / "moved", false), "10600");
  EXPECT_EQ(real.mode(tree / "fifo", false), "10600");
}

TEST_F(OverlayTest, RedirectsWritesThroughADescriptor) {
  const auto before = fingerprint(tree.path());
  const Descriptor file(tree / "file");
  const Descriptor folder(tree / "folder");
  EXPECT_EQ(seen.write(file.link(), O_APPEND, "+proc"), "ok");
  EXPECT_EQ(seen.write(file.link("/dev/fd/"), O_APPEND, "+dev"), "ok");
  EXPECT_EQ(seen.write("/proc/self/root" + tree / "file", O_APPEND, "+root"), "ok");
  EXPECT_EQ(seen.read(tree / "file"), "old+proc+dev+root");
  EXPECT_EQ(seen.mkdir(folder.link() + "/new"), "ok");
  EXPECT_EQ(seen.unlink(folder.link() + "/inner"), "ok");
  EXPECT_EQ(seen.list(folder.link()), "../ ./ new/");
  EXPECT_EQ(fingerprint(tree.path()), before);
}

TEST_F(OverlayTest, LeavesNamelessFilesAndStandardStreamsAlone) {
  const Descriptor memory(memfd_create("test", 0));
  const Descriptor deleted(tree / "file");
  real.unlink(tree / "file");
  EXPECT_EQ(overlay.locate(memory.link(), Intent::modify, true).path, memory.link());
  EXPECT_EQ(overlay.locate(deleted.link(), Intent::modify, true).path, deleted.link());

  const Descriptor saved(dup(0));
  dup2(Descriptor(tree / "folder/inner").number(), 0);
  EXPECT_EQ(overlay.locate("/dev/fd/0", Intent::modify, true).path, "/dev/fd/0");
  dup2(saved.number(), 0);
}

TEST_F(OverlayTest, ProtectsADeletedFileThatHasAnotherName) {
  const Descriptor file(tree / "file");
  real.link(tree / "file", tree / "other");
  real.unlink(tree / "file");
  EXPECT_EQ(seen.write(file.link(), O_APPEND, "x"), "EACCES");
}

TEST_F(OverlayTest, LocatesScratchAsItIsButNotWhatItLinksTo) {
  const std::string copy = overlay.locate(tree / "file", Intent::modify, true).path;
  EXPECT_EQ(overlay.locate(copy, Intent::modify, true).path, copy);

  seen.symlink(tree / "folder/inner", tree / "alias");
  EXPECT_EQ(seen.write(scratch / "fs" + tree / "alias", O_APPEND, "+new"), "ok");
  EXPECT_EQ(real.read(tree / "folder/inner"), "inner");
}

TEST_F(OverlayTest, RefusesToMoveTheFolderThatHoldsScratch) {
  real.mkdir(tree / "folder/scratch");
  Overlay nested(tree / "folder/scratch", touched);
  EXPECT_EQ(nested.rename(tree / "folder", tree / "moved", 0), -EBUSY);
  EXPECT_EQ(nested.remove(tree / "folder/scratch", true), -EBUSY);
}

TEST_F(OverlayTest, StripsOnlyTheWholeScratchPrefix) {
  EXPECT_EQ(overlay.visible_path(scratch / "fs/a/b"), "/a/b");
  EXPECT_EQ(overlay.visible_path(scratch / "fs"), "/");
  EXPECT_EQ(overlay.visible_path(scratch / "fsx"), scratch / "fsx");
  EXPECT_EQ(overlay.visible_path("/a/b"), "/a/b");
}

}  // namespace
}  // namespace halfdone::world
