#pragma once

#include <filesystem>
#include <string>

namespace knode::io::detail {

/// Returns the text of a file, which may be gzipped. Throws an InputError with the file's name if
/// the file cannot be read or unpacks to more than JsonLimits::bytes.
std::string read_json_text(const std::filesystem::path& file);
void check_json_size(std::size_t bytes, const std::string& name);

/// Returns true if a file starts with a comment or with the name of one of a job's sections.
bool starts_as_job(const std::filesystem::path& file);

}  // namespace knode::io::detail
