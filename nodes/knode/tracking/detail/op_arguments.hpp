#pragma once

// Functions with which the tracking ops read their settings.

#include <knode/tracking/tracks.hpp>

namespace knode::detail::tracking {

using Keys = std::vector<Op::Key>;

Keys operator+(Keys keys, const Keys& more);

/// Returns the value of a key, or else the port of that name of the node `from`. If there is
/// neither, it throws if the value `is_needed`, and otherwise returns an empty Value.
Value key_or_port(const Arguments& a, const std::string& key, bool is_needed);
/// Returns the value of a key, or an empty Value if the node lacks the key.
Value optional_value(const Arguments& a, std::string_view key);

/// Returns the numbers of a setting, which must be a literal or an input, so that the host can read
/// it.
HostArray constant(const Arguments& a, const Setting& setting);
/// Returns the numbers of a key, or else those of the port of that name of the node `from`.
HostArray constant(const Arguments& a, std::string_view key);
/// Returns the numbers of a key, broadcast to `count` rows of `width` numbers.
HostArray rows(const Arguments& a, std::string_view key, Index count, Index width);
std::vector<Plane> planes_of(const Arguments& a, std::string_view key);

/// Returns a port for each of the values that is not empty.
Results ports(std::initializer_list<std::pair<std::string, Value>> named);

void add_detector_op(Registry& registry);
void add_table_ops(Registry& registry);

}  // namespace knode::detail::tracking
