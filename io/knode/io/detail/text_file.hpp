#pragma once

// Reads and decodes text files. Jobs, tables, field maps and corpora all go through these
// functions.

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace knode::io::detail {

struct DecodedText {
  /// The text in UTF-8, without a byte-order mark. Its lines end in LF, which may follow a CR.
  std::string content;
  /// If Windows-1252 was assumed, the first line that is not UTF-8; otherwise 0.
  std::size_t first_non_utf8_line = 0;
};

/// Converts bytes to UTF-8. `encoding` is a name that iconv knows. Without a name, the bytes are
/// UTF-16 if they start with its byte-order mark, and otherwise UTF-8 or, failing that,
/// Windows-1252. Throws an InputError if the bytes are not text.
DecodedText decode_text(std::string bytes, const std::optional<std::string>& encoding = {});

inline constexpr const char* assumed_encoding = "Windows-1252";

/// A warning from a reader that knows the line, but not the file's name.
struct LineWarning {
  std::int64_t line;
  std::string message;

  std::string in(const std::filesystem::path& file) const {
    return file.string() + ":" + std::to_string(line) + ": " + message;
  }
};

/// Describes a kind of text file, for its size limit and its messages.
struct TextKind {
  const char* name;    ///< such as "a table"
  std::size_t limit;   ///< in bytes
  const char* advice;  ///< what to do about a file that exceeds the limit
  /// What to do about a file that is not UTF-8.
  const char* remedy = "save it as UTF-8, or name its encoding with --encoding";
};

/// Reads and decodes a whole file. If Windows-1252 is assumed, `warnings` gets a line that says so.
std::string read_text(const std::filesystem::path& file, const TextKind& kind,
                      const std::optional<std::string>& encoding,
                      std::vector<std::string>& warnings);

}  // namespace knode::io::detail
