#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/json.hpp>
#include <knode/io/detail/json_text.hpp>
#include <knode/io/detail/text_file.hpp>

#include <zlib.h>

#include <algorithm>
#include <memory>

namespace knode::io::detail {

using knode::detail::require;

void check_json_size(std::size_t bytes, const std::string& name) {
  require(bytes <= JsonLimits::bytes, name, ": a workspace or a patch can take at most ",
          knode::detail::format_bytes(JsonLimits::bytes), " when it is unpacked");
}

// zlib passes a file that is not gzipped through as it is.
std::string read_json_text(const std::filesystem::path& file) {
  constexpr unsigned piece = 1 << 16;
  const std::string name = file.string();
  std::error_code unknown;
  if (const auto size = std::filesystem::file_size(file, unknown); !unknown)
    check_json_size(size, name);
  if (!std::filesystem::is_fifo(file, unknown)) open_for_reading(file);
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> stream(gzopen(name.c_str(), "rb"), gzclose);
  require(stream != nullptr, name, ": it cannot be opened");
  gzbuffer(stream.get(), piece / 2);
  std::string bytes;
  for (int count = 1; count > 0;) {
    const std::size_t size = bytes.size();
    check_json_size(size, name);
    bytes.resize(size + piece);
    count = gzread(stream.get(), &bytes[size], piece);
    bytes.resize(size + std::max(count, 0));
  }
  int status = Z_OK;
  gzerror(stream.get(), &status);
  require(status == Z_OK, name,
          status == Z_BUF_ERROR ? ": the gzipped file is cut short"
                                : ": it cannot be read or unpacked");
  // JSON has no legacy encodings: it is UTF-8, or what a byte-order mark announces.
  if (!bytes.starts_with("\xFF\xFE") && !bytes.starts_with("\xFE\xFF")) return bytes;
  try {
    return decode_text(std::move(bytes)).content;
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

// Both formats have the key 'version', but only a workspace's has three parts.
bool starts_as_job(const std::filesystem::path& file) {
  std::string start = read_start(file, 4096);
  std::erase_if(start, [](unsigned char c) {
    return c <= ' ' || c > '~' || c == '"' || c == '\'' || c == '{';
  });
  if (start.starts_with("version:")) return std::ranges::count(start.substr(0, 13), '.') < 2;
  return std::ranges::any_of(std::array{"#", "%", "---", "inputs:", "parameters:", "correlations:",
                                        "nodes:", "outputs:", "minimize:", "derived:", "poi:"},
                             [&](const char* word) { return start.starts_with(word); });
}

}  // namespace knode::io::detail
