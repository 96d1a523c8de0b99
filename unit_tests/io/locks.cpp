// A file system without locks, as some Lustre and NFS mounts are. This program's own flock stands
// in for the C library's, in HDF5 too.

#include "support/support.hpp"

#include <knode/io/input_file.hpp>

#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>

namespace {
bool has_locks = true;
}

// The name and the parameters are the C library's.
extern "C" int flock(int descriptor, int operation) noexcept {
  if (has_locks) return static_cast<int>(syscall(SYS_flock, descriptor, operation));
  errno = ENOLCK;
  return -1;
}

namespace knode::test {

TEST_CASE("without locks a file is written, and reading it names the remedy", "[io]") {
  if (std::getenv("HDF5_USE_FILE_LOCKING")) SKIP("HDF5_USE_FILE_LOCKING is set");
  const Folder folder;
  has_locks = false;
  CHECK_NOTHROW(folder.write_datasets("x.h5", {{"x", {1, 2}}}));
  CHECK_THROWS_WITH(io::read_dataset(folder / "x.h5", "/x"),
                    ContainsSubstring("set HDF5_USE_FILE_LOCKING=FALSE"));
  has_locks = true;
  check_close(io::read_dataset(folder / "x.h5", "/x"), {1, 2}, 0);
}

}  // namespace knode::test
