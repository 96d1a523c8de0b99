#pragma once

#include <knode/io/detail/json.hpp>

namespace knode::io::detail {

/// Applies a JSON Patch (RFC 6902). It throws an InputError with the path of the first operation
/// that is invalid, does not fit the document or takes it past a limit.
void apply_patch(Json& document, const JsonValue& patch);

/// The hash that a patchset has of its workspace, in hexadecimal digits. It is that of the text
/// which Python's json.dumps writes with sorted keys. It is empty if the algorithm is not known.
std::string digest_of(const Json& document, const std::string& algorithm);

}  // namespace knode::io::detail
