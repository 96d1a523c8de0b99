// A file holds its key, the code, and a checksum of both in 16 hexadecimal digits. It is written
// under another name and then renamed, so no reader ever sees a part of one.

#include <knode/fusion/detail/disk_cache.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <vector>

namespace knode::detail::fusion {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view prefix = "knode-kernel-";
constexpr std::size_t digest_size = 16;

// The standard library's hash differs between libraries. That is harmless, since such a file only
// counts as damaged.
std::string digest(std::string_view bytes) {
  return fmt::format("{:016x}", std::hash<std::string_view>()(bytes));
}

bool is_trusted(const struct stat& status) {
  return S_ISREG(status.st_mode) && (status.st_uid == geteuid() || status.st_uid == 0) &&
         (status.st_mode & (S_IWGRP | S_IWOTH)) == 0;
}

}  // namespace

fs::path DiskCache::usual_folder() {
  if (const char* own = std::getenv("KNODE_CACHE_DIR")) return own;
  if (const char* base = std::getenv("XDG_CACHE_HOME"); base && *base == '/')
    return fs::path(base) / "knode/kernels";
  const char* home = std::getenv("HOME");
  return home && *home != '\0' ? fs::path(home) / ".cache/knode/kernels" : fs::path();
}

fs::path DiskCache::file_of(const std::string& key) const {
  return folder_ / (std::string(prefix) + digest(key));
}

std::optional<std::string> DiskCache::find(const std::string& key) const {
  if (folder_.empty()) return std::nullopt;
  const int file = open(file_of(key).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
  if (file < 0) return std::nullopt;
  std::string bytes;
  struct stat status {};
  if (fstat(file, &status) == 0 && is_trusted(status) &&
      static_cast<std::uintmax_t>(status.st_size) <= most_bytes_) {
    bytes.resize(status.st_size);
    if (read(file, bytes.data(), bytes.size()) != status.st_size) bytes.clear();
    futimens(file, nullptr);  // This marks the file as recently used.
  }
  close(file);
  if (bytes.size() <= key.size() + digest_size || !bytes.starts_with(key)) return std::nullopt;
  const std::string_view content = std::string_view(bytes).substr(0, bytes.size() - digest_size);
  if (!bytes.ends_with(digest(content))) return std::nullopt;
  return std::string(content.substr(key.size()));
}

void DiskCache::store(const std::string& key, const std::string& code) const {
  std::string bytes = key + code;
  bytes += digest(bytes);
  // A write beyond `ulimit -f` would end the process.
  rlimit limit{};
  if (folder_.empty() || (getrlimit(RLIMIT_FSIZE, &limit) == 0 && bytes.size() > limit.rlim_cur))
    return;
  std::error_code ignored;
  fs::create_directories(folder_, ignored);
  std::string partial = file_of(key).string() + ".XXXXXX";
  const int file = mkostemp(partial.data(), O_CLOEXEC);
  if (file < 0) return;
  const bool is_whole = write(file, bytes.data(), bytes.size()) == std::ssize(bytes);
  if (close(file) != 0 || !is_whole || rename(partial.c_str(), file_of(key).c_str()) != 0)
    unlink(partial.c_str());
  trim();
}

void DiskCache::trim() const {
  struct File {
    fs::file_time_type used;
    std::uintmax_t bytes;
    fs::path path;
  };
  std::vector<File> files;
  std::error_code error, gone;
  for (fs::directory_iterator it(folder_, error); !error && it != fs::directory_iterator();
       it.increment(error)) {
    if (!it->path().filename().string().starts_with(prefix)) continue;
    const File file{it->last_write_time(gone), it->file_size(gone), it->path()};
    if (!gone) files.push_back(file);
  }
  std::ranges::sort(files, std::greater(), &File::used);
  for (std::uintmax_t total = 0; const File& file : files) {
    total += file.bytes;
    if (total > most_bytes_) fs::remove(file.path, gone);
  }
}

}  // namespace knode::detail::fusion
