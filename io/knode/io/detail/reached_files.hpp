#pragma once

// An HDF5 file can lead to others, by external links, virtual datasets and external storage. These
// are remembered as reads come upon them, so that no output takes their place.

#include <filesystem>

namespace knode::io::detail {

/// While it lives, the files that this thread notes count as parts of `input`.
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

/// Whether a read of `input`, as that is now, has led to the file.
bool has_reached(const std::filesystem::path& input, const std::filesystem::path& file);

}  // namespace knode::io::detail
