#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/text_file.hpp>

#include <iconv.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cerrno>
#include <cstdint>

namespace knode::io::detail {
namespace {

using knode::detail::require;
using knode::detail::text;

// An error for which another encoding may be the remedy.
class NotText : public InputError {
 public:
  using InputError::InputError;
};

// Converts the bytes to UTF-8, up to the first byte that is invalid in the encoding.
struct Conversion {
  std::string utf8;
  bool is_whole = false;

  Conversion(std::string& bytes, const std::string& encoding) {
    iconv_t converter = iconv_open("UTF-8", encoding.c_str());
    require(reinterpret_cast<std::intptr_t>(converter) != -1, "the encoding '", encoding,
            "' is unknown; 'iconv -l' lists the names, such as WINDOWS-1251");
    std::array<char, 1 << 16> block{};
    char* from = bytes.data();
    std::size_t unread = bytes.size();
    for (bool has_more = true; has_more;) {
      char* to = block.data();
      std::size_t room = block.size();
      iconv(converter, &from, &unread, &to, &room);
      has_more = unread > 0 && errno == E2BIG;
      if (unread == 0) has_more = iconv(converter, nullptr, nullptr, &to, &room) == SIZE_MAX;
      utf8.append(block.data(), to);
    }
    iconv_close(converter);
    is_whole = unread == 0;
  }

  std::size_t last_line() const { return std::ranges::count(utf8, '\n') + 1; }
};

// CRs before an LF are a part of that line's ending. Any other CR ends a line, and becomes an LF.
void end_lines_with_lf(std::string& content) {
  for (std::size_t at = 0; (at = content.find('\r', at)) != std::string::npos;) {
    const std::size_t end = std::min(content.find_first_not_of('\r', at), content.size());
    if (content[end] != '\n') std::fill(&content[at], &content[end], '\n');
    at = end;
  }
}

}  // namespace

DecodedText decode_text(std::string bytes, const std::optional<std::string>& encoding) {
  DecodedText decoded;
  std::string& content = decoded.content;
  if (!encoding && std::ranges::all_of(bytes, [](unsigned char c) { return c < 0x80; })) {
    content = std::move(bytes);
  } else {
    const bool is_wide = bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
    const std::string first_choice = encoding.value_or(is_wide ? "UTF-16" : "UTF-8");
    Conversion conversion(bytes, first_choice);
    const std::size_t line = conversion.is_whole ? 0 : conversion.last_line();
    if (!conversion.is_whole && !encoding && !is_wide) {
      decoded.first_non_utf8_line = line;
      conversion = Conversion(bytes, assumed_encoding);
    }
    if (!conversion.is_whole)
      throw NotText(text("it is not text in ", first_choice, ", from line ", line, " on"));
    content = std::move(conversion.utf8);
  }
  if (content.find('\0') != std::string::npos) throw NotText("it is not text");
  if (content.starts_with("\xEF\xBB\xBF")) content.erase(0, 3);
  if (content.ends_with('\x1A')) content.pop_back();  // DOS's end of a file
  end_lines_with_lf(content);
  return decoded;
}

std::string read_text(const std::filesystem::path& file, const TextKind& kind,
                      const std::optional<std::string>& encoding,
                      std::vector<std::string>& warnings) {
  std::error_code unknown;
  const auto size = std::filesystem::file_size(file, unknown);
  const bool is_too_long = !unknown && size > kind.limit;
  const std::string foreign = foreign_format(file);
  std::string bytes = read_start(file, is_too_long || !foreign.empty() ? 4 : kind.limit + 1);
  try {
    require(foreign.empty(), foreign);
    require(!bytes.starts_with("\x89HDF"), "it is an HDF5 file, not ", kind.name);
    require(!is_too_long && bytes.size() <= kind.limit, kind.name, " can take at most ",
            knode::detail::format_bytes(static_cast<double>(kind.limit)), "; ", kind.advice);
    DecodedText decoded = decode_text(std::move(bytes), encoding);
    if (decoded.first_non_utf8_line > 0) {
      warnings.push_back(text(file.string(), ":", decoded.first_non_utf8_line,
                              ": this line is not UTF-8, so the whole file was read as ",
                              assumed_encoding, "; if its letters look wrong, ", kind.remedy));
    }
    return std::move(decoded.content);
  } catch (const NotText& error) {
    throw InputError(text(file.string(), ": ", error.what(), "; ", kind.remedy));
  } catch (const InputError& error) {
    throw InputError(text(file.string(), ": ", error.what()));
  }
}

}  // namespace knode::io::detail
