#pragma once

// Each of these functions writes one group of an output file: /scan, /toys, /interval, /cls,
// /limit, /significance, /impacts or /patchset. docs/toys.md, docs/limits.md and docs/workspaces.md
// list their datasets.

#include <knode/inference/impacts.hpp>
#include <knode/inference/interval.hpp>
#include <knode/inference/signal_grid.hpp>
#include <knode/io/output_file.hpp>

namespace knode::io {

void write_scan(OutputFile& file, const ScanResult& result);
void write_toys(OutputFile& file, const ToyResult& result);
/// `level` is the confidence level at which the points of the grid are accepted.
void write_interval(OutputFile& file, const IntervalResult& result, double level);
void write_cls(OutputFile& file, const ClsResult& result);
void write_limit(OutputFile& file, const LimitResult& result);
void write_significance(OutputFile& file, const SignificanceResult& result);
void write_impacts(OutputFile& file, const ImpactResult& result);
void write_signal_grid(OutputFile& file, const SignalGridResult& result);

}  // namespace knode::io
