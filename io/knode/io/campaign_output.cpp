#include <knode/io/campaign_output.hpp>
#include <knode/io/detail/contents.hpp>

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

}  // namespace knode::io
