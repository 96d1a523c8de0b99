#include <knode/io/detail/reached_files.hpp>

#include <algorithm>
#include <map>
#include <mutex>
#include <set>
#include <utility>

namespace knode::io::detail {
namespace {

namespace fs = std::filesystem;

// A file that has been written again counts as a different input.
using Version = std::pair<fs::path, fs::file_time_type>;

Version version_of(const fs::path& file) {
  std::error_code ignored;
  return {fs::canonical(file, ignored), fs::last_write_time(file, ignored)};
}

thread_local const InputScope* current = nullptr;
std::mutex guard;
std::map<Version, std::set<fs::path>> reached;

}  // namespace

InputScope::InputScope(const fs::path& input)
    : input_(input), outer_(std::exchange(current, this)) {}

InputScope::~InputScope() { current = outer_; }

void InputScope::record(const fs::path& file) {
  std::error_code ignored;
  if (!current || fs::equivalent(file, current->input_, ignored)) return;
  const std::scoped_lock lock(guard);
  reached[version_of(current->input_)].insert(fs::canonical(file, ignored));
}

bool has_reached(const fs::path& input, const fs::path& file) {
  const std::scoped_lock lock(guard);
  const auto found = reached.find(version_of(input));
  return found != reached.end() && std::ranges::any_of(found->second, [&](const fs::path& part) {
           std::error_code ignored;
           return fs::equivalent(part, file, ignored);
         });
}

}  // namespace knode::io::detail
