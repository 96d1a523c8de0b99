#pragma once

#include <knode/graph/registry.hpp>
#include <knode/workspace/model.hpp>

namespace knode::io::detail {

/// The workspace that a job's node names with `file`, `patch` and `measurement`. The job is in
/// `folder`.
HistFactoryModel read_workspace(const Setting& node, const std::filesystem::path& folder);

}  // namespace knode::io::detail
