#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>

namespace knode::io::detail {

namespace fs = std::filesystem;
using knode::detail::require;

namespace {

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

}  // namespace

std::ifstream open_for_reading(const fs::path& file) {
  std::error_code ignored;
  require(!fs::is_directory(file, ignored), file.string(), ": it is a folder");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(file.string() + ": " + std::generic_category().message(errno));
  return stream;
}

// A pipe does not know its size.
std::string read_start(const fs::path& file, std::size_t count) {
  std::ifstream stream = open_for_reading(file);
  std::string bytes;
  std::error_code unknown;
  if (const auto size = fs::file_size(file, unknown); !unknown)
    bytes.reserve(std::min<std::size_t>(size, count));
  std::array<char, 1 << 16> block{};
  while (bytes.size() < count && stream) {
    stream.read(block.data(), std::min(block.size(), count - bytes.size()));
    bytes.append(block.data(), stream.gcount());
  }
  require(!stream.bad(), file.string(), ": it cannot be read to its end");
  return bytes;
}

std::optional<std::string> to_utf8(std::string bytes, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string result;
  std::array<char, 1 << 16> block{};
  char* from = bytes.data();
  std::size_t unread = bytes.size();
  do {
    char* to = block.data();
    std::size_t room = block.size();
    iconv(converter, &from, &unread, &to, &room);
    result.append(block.data(), to);
  } while (unread > 0 && errno == E2BIG);
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  return result;
}

std::optional<std::string> decode_text(std::string bytes) {
  std::optional<std::string> text;
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    text = to_utf8(std::move(bytes), "UTF-16");
  } else if (std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; })) {
    text = std::move(bytes);
  } else if (text = to_utf8(bytes, "UTF-8"); !text) {
    text = to_utf8(std::move(bytes), "WINDOWS-1252");
  }
  if (!text || text->find('\0') != std::string::npos) return std::nullopt;
  if (text->starts_with("\xEF\xBB\xBF")) text->erase(0, 3);
  if (text->ends_with('\x1A')) text->pop_back();  // DOS's end of a file
  if (text->find('\n') == std::string::npos) std::ranges::replace(*text, '\r', '\n');
  return text;
}

std::string read_text(const fs::path& file, std::size_t limit, std::string_view kind,
                      std::string_view advice) {
  std::error_code unknown;
  const auto size = fs::file_size(file, unknown);
  const bool is_too_long = !unknown && size > limit;
  std::string bytes = read_start(file, is_too_long ? 4 : limit + 1);
  require(!bytes.starts_with("\x89HDF"), file.string(), ": it is an HDF5 file, not ", kind);
  require(!is_too_long && bytes.size() <= limit, file.string(), ": ", kind, " can take at most ",
          knode::detail::format_bytes(static_cast<double>(limit)), "; ", advice);
  std::optional<std::string> text = decode_text(std::move(bytes));
  if (!text) throw InputError(file.string() + ": it is not text; save it as UTF-8");
  return std::move(*text);
}

bool is_named_csv(const fs::path& file) {
  return std::ranges::count(std::array{".csv", ".CSV", ".tsv", ".TSV"}, file.extension()) > 0;
}

fs::path path_from(const fs::path& folder, std::string path) {
  if (!is_there(folder / path)) std::ranges::replace(path, '\\', '/');
  return folder / path;
}

// Either side may hold a colon, so the file is the longest start that exists.
DataSource::DataSource(const std::string& word, const char* usual, const fs::path& folder) {
  std::size_t colon = word.size();
  while (colon != std::string::npos && !is_there(path_from(folder, word.substr(0, colon))))
    colon = colon > 0 ? word.rfind(':', colon - 1) : std::string::npos;
  if (colon == std::string::npos) colon = word.rfind(":/");
  if (colon == std::string::npos) colon = word.rfind(':');
  file = path_from(folder, word.substr(0, colon));
  path = colon < word.size() ? (fs::path("/") / word.substr(colon + 1)).string() : usual;
}

}  // namespace knode::io::detail
