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
  stream.add_vectors("position");
  const double length_unit = stream.convert(io::detail::length_units(), flags.stream.length_unit);
  stream.add_vectors("momentum");
  const double momentum_unit =
      stream.convert(io::detail::momentum_units(), flags.stream.momentum_unit);
  stream.add_shared_input("charge", Need::required, {});
  stream.add_copy("propagate/charge");
  const auto add = [&](const std::string& port, const Shape& row) {
    stream.add_result("propagate/" + port, TrackStream::Per::track, row);
  };
  add("position", {3});
  add("momentum", {3});
  add("path_length", {});
  const PropagateOptions& options = flags.options;
  if (options.to_line) add("perigee", {5});
  if (stream.add_input("covariance", Need::optional, Shape{5, 5})) {
    detail::require(length_unit == 1 && momentum_unit == 1, flags.stream.source,
                    ": tracks with a covariance must be in cm and GeV/c, since it names no units");
    // After --length the covariance stays on the tracks' own axes, and after --to-z it is on x and
    // y.
    if (stream.add_shared_input("axes", Need::optional, {2, 3}) && options.length)
      stream.add_copy("propagate/axes");
    if (options.to_radius || options.to_line) add("axes", {2, 3});
    add("covariance", {5, 5});
    if (options.to_line) add("perigee_covariance", {5, 5});
  } else {
    detail::require(!flags.stream.datasets.contains("axes"), flags.stream.source,
                    ": it has no dataset 'covariance', so --axes means nothing");
  }
  add("status", {});

  stream.run([&](const Context& context, const auto& in, const auto& out) {
    propagate(context, field,
              {in["position"], in["momentum"], in["charge"], in["covariance"], in["axes"]}, options,
              {out["propagate/position"], out["propagate/momentum"], out["propagate/path_length"],
               out["propagate/status"], out["propagate/covariance"], out["propagate/axes"],
               out["propagate/perigee"], out["propagate/perigee_covariance"]});
  });
}

}  // namespace knode::app
