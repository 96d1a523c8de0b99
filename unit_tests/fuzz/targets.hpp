#pragma once

#include <filesystem>
#include <string>

namespace knode::test {

/// Gives the bytes to the parser "formula", "job", "table", "map" or "workspace", if need be
/// through the file `scratch`, and says whether it took them. Anything but an InputError, and a
/// result that contradicts itself, is thrown.
bool feed_parser(const std::string& parser, const std::string& bytes,
                 const std::filesystem::path& scratch);

}  // namespace knode::test
