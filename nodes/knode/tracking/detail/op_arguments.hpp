#pragma once

// What the tracking ops share in reading their settings.

#include <knode/tracking/tracks.hpp>

namespace knode::detail::tracking {

using Keys = std::vector<Op::Key>;

Keys operator+(Keys keys, const Keys& more);

/// The value of a key, or else the port of that name of the node `from`. Unless it `is_needed`, it
/// may be empty.
Value key_or_port(const Arguments& a, const std::string& key, bool is_needed);
/// Empty if the node lacks the key.
Value optional_value(const Arguments& a, std::string_view key);

/// A literal or an input, which the host can read.
HostArray constant(const Arguments& a, const Setting& setting);
/// That of a key, or else that of a port of the node `from`.
HostArray constant(const Arguments& a, std::string_view key);
/// The same, broadcast to `count` rows of `width` numbers.
HostArray rows(const Arguments& a, std::string_view key, Index count, Index width);
std::vector<Plane> planes_of(const Arguments& a, std::string_view key);

/// Those of the values that are not empty.
Results ports(std::initializer_list<std::pair<std::string, Value>> named);

void add_detector_op(Registry& registry);
void add_table_ops(Registry& registry);

}  // namespace knode::detail::tracking
