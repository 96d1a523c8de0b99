#include "track_stream.hpp"

#include <knode/core/detail/memory.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>

namespace knode::app {
namespace {

using Need = TrackStream::Need;
using Per = TrackStream::Per;

const HostArray& detector_of(const io::Job& job) {
  const Graph& graph = job.graph();
  const detail::Vertex* vertex =
      graph.contains("detector") ? &graph.vertex(graph["detector"].node()) : nullptr;
  detail::require(vertex && vertex->kind == detail::Vertex::Kind::input,
                  job.files().front().string(),
                  ": it needs a node named 'detector', of the op 'detector'");
  return vertex->data;
}

void add_columns(TrackStream& stream, const TrackFitOptions& options) {
  const Shape hits = stream.add_input("hits", Need::required).value_or(Shape());
  const Index slots = hits.rank() > 0 ? hits[0] : 1;
  stream.add_input("layers", Need::optional, {{slots}});
  stream.add_input("errors", Need::optional, {hits});
  const auto add = [&](const std::string& group, Per per,
                       const std::vector<std::pair<const char*, Shape>>& ports) {
    for (const auto& [port, row] : ports) stream.add_result(group + port, per, row);
  };
  add("tracks/", Per::track,
      {{"position", {3}},
       {"momentum", {3}},
       {"charge", {}},
       {"covariance", {5, 5}},
       {"axes", {2, 3}},
       {"state", {5}},
       {"chi2", {}},
       {"ndf", {}},
       {"residuals", hits}});
  if (options.smoothed)
    add("tracks/", Per::track, {{"states", {slots, 5}}, {"covariances", {slots, 5, 5}}});
  add("tracks/", Per::track, {{"status", {}}});
  if (!stream.add_events()) return;
  add("vertices/", Per::track,
      {{"momentum", {3}}, {"momentum_covariance", {3, 3}}, {"weights", {}}});
  add("vertices/", Per::event,
      {{"position", {3}}, {"covariance", {3, 3}}, {"chi2", {}}, {"ndf", {}}, {"status", {}}});
}

}  // namespace

void reconstruct_command(const JobFlags& job_flags, const ReconstructFlags& flags) {
  const std::unique_ptr<io::Job> job = job_flags.load(Split());
  const HostArray& table = detector_of(*job);
  const Field& field = job->field("field");
  const detail::Buffer memory =
      detail::uploaded("knode::detector", default_space(), table.values());
  const ConstArrayRef detector(memory.data(), table.shape());
  TrackStream stream(job_flags, flags.stream, job->files());
  add_columns(stream, flags.tracks);

  stream.run([&](const Context& context, const auto& in, const auto& out) {
    const auto of_track = [&](const std::string& port) { return out["tracks/" + port]; };
    const auto of_vertex = [&](const std::string& port) { return out["vertices/" + port]; };
    const Tracks<ArrayRef> tracks{of_track("position"), of_track("momentum"), of_track("charge"),
                                  of_track("covariance"), of_track("axes")};
    fit_tracks(context, field, detector, {in["hits"], in["layers"], in["errors"]}, flags.tracks,
               {tracks, of_track("state"), of_track("chi2"), of_track("ndf"), of_track("status"),
                of_track("residuals"), of_track("states"), of_track("covariances")});
    if (!in["offsets"]) return;
    fit_vertices(context, field, tracks, {in["offsets"]}, flags.vertices,
                 {of_vertex("position"), of_vertex("covariance"), of_vertex("chi2"),
                  of_vertex("ndf"), of_vertex("status"), of_vertex("momentum"),
                  of_vertex("momentum_covariance"), of_vertex("weights")});
  });
}

}  // namespace knode::app
