#include "support/support.hpp"

#include <knode/fusion/detail/disk_cache.hpp>

#include <atomic>
#include <fstream>
#include <thread>

namespace knode::test {

namespace fs = std::filesystem;
using detail::fusion::DiskCache;

TEST_CASE("the cache of kernels returns what was stored under exactly that key", "[fusion]") {
  const Folder folder;
  const DiskCache cache(folder / "new/kernels");
  const std::string code("a\0b\xff", 4);
  CHECK_FALSE(cache.find("key"));
  cache.store("key", code);
  CHECK(cache.find("key") == code);
  CHECK_FALSE(cache.find("ke"));
  CHECK(DiskCache(folder / "new/kernels").find("key") == code);
}

TEST_CASE("a damaged or foreign file in the cache is ignored, and then replaced", "[fusion]") {
  const Folder folder;
  const DiskCache cache(folder / "");
  cache.store("key", "machine code");
  const std::string name = folder.list().at(0), whole = read_file(folder / name);
  for (std::size_t i = 0; i < whole.size(); ++i) {
    CAPTURE(i);
    std::string changed = whole;
    changed[i] ^= 1;
    for (const std::string& content : {changed, whole.substr(0, i)}) {
      folder.write(name, content);
      CHECK_FALSE(cache.find("key"));
    }
  }
  cache.store("key", "machine code");
  CHECK(cache.find("key") == "machine code");
  fs::permissions(folder / name, fs::perms::others_write, fs::perm_options::add);
  CHECK_FALSE(cache.find("key"));
}

TEST_CASE("a cache that cannot be written keeps nothing and does no harm", "[fusion]") {
  const Folder folder;
  for (const std::string& path : {folder.write("file", "text") + "/kernels", std::string()}) {
    const DiskCache cache(path);
    cache.store("key", "code");
    CHECK_FALSE(cache.find("key"));
  }
  CHECK(folder.list() == std::vector<std::string>{"file"});
}

TEST_CASE("a full cache drops the kernels that were used longest ago", "[fusion]") {
  const Folder folder;
  folder.write("notes.txt", std::string(5000, 'x'));
  const DiskCache cache(folder / "", 2500);
  const std::string code(1000, 'c');
  cache.store("first", code);
  cache.store("second", code);
  for (const std::string& name : folder.list())
    fs::last_write_time(folder / name, fs::file_time_type::clock::now() - std::chrono::hours(1));
  REQUIRE(cache.find("first"));
  cache.store("third", code);
  CHECK(cache.find("first"));
  CHECK_FALSE(cache.find("second"));
  CHECK(cache.find("third"));
  CHECK(fs::exists(folder / "notes.txt"));
}

TEST_CASE("many writers of one kernel never show a reader a part of it", "[fusion]") {
  const Folder folder;
  const std::string code(100000, 'c');
  std::atomic<int> misses = 0;
  std::vector<std::thread> threads(8);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      const DiskCache cache(folder / "kernels");
      for (int round = 0; round < 20; ++round) {
        cache.store("key", code);
        if (cache.find("key") != code) ++misses;
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  CHECK(misses == 0);
  CHECK(std::distance(fs::directory_iterator(folder / "kernels"), {}) == 1);
}

}  // namespace knode::test
