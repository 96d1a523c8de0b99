#pragma once

#include <filesystem>
#include <fstream>
#include <string>

namespace knode::io::detail {

/// Opens a file for reading, or throws an InputError with the system's reason.
std::ifstream open_for_reading(const std::filesystem::path& file);

/// At most so many of a file's first bytes.
std::string read_start(const std::filesystem::path& file, std::size_t count);

/// For a common format that knode does not read, a message that names it and the remedy. Otherwise
/// nothing.
std::string foreign_format(const std::filesystem::path& file);

/// The absolute path that all symbolic links lead to, whether or not a file is there.
std::filesystem::path final_target(const std::filesystem::path& path, std::error_code& error);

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
