// inputs/PARSER holds the fuzzer's seeds, named good-*, and what once made a parser fail.

#include "support/support.hpp"
#include "targets.hpp"

namespace knode::test {

TEST_CASE("the parsers take their seeds, and survive those cut short and the fuzzer's finds",
          "[fuzz]") {
  const std::string parser = GENERATE("formula", "job", "table", "map", "workspace");
  const Folder folder;
  int seeds = 0;
  for (const auto& entry :
       std::filesystem::directory_iterator("unit_tests/fuzz/inputs/" + parser)) {
    INFO(entry.path());
    const std::string bytes = read_file(entry.path());
    const bool is_good = entry.path().filename().string().starts_with("good-");
    CHECK(feed_parser(parser, bytes, folder / "input") == is_good);
    seeds += is_good ? 1 : 0;
    for (std::size_t size = 0; size < bytes.size(); size += 1 + bytes.size() / 40)
      CHECK_NOTHROW(feed_parser(parser, bytes.substr(0, size), folder / "input"));
  }
  CHECK(seeds > 0);
}

}  // namespace knode::test
