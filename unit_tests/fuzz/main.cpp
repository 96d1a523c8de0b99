// libFuzzer's entry. KNODE_PARSER names the parser, and KNODE_SCRATCH a folder for its input.

#include "targets.hpp"

#include <unistd.h>

#include <cstdint>
#include <cstdlib>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const char *parser = std::getenv("KNODE_PARSER"), *folder = std::getenv("KNODE_SCRATCH");
  if (!parser || !folder) std::abort();
  knode::test::feed_parser(parser, std::string(data, data + size),
                           std::filesystem::path(folder) / std::to_string(getpid()));
  return 0;
}
