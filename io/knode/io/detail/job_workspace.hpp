#pragma once

#include <knode/graph/registry.hpp>
#include <knode/workspace/model.hpp>

namespace knode::io::detail {

/// Reads the workspace that a job's node names with `file`, `patch` and `measurement`. `folder` is
/// the job's folder.
HistFactoryModel read_workspace(const Setting& node, const std::filesystem::path& folder);

}  // namespace knode::io::detail
