#include "track_stream.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/io/detail/job_field.hpp>

namespace knode::app {

void propagate_command(const JobFlags& job_flags, const PropagateFlags& flags) {
  using Need = TrackStream::Need;
  const std::filesystem::path map = io::detail::field_file(flags.field, "");
  std::vector<std::string> warnings;
  const Field field = io::detail::make_field(flags.field, map, warnings);
  warn(warnings);
  TrackStream stream(job_flags, flags.stream, {map});
  stream.add_input("position", Need::required, Shape{3});
  const double length_unit = stream.convert(io::detail::length_units());
  stream.add_input("momentum", Need::required, Shape{3});
  const double momentum_unit = stream.convert(io::detail::momentum_units());
  stream.add_shared_input("charge", Need::required, {});
  stream.add_copy("propagate/charge");
  const auto add = [&](const std::string& port, const Shape& row) {
    stream.add_result("propagate/" + port, TrackStream::Per::track, row);
  };
  add("position", {3});
  add("momentum", {3});
  add("path_length", {});
  if (stream.add_input("covariance", Need::optional, Shape{5, 5})) {
    detail::require(length_unit == 1 && momentum_unit == 1, flags.stream.source,
                    ": tracks with a covariance must be in cm and GeV/c, since it names no units");
    // After a length it stays on the tracks' own axes, and after --to-z it is on x and y.
    if (stream.add_shared_input("axes", Need::optional, {2, 3}) && !flags.options.to)
      stream.add_copy("propagate/axes");
    add("covariance", {5, 5});
  } else {
    detail::require(!flags.stream.datasets.contains("axes"), flags.stream.source,
                    ": it has no dataset 'covariance', so --axes means nothing");
  }
  add("status", {});

  stream.run([&](const Context& context, const auto& in, const auto& out) {
    propagate(context, field,
              {in["position"], in["momentum"], in["charge"], in["covariance"], in["axes"]},
              flags.options,
              {out["propagate/position"], out["propagate/momentum"], out["propagate/path_length"],
               out["propagate/status"], out["propagate/covariance"]});
  });
}

}  // namespace knode::app
