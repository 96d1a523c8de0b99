#pragma once

#include <filesystem>
#include <fstream>
#include <string>

namespace knode::io::detail {

/// Opens a file for reading, or throws an InputError with the system's reason.
std::ifstream open_for_reading(const std::filesystem::path& file);

/// Returns the first `count` bytes of a file, or all of a shorter file.
std::string read_start(const std::filesystem::path& file, std::size_t count);

/// If the file is in a common format that knode does not read, returns a message that names the
/// format and the remedy. Otherwise returns an empty string.
std::string foreign_format(const std::filesystem::path& file);

/// Follows all symbolic links, and returns the absolute path of their target, which need not exist.
std::filesystem::path final_target(const std::filesystem::path& path, std::error_code& error);

/// Returns true if the file's name ends in .csv or .tsv.
bool is_named_csv(const std::filesystem::path& file);

/// Resolves a path relative to the folder. The path may have backslashes, as on Windows.
std::filesystem::path path_from(const std::filesystem::path& folder, std::string path);

/// A file and a path within it, parsed from FILE:/PATH or FILE:PATH. A FILE alone gets the default
/// path.
struct DataSource {
  std::string file, path;

  explicit DataSource(const std::string& word, const char* default_path = "/",
                      const std::filesystem::path& folder = {});
  std::string name() const { return file + ":" + path; }
};

}  // namespace knode::io::detail
