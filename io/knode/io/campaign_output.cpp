#include <knode/io/campaign_output.hpp>
#include <knode/io/detail/test_contents.hpp>

namespace knode::io {

void write_scan(OutputFile& file, const ScanResult& result) {
  detail::write(file, detail::contents_of(result));
}

void write_toys(OutputFile& file, const ToyResult& result) {
  detail::write(file, detail::contents_of(result));
}

void write_interval(OutputFile& file, const IntervalResult& result, double level) {
  detail::write(file, detail::contents_of(result, level));
}

void write_cls(OutputFile& file, const ClsResult& result) {
  detail::write(file, detail::contents_of(result));
}

void write_limit(OutputFile& file, const LimitResult& result) {
  detail::write(file, detail::contents_of(result));
}

void write_significance(OutputFile& file, const SignificanceResult& result) {
  detail::write(file, detail::contents_of(result));
}

void write_impacts(OutputFile& file, const ImpactResult& result) {
  detail::write(file, detail::contents_of(result));
}

void write_signal_grid(OutputFile& file, const SignalGridResult& result) {
  detail::write(file, detail::contents_of(result));
}

}  // namespace knode::io
