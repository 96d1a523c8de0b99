// The tracking nodes in job files.

#include <knode/core/detail/text.hpp>
#include <knode/tracking/fit_tracks.hpp>
#include <knode/tracking/fit_vertices.hpp>
#include <knode/tracking/propagate.hpp>
#include <knode/tracking/simulate.hpp>

namespace knode {
namespace {

using detail::text;
using Keys = std::vector<Op::Key>;

Keys operator+(Keys keys, const Keys& more) {
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

const Op::Key field_key{"field", "a magnetic field"};
const Keys step_keys{{"tolerance", "of a step, in cm (1e-4)"},
                     {"max_steps", "for a track (100000)"},
                     {"max_turns", "of a track that moves away from its goal (2)"}};
const Keys track_keys{{"position", "[n, 3] cm"},
                      {"momentum", "[n, 3] GeV/c"},
                      {"charge", "[n], or one for all"},
                      {"from", "a node whose ports give what is not named here"}};
const Keys covariance_keys{{"covariance", "[n, 5, 5] of (a, b, da/dn, db/dn, q/p)"},
                           {"axes", "u and v of its plane, [2, 3] or [n, 2, 3] (x and y)"}};
const Op::Key detector_key{"detector", "a detector node"}, mass_key{"mass", "GeV (the pion's)"};

Value optional_value(const Arguments& a, std::string_view key) {
  return a.has(key) ? a.value(key) : Value();
}

// A literal or an input, which the host can read.
HostArray constant(const Arguments& a, std::string_view key) {
  if (a[key].contents) return a[key].array();
  const detail::graph::Vertex& vertex = a.graph().vertex(a.value(key).node());
  if (vertex.kind != detail::graph::Vertex::Kind::input)
    a[key].fail(text("'", key, "' must be a literal or an input"));
  return vertex.data;
}

// The same, broadcast to `count` rows of `width` numbers.
HostArray rows(const Arguments& a, std::string_view key, Index count, Index width) {
  const HostArray given = constant(a, key);
  const Shape shape = given.shape().squeezed();
  const bool one_row = shape == Shape{width}.squeezed() && given.shape() != Shape{count, 1};
  const bool one_column =
      shape == Shape{count}.squeezed() && (width == 1 || given.shape().rank() == 2);
  if (given.size() != 1 && !one_row && !one_column && shape != Shape{count, width}.squeezed()) {
    a[key].fail(text("'", key, "' has the shape ", given.shape(), ", which does not fit ",
                     Shape{count, width}.squeezed()));
  }
  HostArray result = HostArray::zeros({count, width});
  for (Index i = 0; i < result.size(); ++i)
    result[i] = given[(one_column ? i / width : i) % given.size()];
  return result;
}

template <std::size_t size>
void read_numbers(const Arguments& a, std::string_view key, std::array<double, size>& numbers) {
  if (a.has(key)) std::ranges::copy(rows(a, key, 1, size).values(), numbers.begin());
}

std::vector<Plane> planes_of(const Arguments& a, std::string_view key) {
  const HostArray array = constant(a, key);
  const Shape& shape = array.shape();
  if (shape != Shape{3, 3} && shape != Shape{array.size() / 9, 3, 3})
    a[key].fail(text("'", key, "' has the shape ", shape, ", but a plane is [origin, u, v]"));
  std::vector<Plane> planes;
  for (const double* p = array.data(); p < array.data() + array.size(); p += 9)
    planes.push_back({{p[0], p[1], p[2]}, {p[3], p[4], p[5]}, {p[6], p[7], p[8]}});
  return planes;
}

StepOptions steps_of(const Setting& node) {
  const StepOptions usual;
  return {node.number_or("tolerance", usual.tolerance),
          node.integer_or("max_steps", usual.max_steps),
          node.number_or("max_turns", usual.max_turns)};
}

Tracks<Value> tracks_of(const Arguments& a) {
  const auto take = [&](const char* key, bool needed) {
    if (a.has(key) || !a.has("from")) return needed ? a.value(key) : optional_value(a, key);
    const std::string port = a["from"].text() + "." + key;
    return needed || a.graph().contains(port) ? a.resolve(port) : Value();
  };
  return {take("position", true), take("momentum", true), take("charge", true),
          take("covariance", false), take("axes", false)};
}

Results ports(std::initializer_list<std::pair<std::string, Value>> named) {
  Results results;
  for (const auto& port : named) {
    if (port.second) results.ports.push_back(port);
  }
  return results;
}

Results build_propagate(const Arguments& a) {
  if (a.has("to_z") + a.has("to_plane") + a.has("length") != 1)
    throw InputError("it needs one of 'to_z', 'to_plane' and 'length'");
  PropagateOptions options{.steps = steps_of(a.settings())};
  if (a.has("to_z")) options.to = Plane::at_z(a["to_z"].number());
  if (a.has("length")) options.length = a["length"].number();
  if (a.has("to_plane")) {
    const std::vector<Plane> planes = planes_of(a, "to_plane");
    if (planes.size() != 1) a["to_plane"].fail("'to_plane' takes one plane");
    options.to = planes[0];
  }
  if (a.has("direction"))
    options.direction =
        static_cast<Direction>(a["direction"].choice({"nearest", "forward", "backward"}));
  const Tracks<Value> tracks = tracks_of(a);
  const Propagated<Value> result = propagate(a.field("field"), tracks, options);
  Value axes = tracks.covariance ? tracks.axes : Value();
  if (tracks.covariance && options.to) {
    const auto& [origin, u, v] = *options.to;
    axes = a.graph().constant({{2, 3}, {u[0], u[1], u[2], v[0], v[1], v[2]}});
  }
  Results results = ports({{"position", result.position},
                           {"momentum", result.momentum},
                           {"path_length", result.path_length},
                           {"status", result.status},
                           {"covariance", result.covariance},
                           {"axes", axes}});
  results.optional_ports.emplace_back("charge", [charge = tracks.charge] { return charge; });
  return results;
}

std::vector<Material> materials_of(const Arguments& a, Index count) {
  std::vector<Material> materials(count);
  if (!a.has("material")) return materials;
  const std::span<const Setting> items = a["material"].list();
  const auto is_name = [&](const Setting& item) {
    return item.kind == Setting::Kind::word && !detail::is_numeral(item.word) &&
           !a.defines(item.word);
  };
  if (items.empty() || !is_name(items[0])) {
    const HostArray table = rows(a, "material", count, 4);
    for (Index k = 0; k < count; ++k)
      materials[k] = {table[4 * k], table[4 * k + 1], table[4 * k + 2], table[4 * k + 3]};
    return materials;
  }
  if (items.size() != 1 && std::ssize(items) != count)
    a["material"].fail(text("'material' has ", items.size(), " names for ", count, " layers"));
  for (Index k = 0; k < count; ++k) materials[k] = Material::named(items[k % items.size()].text());
  return materials;
}

Results build_detector(const Arguments& a) {
  if (a.has("z") == a.has("planes") || (a.has("planes") && a.has("angle")))
    throw InputError("it needs either 'z', perhaps with 'angle', or 'planes'");
  const auto rows_or_zeros = [&](const char* key, Index count) {
    return a.has(key) ? rows(a, key, count, 1) : HostArray::zeros({count});
  };
  std::vector<Plane> planes;
  if (a.has("z")) {
    const HostArray z = constant(a, "z");
    const HostArray angles = rows_or_zeros("angle", z.size());
    for (Index k = 0; k < z.size(); ++k) planes.push_back(Plane::at_z(z[k], angles[k]));
  } else {
    planes = planes_of(a, "planes");
  }
  const Index count = std::ssize(planes);
  const HostArray resolution = rows(a, "resolution", count, 2);
  const HostArray thickness = rows_or_zeros("thickness", count);
  const std::vector<Material> materials = materials_of(a, count);
  std::vector<Layer> layers;
  for (Index k = 0; k < count; ++k)
    layers.push_back(
        {planes[k], {resolution[2 * k], resolution[2 * k + 1]}, thickness[k], materials[k]});
  return a.graph().constant(detector_table(layers));
}

Results build_fit_tracks(const Arguments& a) {
  const FittedTracks<Value> fit =
      fit_tracks(a.field("field"), a.value("detector"),
                 {a.value("hits"), optional_value(a, "layers"), optional_value(a, "errors")},
                 detail::tracking::track_fit_options(a.settings()));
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
                {"covariances", fit.covariances}});
}

Results build_fit_vertices(const Arguments& a) {
  const FittedVertices<Value> fit = fit_vertices(
      a.field("field"), tracks_of(a), {optional_value(a, "offsets"), optional_value(a, "start")},
      detail::tracking::vertex_fit_options(a.settings()));
  return ports({{"position", fit.position},
                {"covariance", fit.covariance},
                {"chi2", fit.chi2},
                {"ndf", fit.ndf},
                {"status", fit.status},
                {"momentum", fit.momentum},
                {"momentum_covariance", fit.momentum_covariance},
                {"weights", fit.weights}});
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
  Particles particles = particle_gun(options);
  const auto add = [&](HostArray& array) { return a.graph().constant(std::move(array)); };
  return ports({{"position", add(particles.position)},
                {"momentum", add(particles.momentum)},
                {"charge", add(particles.charge)},
                {"offsets", a.graph().declare_integer(add(particles.offsets))},
                {"vertex", add(particles.vertex)}});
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
          .steps = steps_of(node)};
}

VertexFitOptions detail::tracking::vertex_fit_options(const Setting& node) {
  VertexFitOptions options{.steps = steps_of(node)};
  options.max_iterations = node.integer_or("max_iterations", options.max_iterations);
  if (const Setting* cut = node.find("outlier_cut")) options.outlier_cut = cut->number();
  return options;
}

void detail::tracking::add_tracking_ops(Registry& registry) {
  registry.add(
      {"field_at",
       "A magnetic field at points",
       {field_key, track_keys[0]},
       [](const Arguments& a) { return field_at(a.field("field"), a.value("position")); }});
  registry.add({"propagate", "Moves tracks through a magnetic field",
                Keys{field_key} + track_keys + covariance_keys +
                    Keys{{"to_z", "the plane to go to, in cm"},
                         {"to_plane", "or any plane, as [origin, u, v]"},
                         {"length", "or the path, in cm; negative for backwards"},
                         {"direction", "to a plane: nearest, forward or backward (nearest)"}} +
                    step_keys,
                build_propagate});
  registry.add({"detector",
                "Thin, planar layers that measure and scatter tracks",
                {{"z", "of each layer, in cm"},
                 {"angle", "from x to its u, in radians (0)"},
                 {"planes", "or any planes: [layers, 3, 3] of [origin, u, v]"},
                 {"resolution", "along u and v in cm, [2] or [layers, 2]; .inf for none"},
                 {"thickness", "cm (0)"},
                 {"material", "names, or [X0 cm, g/cm^3, Z/A, I eV] (silicon)"}},
                build_detector});
  registry.add({"fit_tracks", "Fits tracks to their hits, with a Kalman filter and smoother",
                Keys{field_key,
                     detector_key,
                     {"hits", "[n, slots, 2] or [n, slots] cm; NaN for none"},
                     {"layers", "[n, slots]: each slot's layer, or -1 (slot k is layer k)"},
                     {"errors", "of each hit (the layers' resolutions)"},
                     mass_key,
                     {"assumed_momentum", "where q/p is not known, in GeV/c (1)"},
                     {"max_iterations", "of the filter and smoother (24)"},
                     {"smoothed", "adds the ports states and covariances (false)"}} +
                    step_keys,
                build_fit_tracks});
  registry.add({"fit_vertices", "Fits the common vertex of each event's tracks",
                Keys{field_key} + track_keys + covariance_keys +
                    Keys{{"offsets", "[events + 1]: each event's first track (one event)"},
                         {"start", "[3] or [events, 3] cm (about where the tangents meet)"},
                         {"outlier_cut", "the chi-square at which a track has half its weight"},
                         {"max_iterations", "propagations to the vertex (8)"}} +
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
  registry.add({"simulate_hits", "Draws the hits that tracks leave in a detector",
                Keys{field_key, detector_key} + track_keys +
                    Keys{mass_key, {"efficiency", "of a layer (1)"}, {"seed", "a whole number"}} +
                    step_keys,
                build_simulate_hits});
}

}  // namespace knode
