#pragma once

// An HDF5 file can refer to other files by external links, virtual datasets and external storage.
// Reads record the files that they reach, so that no output replaces one of them.

#include <filesystem>

namespace knode::io::detail {

/// For the lifetime of this object, the files that this thread records count as parts of `input`.
class ReadingOf {
 public:
  explicit ReadingOf(const std::filesystem::path& input);
  ~ReadingOf();
  ReadingOf(const ReadingOf&) = delete;
  ReadingOf& operator=(const ReadingOf&) = delete;

  static void note(const std::filesystem::path& file);

 private:
  const std::filesystem::path& input_;
  const ReadingOf* outer_;
};

/// Returns true if a read of the current version of `input` has reached the file.
bool has_reached(const std::filesystem::path& input, const std::filesystem::path& file);

}  // namespace knode::io::detail
