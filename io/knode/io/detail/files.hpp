#pragma once

#include <filesystem>
#include <fstream>
#include <optional>
#include <string>

namespace knode::io::detail {

/// Opens a file for reading, or throws an InputError with the system's reason.
std::ifstream open_for_reading(const std::filesystem::path& file);

/// At most so many of a file's first bytes.
std::string read_start(const std::filesystem::path& file, std::size_t count);

/// Empty if the bytes are not in that encoding.
std::optional<std::string> to_utf8(std::string bytes, const char* encoding);

/// Bytes in UTF-8, UTF-16 or Windows-1252, as UTF-8 without a byte-order mark. Lines end in LF or
/// CRLF. Empty if they are no text.
std::optional<std::string> decode_text(std::string bytes);

/// A whole file, likewise. One past the limit is refused as "`kind` can take at most ...", with the
/// advice.
std::string read_text(const std::filesystem::path& file, std::size_t limit, std::string_view kind,
                      std::string_view advice);

bool is_named_csv(const std::filesystem::path& file);

/// A path relative to the folder. It may have Windows's backslashes.
std::filesystem::path path_from(const std::filesystem::path& folder, std::string path);

/// FILE:/PATH or FILE:PATH, or else a FILE with the usual path.
struct DataSource {
  std::string file, path;

  explicit DataSource(const std::string& word, const char* usual = "/",
                      const std::filesystem::path& folder = {});
  std::string name() const { return file + ":" + path; }
};

}  // namespace knode::io::detail
