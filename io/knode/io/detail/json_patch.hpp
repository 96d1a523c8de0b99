#pragma once

#include <knode/io/detail/json.hpp>

namespace knode::io::detail {

/// Applies a JSON Patch (RFC 6902). It throws an InputError with the path of the first operation
/// that is invalid, does not fit the document or takes it past a limit.
void apply_patch(Json& document, const JsonValue& patch);

/// Returns the hash by which a patchset identifies its workspace, in hexadecimal digits. The hashed
/// text is what Python's json.dumps writes with sorted keys. Returns an empty string if the
/// algorithm is unknown.
std::string digest_of(const Json& document, const std::string& algorithm);

}  // namespace knode::io::detail
