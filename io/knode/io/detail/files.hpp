#pragma once

#include <knode/core/error.hpp>

#include <cerrno>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace knode::io::detail {

/// Opens a file for reading, or throws an InputError with the system's reason.
inline std::ifstream open_for_reading(const std::filesystem::path& file) {
  std::error_code ignored;
  if (std::filesystem::is_directory(file, ignored))
    throw InputError(file.string() + ": it is a folder");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(file.string() + ": " + std::generic_category().message(errno));
  return stream;
}

}  // namespace knode::io::detail
