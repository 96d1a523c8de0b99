// The tracking nodes in job files.

#include <knode/tracking/detail/op_arguments.hpp>
#include <knode/tracking/fit_tracks.hpp>
#include <knode/tracking/fit_vertices.hpp>
#include <knode/tracking/propagate.hpp>
#include <knode/tracking/simulate.hpp>

namespace knode {
namespace {

using namespace detail::tracking;

const Op::Key field_key{"field", "a magnetic field"},
    from_key{"from", "a node whose ports give what is not named here"};
const Keys step_keys{{"tolerance", "of a step, in cm (1e-4)"},
                     {"max_steps", "for a track (100000)"},
                     {"max_turns", "of a track that moves away from its goal (2)"}};
const Keys track_keys{{"position", "[n, 3] cm"},
                      {"momentum", "[n, 3] GeV/c"},
                      {"charge", "[n], or one for all"},
                      from_key};
const Keys covariance_keys{{"covariance", "[n, 5, 5] of (a, b, da/dn, db/dn, q/p)"},
                           {"axes", "u and v of its plane, [2, 3] or [n, 2, 3] (x and y)"}};
const Op::Key detector_key{"detector", "a detector node"}, mass_key{"mass", "GeV (the pion's)"};

template <std::size_t size>
void read_numbers(const Arguments& a, std::string_view key, std::array<double, size>& numbers) {
  if (a.has(key)) std::ranges::copy(rows(a, key, 1, size).values(), numbers.begin());
}

StepOptions steps_of(const Setting& node) {
  const StepOptions usual;
  return {node.number_or("tolerance", usual.tolerance),
          node.integer_or("max_steps", usual.max_steps),
          node.number_or("max_turns", usual.max_turns)};
}

std::optional<double> cut_of(const Setting& node) {
  const Setting* cut = node.find("outlier_cut");
  return cut ? std::optional(cut->number()) : std::nullopt;
}

Tracks<Value> tracks_of(const Arguments& a) {
  return {key_or_port(a, "position", true), key_or_port(a, "momentum", true),
          key_or_port(a, "charge", true), key_or_port(a, "covariance", false),
          key_or_port(a, "axes", false)};
}

PropagateOptions propagate_options(const Arguments& a) {
  if (a.has("to_z") + a.has("to_plane") + a.has("to_radius") + a.has("to_line") + a.has("length") !=
      1)
    throw InputError("it needs one of 'to_z', 'to_plane', 'to_radius', 'to_line' and 'length'");
  PropagateOptions options{.steps = steps_of(a.settings()),
                           .mass = a.settings().number_or("mass", pion_mass)};
  if (a.has("to_z")) options.to = Plane::at_z(a["to_z"].number());
  if (a.has("length")) options.length = a["length"].number();
  if (a.has("to_radius")) options.to_radius = a["to_radius"].number();
  if (a.has("to_plane")) {
    const std::vector<Plane> planes = planes_of(a, "to_plane");
    if (planes.size() != 1) a["to_plane"].fail("'to_plane' takes one plane");
    options.to = planes[0];
  }
  if (a.has("to_line")) {
    const HostArray line = constant(a, "to_line");
    if (line.shape() != Shape{2, 3})
      a["to_line"].fail(
          "a line is [point, direction], such as [[0, 0, 0], [0, 0, 1]] for the z axis");
    options.to_line = {{line[0], line[1], line[2]}, {line[3], line[4], line[5]}};
  }
  if (a.has("direction"))
    options.direction =
        static_cast<Direction>(a["direction"].choice({"nearest", "forward", "backward"}));
  return options;
}

Results build_propagate(const Arguments& a) {
  const PropagateOptions options = propagate_options(a);
  const Tracks<Value> tracks = tracks_of(a);
  const Propagated<Value> result =
      propagate(a.field("field"), optional_value(a, "detector"), tracks, options);
  Value axes = tracks.covariance && options.length ? tracks.axes : result.axes;
  if (tracks.covariance && options.to) {
    const auto& [origin, u, v] = *options.to;
    axes = a.graph().constant({{2, 3}, {u[0], u[1], u[2], v[0], v[1], v[2]}});
  }
  Results results = ports({{"position", result.position},
                           {"momentum", result.momentum},
                           {"path_length", result.path_length},
                           {"status", result.status},
                           {"covariance", result.covariance},
                           {"axes", axes},
                           {"perigee", result.perigee},
                           {"perigee_covariance", result.perigee_covariance}});
  results.optional_ports.emplace_back("charge", [charge = tracks.charge] { return charge; });
  return results;
}

Results build_fit_tracks(const Arguments& a) {
  const FittedTracks<Value> fit =
      fit_tracks(a.field("field"), a.value("detector"),
                 {key_or_port(a, "hits", true), key_or_port(a, "layers", false),
                  key_or_port(a, "errors", false)},
                 track_fit_options(a.settings()));
  return ports({{"position", fit.tracks.position},
                {"momentum", fit.tracks.momentum},
                {"charge", fit.tracks.charge},
                {"covariance", fit.tracks.covariance},
                {"axes", fit.tracks.axes},
                {"state", fit.state},
                {"chi2", fit.chi2},
                {"ndf", fit.ndf},
                {"status", fit.status},
                {"residuals", fit.residuals},
                {"states", fit.states},
                {"covariances", fit.covariances},
                {"outliers", fit.outliers}});
}

Results build_fit_vertices(const Arguments& a) {
  const auto given = [&](const char* key) { return optional_value(a, key); };
  const FittedVertices<Value> fit =
      fit_vertices(a.field("field"), tracks_of(a),
                   {given("offsets"), given("start"), given("beam_spot"), given("beam_spread"),
                    given("beam_covariance"), given("masses"), given("detector")},
                   vertex_fit_options(a.settings()));
  return ports({{"position", fit.position},
                {"covariance", fit.covariance},
                {"chi2", fit.chi2},
                {"ndf", fit.ndf},
                {"status", fit.status},
                {"momentum", fit.momentum},
                {"momentum_covariance", fit.momentum_covariance},
                {"weights", fit.weights},
                {"second_position", fit.second_position},
                {"second_chi2", fit.second_chi2},
                {"mass", fit.mass},
                {"mass_error", fit.mass_error},
                {"total_momentum", fit.total_momentum}});
}

Results ports_of(const Arguments& a, Particles particles) {
  const auto add = [&](HostArray& array) { return a.graph().constant(std::move(array)); };
  return ports({{"position", add(particles.position)},
                {"momentum", add(particles.momentum)},
                {"charge", add(particles.charge)},
                {"offsets", a.graph().declare_integer(add(particles.offsets))},
                {"vertex", add(particles.vertex)}});
}

Results build_particle_gun(const Arguments& a) {
  GunOptions options{.events = a["events"].integer(),
                     .seed = static_cast<std::uint64_t>(a["seed"].integer())};
  if (a.has("tracks")) {
    const std::vector<Index> range = a["tracks"].integers();
    if (range.empty() || range.size() > 2)
      a["tracks"].fail("'tracks' is a number or [fewest, most]");
    options.tracks = {range.front(), range.back()};
  }
  read_numbers(a, "vertex", options.vertex);
  read_numbers(a, "spread", options.spread);
  read_numbers(a, "momentum", options.momentum);
  read_numbers(a, "theta", options.theta);
  read_numbers(a, "phi", options.phi);
  return ports_of(a, particle_gun(options));
}

Results build_two_body_decay(const Arguments& a) {
  DecayOptions options{.mass = a["mass"].number(),
                       .ctau = a.settings().number_or("ctau", 0),
                       .seed = static_cast<std::uint64_t>(a["seed"].integer())};
  read_numbers(a, "masses", options.masses);
  return ports_of(a, two_body_decay(constant(a, "position"), constant(a, "momentum"), options));
}

Results build_simulate_hits(const Arguments& a) {
  const Setting& node = a.settings();
  const auto [hits, state] =
      simulate_hits(a.field("field"), a.value("detector"), tracks_of(a),
                    {node.number_or("mass", pion_mass), node.number_or("efficiency", 1),
                     static_cast<std::uint64_t>(a["seed"].integer()), steps_of(node)});
  return ports({{"hits", hits}, {"state", state}});
}

}  // namespace

TrackFitOptions detail::tracking::track_fit_options(const Setting& node) {
  const TrackFitOptions usual;
  return {.mass = node.number_or("mass", usual.mass),
          .assumed_momentum = node.number_or("assumed_momentum", usual.assumed_momentum),
          .max_iterations = node.integer_or("max_iterations", usual.max_iterations),
          .smoothed = node.find("smoothed") && node["smoothed"].boolean(),
          .steps = steps_of(node),
          .outlier_cut = cut_of(node)};
}

VertexFitOptions detail::tracking::vertex_fit_options(const Setting& node) {
  VertexFitOptions options{.outlier_cut = cut_of(node), .steps = steps_of(node)};
  options.max_iterations = node.integer_or("max_iterations", options.max_iterations);
  return options;
}

void detail::tracking::add_tracking_ops(Registry& registry) {
  registry.add(
      {"field_at",
       "A magnetic field at points",
       {field_key, track_keys[0]},
       [](const Arguments& a) { return field_at(a.field("field"), a.value("position")); }});
  registry.add(
      {"propagate", "Moves tracks through a magnetic field",
       Keys{field_key} + track_keys + covariance_keys +
           Keys{{"to_z", "the plane to go to, in cm"},
                {"to_plane", "or any plane, as [origin, u, v]"},
                {"to_radius", "or a cylinder about the z axis"},
                {"to_line", "or the closest approach to [point, direction]; adds the port perigee"},
                {"length", "or the path, in cm; negative for backwards"},
                {"direction", "to a plane or a cylinder: nearest, forward or backward (nearest)"},
                {"detector", "whose layers' material the tracks cross (none)"},
                mass_key} +
           step_keys,
       build_propagate});
  add_detector_op(registry);
  add_table_ops(registry);
  registry.add(
      {"fit_tracks", "Fits tracks to their hits, with a Kalman filter and smoother",
       Keys{field_key,
            detector_key,
            {"hits",
             "[n, slots, 2] or [n, slots] cm, or points in space [n, slots, 3]; NaN for none"},
            {"layers", "[n, slots]: each slot's layer, or -1 (slot k is layer k)"},
            {"errors", "of each hit (the layers' resolutions)"},
            from_key,
            {"outlier_cut",
             "a hit that adds more to the chi-square is dropped; adds the port outliers"},
            mass_key,
            {"assumed_momentum", "where q/p is not known, in GeV/c (1)"},
            {"max_iterations", "of the filter and smoother (24)"},
            {"smoothed", "adds the ports states and covariances (false)"}} +
           step_keys,
       build_fit_tracks});
  registry.add(
      {"fit_vertices", "Fits the common vertex of each event's tracks",
       Keys{field_key} + track_keys + covariance_keys +
           Keys{
               {"offsets", "[events + 1]: each event's first track (one event)"},
               {"start", "[3] or [events, 3] cm (about where the tangents meet)"},
               {"outlier_cut", "the chi-square at which a track has half its weight"},
               {"beam_spot", "[3] or [events, 3] cm: constrains the vertex to this point (none)"},
               {"beam_spread", "its sigmas along x, y and z; .inf for none"},
               {"beam_covariance", "or its covariance, [3, 3]"},
               {"masses",
                "in GeV: one, [n], or one for each place in an event; adds the ports mass, "
                "mass_error and total_momentum"},
               {"detector", "whose layers' material lies between the tracks and the vertex (none)"},
               {"max_iterations", "propagations to the vertex, from each start (16)"}} +
           step_keys,
       build_fit_vertices});
  registry.add({"particle_gun",
                "Draws events of tracks from a common vertex",
                {{"events", "how many"},
                 {"tracks", "in each: a number, or [fewest, most] (1)"},
                 {"vertex", "the mean, in cm (the origin)"},
                 {"spread", "its sigmas (0)"},
                 {"momentum", "a range, in GeV/c (1)"},
                 {"theta", "a range, in radians (all)"},
                 {"phi", "a range (all)"},
                 {"seed", "a whole number"}},
                build_particle_gun});
  registry.add({"two_body_decay",
                "Lets neutral particles decay, each into a positive and a negative track",
                {track_keys[0],
                 track_keys[1],
                 from_key,
                 {"mass", "of the parents, in GeV"},
                 {"masses", "of the positive and the negative track (the pion's)"},
                 {"ctau", "the parents' mean life times c, in cm (0)"},
                 {"seed", "a whole number"}},
                build_two_body_decay});
  registry.add({"simulate_hits", "Draws the hits that tracks leave in a detector",
                Keys{field_key, detector_key} + track_keys +
                    Keys{mass_key, {"efficiency", "of a layer (1)"}, {"seed", "a whole number"}} +
                    step_keys,
                build_simulate_hits});
}

}  // namespace knode
