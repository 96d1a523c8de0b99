#include <knode/io/campaign_output.hpp>

namespace knode::io {
namespace {

// HDF5 lists a group by name, so the order of the axes is written too.
void write_grid(OutputFile& file, const std::string& group, const Grid& grid) {
  std::vector<std::string> axes;
  for (const auto& [name, values] : grid) {
    file.write(group + "/grid/" + path_part(name), values);
    axes.push_back(name);
  }
  file.write_texts(group + "/axes", axes);
}

}  // namespace

void write_scan(OutputFile& file, const ScanResult& result) {
  write_grid(file, "/scan", result.grid);
  file.write("/scan/objective", result.objective);
  if (result.names.empty()) return;
  file.write_texts("/scan/names", result.names);
  file.write("/scan/values", result.values);
}

void write_toys(OutputFile& file, const ToyResult& result) {
  file.write_texts("/toys/names", result.names);
  file.write("/toys/truth", result.truth);
  file.write("/toys/values", result.values);
  file.write("/toys/errors", result.errors);
  file.write("/toys/minimum", result.minimum);
  file.write_integers("/toys/converged", {std::ssize(result.converged)},
                      {result.converged.begin(), result.converged.end()});
}

void write_interval(OutputFile& file, const IntervalResult& result, double level) {
  const Shape& shape = result.p_value.shape();
  std::vector<Index> accepted, failed;
  for (Index point = 0; point < shape.size(); ++point) {
    accepted.push_back(result.accepts(point, level) ? 1 : 0);
    failed.push_back(static_cast<Index>(result.failed[point]));
  }
  write_grid(file, "/interval", result.grid);
  file.write("/interval/level", level);
  file.write("/interval/minimum", result.minimum);
  file.write("/interval/best", result.best);
  file.write("/interval/statistic", result.statistic);
  file.write("/interval/p_value", result.p_value);
  file.write_integers("/interval/accepted", shape, accepted);
  file.write_integers("/interval/failed", shape, failed);
  if (result.grid.size() > 1) return;
  const auto bounds = result.bounds(level);
  constexpr double none = knode::detail::not_a_number;
  file.write("/interval/bounds", {bounds ? bounds->lower : none, bounds ? bounds->upper : none});
}

}  // namespace knode::io
