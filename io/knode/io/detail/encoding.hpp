#pragma once

#include <iconv.h>

#include <cstdint>
#include <optional>
#include <string>

namespace knode::io::detail {

/// Empty if the bytes are not in that encoding.
inline std::optional<std::string> to_utf8(std::string bytes, const char* encoding) {
  std::string result(3 * bytes.size(), '\0');
  char *from = bytes.data(), *to = result.data();
  std::size_t unread = bytes.size(), room = result.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) return std::nullopt;
  result.resize(result.size() - room);
  return result;
}

}  // namespace knode::io::detail
