#pragma once

// The groups /scan, /toys and /interval of an output file.

#include <knode/inference/interval.hpp>
#include <knode/io/output_file.hpp>

namespace knode::io {

void write_scan(OutputFile& file, const ScanResult& result);
void write_toys(OutputFile& file, const ToyResult& result);
void write_interval(OutputFile& file, const IntervalResult& result, double level);

}  // namespace knode::io
