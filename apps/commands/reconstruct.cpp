#include "track_stream.hpp"

#include <knode/core/detail/memory.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/io/detail/yaml.hpp>
#include <knode/tracking/detail/mass_warnings.hpp>
#include <knode/tracking/fit_tracks.hpp>
#include <knode/tracking/fit_vertices.hpp>

#include <algorithm>

namespace knode::app {
namespace {

using Need = TrackStream::Need;
using Per = TrackStream::Per;

// Returns the data of the input with this name, or of a node that is a constant. Otherwise it
// returns null.
const HostArray* constant_of(const Graph& graph, const std::string& name) {
  if (!graph.contains(name)) return nullptr;
  const detail::graph::Vertex& vertex = graph.vertex(graph[name].node());
  return vertex.kind == detail::graph::Vertex::Kind::input ? &vertex.data : nullptr;
}

const HostArray& detector_of(const io::Job& job) {
  const HostArray* table = constant_of(job.graph(), "detector");
  if (table) return *table;
  throw InputError(job.files().front().string() +
                   ": it needs a node named 'detector', of the op 'detector'");
}

// Returns the flags' settings, completed by those of the job's node with this op. If the job has
// several such nodes, the one with this name counts.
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

// The arrays among the settings of a vertex fit, on the device. They are the same for all events.
class VertexConstants {
 public:
  VertexConstants(const Graph& graph, const Setting& vertices)
      : graph_(graph), vertices_(vertices) {
    const std::optional<HostArray> masses = read("masses", {});
    if (masses) warn(detail::tracking::mass_warnings(*masses));
    events_ = {.start = upload(read("start", Shape{3})),
               .beam_spot = upload(read("beam_spot", Shape{3})),
               .beam_spread = upload(read("beam_spread", Shape{3})),
               .beam_covariance = upload(read("beam_covariance", Shape{3, 3})),
               .masses = upload(masses),
               .detector = upload(read("detector", {}))};
    // A list with a mass for each track of the file would be misread as one with a mass for each
    // place in an event, so long lists are refused.
    constexpr Index most_masses = 16;
    detail::require(events_.masses.size() <= most_masses,
                    "the vertices' 'masses' must hold for all events here, and can be at most ",
                    most_masses);
  }

  Events<ConstArrayRef> with(const ConstArrayRef& offsets) const {
    Events<ConstArrayRef> events = events_;
    events.offsets = offsets;
    return events;
  }

 private:
  std::optional<HostArray> read(std::string key, const std::optional<Shape>& wanted) const {
    const Setting* setting = vertices_.find(key);
    if (!setting) return {};
    const bool is_name =
        setting->kind == Setting::Kind::word && !detail::parse_number(setting->word);
    const HostArray* named = is_name ? constant_of(graph_, setting->word) : nullptr;
    HostArray array = named ? *named : is_name ? HostArray() : setting->array();
    std::ranges::replace(key, '_', '-');
    detail::require((named || !is_name) && (!wanted || array.shape().squeezed() == *wanted),
                    "the vertices' '", setting->key,
                    "' must be numbers that hold for all events here",
                    wanted == Shape{3} ? ": give --" + key + " X,Y,Z" : "");
    return array;
  }

  ConstArrayRef upload(const std::optional<HostArray>& array) {
    if (!array) return {};
    return {
        memory_
            .emplace_back(detail::uploaded("knode::reconstruct", default_space(), array->values()))
            .data(),
        array->shape()};
  }

  const Graph& graph_;
  const Setting& vertices_;
  std::vector<detail::Buffer> memory_;
  Events<ConstArrayRef> events_;
};

void add_columns(TrackStream& stream, const TrackFitOptions& options, const StreamFlags& flags,
                 Index layers, bool has_masses) {
  const std::string& source = flags.source;
  const Shape hits = stream.add_input("hits", Need::required).value_or(Shape());
  const double unit = stream.convert(io::detail::length_units(), flags.length_unit);
  detail::require(hits.rank() == 1 || (hits.rank() == 2 && hits[1] >= 1 && hits[1] <= 3), source,
                  ": a track's hits have the shape ", hits,
                  ", not [slots], [slots, 2] or [slots, 3]");
  const Index slots = hits[0];
  const Shape on_layers = hits == Shape{slots, 3} ? Shape{slots, 2} : hits;
  detail::require(stream.add_input("layers", Need::optional, Shape{slots}) || slots == layers,
                  source, ": its tracks have ", slots, " slots and the detector ", layers,
                  " layers: say in 'layers' where each slot is");
  if (stream.add_input("errors", Need::optional, on_layers))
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
       {"residuals", on_layers}});
  if (options.outlier_cut) add("tracks/", Per::track, {{"outliers", {slots}}});
  if (options.smoothed)
    add("tracks/", Per::track, {{"states", {slots, 5}}, {"covariances", {slots, 5, 5}}});
  add("tracks/", Per::track, {{"status", {}}});
  if (!stream.add_events()) return;
  add("vertices/", Per::track,
      {{"momentum", {3}}, {"momentum_covariance", {3, 3}}, {"weights", {}}});
  add("vertices/", Per::event,
      {{"position", {3}},
       {"covariance", {3, 3}},
       {"chi2", {}},
       {"ndf", {}},
       {"second_position", {3}},
       {"second_chi2", {}},
       {"status", {}}});
  if (has_masses)
    add("vertices/", Per::event, {{"mass", {}}, {"mass_error", {}}, {"total_momentum", {3}}});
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
  warn(detail::tracking::mass_warnings({track_options.mass}));
  const Setting vertex_settings =
      settings_of(*job, nodes, "fit_vertices", "vertices", flags.vertices);
  const VertexFitOptions vertex_options = detail::tracking::vertex_fit_options(vertex_settings);
  const VertexConstants constants(job->graph(), vertex_settings);
  TrackStream stream(job_flags, flags.stream, job->files());
  add_columns(stream, track_options, flags.stream, table.shape()[0],
              vertex_settings.find("masses") != nullptr);

  stream.run([&](const Context& context, const auto& in, const auto& out) {
    const auto of_track = [&](const std::string& port) { return out["tracks/" + port]; };
    const auto of_vertex = [&](const std::string& port) { return out["vertices/" + port]; };
    const Tracks<ArrayRef> tracks{of_track("position"), of_track("momentum"), of_track("charge"),
                                  of_track("covariance"), of_track("axes")};
    fit_tracks(
        context, field, detector, {in["hits"], in["layers"], in["errors"]}, track_options,
        {tracks, of_track("state"), of_track("chi2"), of_track("ndf"), of_track("status"),
         of_track("residuals"), of_track("states"), of_track("covariances"), of_track("outliers")});
    if (!in["offsets"]) return;
    fit_vertices(
        context, field, tracks, constants.with(in["offsets"]), vertex_options,
        {of_vertex("position"), of_vertex("covariance"), of_vertex("chi2"), of_vertex("ndf"),
         of_vertex("status"), of_vertex("momentum"), of_vertex("momentum_covariance"),
         of_vertex("weights"), of_vertex("second_position"), of_vertex("second_chi2"),
         of_vertex("mass"), of_vertex("mass_error"), of_vertex("total_momentum")});
  });
}

}  // namespace knode::app
