#include "track_stream.hpp"

#include <knode/core/detail/memory.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/io/detail/yaml.hpp>
#include <knode/tracking/fit_tracks.hpp>
#include <knode/tracking/fit_vertices.hpp>

#include <algorithm>

namespace knode::app {
namespace {

using Need = TrackStream::Need;
using Per = TrackStream::Per;

const HostArray& detector_of(const io::Job& job) {
  const Graph& graph = job.graph();
  const detail::graph::Vertex* vertex =
      graph.contains("detector") ? &graph.vertex(graph["detector"].node()) : nullptr;
  detail::require(vertex && vertex->kind == detail::graph::Vertex::Kind::input,
                  job.files().front().string(),
                  ": it needs a node named 'detector', of the op 'detector'");
  return vertex->data;
}

// The flags, and then the settings of the job's node of this op: its only one, or that of this
// name.
Setting settings_of(const io::Job& job, std::vector<Setting> nodes, const std::string& op,
                    const std::string& name, Setting flags) {
  std::erase_if(nodes, [&](const Setting& node) { return node["op"].text() != op; });
  if (nodes.empty()) return flags;
  const auto node =
      nodes.size() == 1 ? nodes.begin() : std::ranges::find(nodes, name, &Setting::key);
  detail::require(node != nodes.end(), job.files().front().string(),
                  ": it has several nodes of the op '", op,
                  "': name the one whose settings count '", name, "'");
  for (const Setting& setting : node->entries()) {
    if (!flags.find(setting.key)) flags.items.push_back(setting);
  }
  return flags;
}

std::vector<double> start_of(const Setting& vertices) {
  const Setting* start = vertices.find("start");
  if (!start) return {};
  detail::require(start->kind == Setting::Kind::list && start->array().size() == 3,
                  "the vertices' 'start' must be three numbers here: give --start X,Y,Z");
  return start->array().values();
}

void add_columns(TrackStream& stream, const TrackFitOptions& options, const std::string& source,
                 Index layers) {
  const Shape hits = stream.add_input("hits", Need::required).value_or(Shape());
  const double unit = stream.convert(io::detail::length_units());
  detail::require(hits.rank() == 1 || (hits.rank() == 2 && hits[1] >= 1 && hits[1] <= 2), source,
                  ": a track's hits have the shape ", hits, ", not [slots, 2] or [slots]");
  const Index slots = hits[0];
  detail::require(stream.add_input("layers", Need::optional, Shape{slots}) || slots == layers,
                  source, ": its tracks have ", slots, " slots and the detector ", layers,
                  " layers: say in 'layers' where each slot is");
  if (stream.add_input("errors", Need::optional, hits))
    stream.convert(io::detail::length_units(), unit);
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
  check_same_on_all_ranks(job->text());
  warn(job->warnings());
  const HostArray& table = detector_of(*job);
  const Field& field = job->field("field");
  const detail::Buffer memory =
      detail::uploaded("knode::detector", default_space(), table.values());
  const ConstArrayRef detector(memory.data(), table.shape());
  const std::vector<Setting> nodes = io::detail::parse_yaml(job->text())["nodes"].entries();
  const TrackFitOptions track_options = detail::tracking::track_fit_options(
      settings_of(*job, nodes, "fit_tracks", "tracks", flags.tracks));
  const Setting vertex_settings =
      settings_of(*job, nodes, "fit_vertices", "vertices", flags.vertices);
  const VertexFitOptions vertex_options = detail::tracking::vertex_fit_options(vertex_settings);
  const std::vector<double> point = start_of(vertex_settings);
  const detail::Buffer start_memory = detail::uploaded("knode::start", default_space(), point);
  const ConstArrayRef start =
      point.empty() ? ConstArrayRef() : ConstArrayRef(start_memory.data(), {3});
  TrackStream stream(job_flags, flags.stream, job->files());
  add_columns(stream, track_options, flags.stream.source, table.shape()[0]);

  stream.run([&](const Context& context, const auto& in, const auto& out) {
    const auto of_track = [&](const std::string& port) { return out["tracks/" + port]; };
    const auto of_vertex = [&](const std::string& port) { return out["vertices/" + port]; };
    const Tracks<ArrayRef> tracks{of_track("position"), of_track("momentum"), of_track("charge"),
                                  of_track("covariance"), of_track("axes")};
    fit_tracks(context, field, detector, {in["hits"], in["layers"], in["errors"]}, track_options,
               {tracks, of_track("state"), of_track("chi2"), of_track("ndf"), of_track("status"),
                of_track("residuals"), of_track("states"), of_track("covariances")});
    if (!in["offsets"]) return;
    fit_vertices(context, field, tracks, {in["offsets"], start}, vertex_options,
                 {of_vertex("position"), of_vertex("covariance"), of_vertex("chi2"),
                  of_vertex("ndf"), of_vertex("status"), of_vertex("momentum"),
                  of_vertex("momentum_covariance"), of_vertex("weights")});
  });
}

}  // namespace knode::app
