#pragma once

// The datasets of the groups /cls, /limit, /significance, /patchset and /impacts of an output file.

#include <knode/inference/impacts.hpp>
#include <knode/inference/signal_grid.hpp>
#include <knode/io/detail/contents.hpp>

namespace knode::io::detail {

Contents contents_of(const ClsResult& result);
Contents contents_of(const LimitResult& result);
Contents contents_of(const SignificanceResult& result);
Contents contents_of(const SignalGridResult& result);
Contents contents_of(const ImpactResult& result);

}  // namespace knode::io::detail
