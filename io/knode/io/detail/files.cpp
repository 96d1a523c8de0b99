#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>

#include <algorithm>
#include <array>
#include <cerrno>

namespace knode::io::detail {

namespace fs = std::filesystem;
using knode::detail::require;

namespace {

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

}  // namespace

std::ifstream open_for_reading(const fs::path& file) {
  std::error_code ignored;
  require(!fs::is_directory(file, ignored), file.string(), ": it is a folder");
  std::ifstream stream(file, std::ios::binary);
  if (!stream) throw InputError(file.string() + ": " + std::generic_category().message(errno));
  return stream;
}

// The file is read in blocks, because the size of a pipe is not known in advance.
std::string read_start(const fs::path& file, std::size_t count) {
  std::ifstream stream = open_for_reading(file);
  std::string bytes;
  std::error_code unknown;
  if (const auto size = fs::file_size(file, unknown); !unknown)
    bytes.reserve(std::min<std::size_t>(size, count));
  std::array<char, 1 << 16> block{};
  while (bytes.size() < count && stream) {
    stream.read(block.data(), std::min(block.size(), count - bytes.size()));
    bytes.append(block.data(), stream.gcount());
  }
  require(!stream.bad(), file.string(), ": it cannot be read to its end");
  return bytes;
}

std::string foreign_format(const fs::path& file) {
  using namespace std::string_view_literals;
  constexpr std::pair<std::string_view, const char*> formats[] = {
      {"root\0"sv,
       "a ROOT file, which knode does not read; convert it with 'python -m knode convert "
       "FILE.root:TREE' (see docs/files.md)"},
      {"\x93NUMPY", "a NumPy file; load it with NumPy, and save it with h5py"},
      {"PAR1\x15", "a Parquet file; load it with pandas, and save it with to_hdf"},
      {"\x1F\x8B", "compressed with gzip; unpack it first"},
      {"PK\3\4", "a zip archive, as a spreadsheet or NumPy's .npz is; save it as CSV or HDF5"}};
  std::error_code ignored;
  const std::string start = fs::is_regular_file(file, ignored) ? read_start(file, 8) : "";
  for (const auto& [signature, description] : formats) {
    if (start.starts_with(signature)) return knode::detail::text("it is ", description);
  }
  return "";
}

fs::path final_target(const fs::path& path, std::error_code& error) {
  // weakly_canonical follows every link but one whose target does not exist.
  constexpr int most_links = 40;
  fs::path target = fs::weakly_canonical(fs::absolute(path, error), error);
  std::error_code absent;
  for (int links = 0; !error && fs::is_symlink(target, absent); ++links) {
    target = fs::weakly_canonical(target.parent_path() / fs::read_symlink(target, error), error);
    if (links == most_links) error = make_error_code(std::errc::too_many_symbolic_link_levels);
  }
  return target;
}

bool is_named_csv(const fs::path& file) {
  return std::ranges::count(std::array{".csv", ".CSV", ".tsv", ".TSV"}, file.extension()) > 0;
}

fs::path path_from(const fs::path& folder, std::string path) {
  if (!is_there(folder / path)) std::ranges::replace(path, '\\', '/');
  return folder / path;
}

// Both the file's name and the path may contain colons, so the file is the longest prefix of the
// word that exists.
DataSource::DataSource(const std::string& word, const char* default_path, const fs::path& folder) {
  std::size_t colon = word.size();
  while (colon != std::string::npos && !is_there(path_from(folder, word.substr(0, colon))))
    colon = colon > 0 ? word.rfind(':', colon - 1) : std::string::npos;
  if (colon == std::string::npos) colon = word.rfind(":/");
  if (colon == std::string::npos) colon = word.rfind(':');
  file = path_from(folder, word.substr(0, colon));
  path = colon < word.size() ? (fs::path("/") / word.substr(colon + 1)).string() : default_path;
}

}  // namespace knode::io::detail
