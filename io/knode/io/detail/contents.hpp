#pragma once

// The contents of an output file, as a list in memory. Python's results are made from the same
// list.

#include <knode/inference/fit.hpp>
#include <knode/inference/interval.hpp>
#include <knode/io/output_file.hpp>

namespace knode::io::detail {

/// One dataset.
struct Entry {
  enum class Kind { doubles, integers, texts };

  std::string path;
  HostArray numbers;
  Kind kind = Kind::doubles;
  std::vector<std::string> texts;
};

using Contents = std::vector<Entry>;

Entry text_entry(std::string path, std::vector<std::string> texts);
/// Returns the entry for an array that was read from `value`. The array is stored as integers if
/// the value holds integers.
Entry value_entry(std::string path, const Value& value, HostArray array);
/// Adds /data/NAME, /constrained and /centers to a group, unless there is no data.
void add_toy_data(Contents& contents, const std::string& group, const ToyData& data);

/// These return the datasets of the groups /fit, /scan, /toys and /interval.
Contents contents_of(const FitResult& result);
Contents contents_of(const ScanResult& result);
Contents contents_of(const ToyResult& result);
Contents contents_of(const IntervalResult& result, double level);

void write(OutputFile& file, const Contents& contents);

}  // namespace knode::io::detail
