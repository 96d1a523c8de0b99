#pragma once

#include <knode/graph/setting.hpp>

#include <filesystem>
#include <string>

namespace knode::io::detail {

struct JobLimits {
  static constexpr std::size_t bytes = 4 << 20;
  static constexpr int nesting = 32;
  static constexpr std::size_t expanded_bytes = 256 << 20;  ///< in memory, with aliases written out
  static constexpr int forward_references = 500;
  static constexpr Index parameters = 1 << 20;  ///< unless their values are written out
};

/// Returns the text of a job file in UTF-8. `warnings` gets a line if the file's encoding had to be
/// assumed.
std::string read_job_text(const std::filesystem::path& file, std::vector<std::string>& warnings);

/// Parses a job's text, and expands its aliases and `<<` merges. Throws a SettingError.
Setting parse_yaml(const std::string& text);

/// Returns a hint to append to an error about a word that YAML may have cut off at a comma, such as
/// "max(a". The hint is empty if the word leaves no parenthesis open.
std::string comma_hint(const std::string& word);

}  // namespace knode::io::detail
