#pragma once

// The one way in which jobs, tables, maps and corpora become text.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace knode::io::detail {

struct DecodedText {
  /// In UTF-8 without a byte-order mark. Its lines end in LF, perhaps behind a CR.
  std::string content;
  /// If Windows-1252 was assumed, the first line that is not UTF-8; otherwise 0.
  std::size_t foreign_line = 0;
};

/// `encoding` is a name that iconv knows. Without one, the bytes are UTF-16 if they start with its
/// byte-order mark, and otherwise UTF-8 or, failing that, Windows-1252. Throws an InputError if
/// they are no text.
DecodedText decode_text(std::string bytes, const std::optional<std::string>& encoding = {});

inline constexpr const char* assumed_encoding = "Windows-1252";

/// What a reader warns of, before it knows the file's name.
struct LineWarning {
  std::int64_t line;
  std::string message;

  std::string in(const std::filesystem::path& file) const {
    return file.string() + ":" + std::to_string(line) + ": " + message;
  }
};

/// What a file is read as.
struct TextKind {
  const char* name;    ///< such as "a table"
  std::size_t limit;   ///< in bytes
  const char* advice;  ///< for a file past the limit
  /// For a file that is not UTF-8.
  const char* remedy = "save it as UTF-8, or name its encoding with --encoding";
};

/// A whole file, decoded. If Windows-1252 is assumed, `warnings` gets a line that says so.
std::string read_text(const std::filesystem::path& file, const TextKind& kind,
                      const std::optional<std::string>& encoding,
                      std::vector<std::string>& warnings);

}  // namespace knode::io::detail
