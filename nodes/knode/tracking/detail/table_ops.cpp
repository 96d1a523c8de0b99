// The ops `hit_table` and `track_table`.

#include <knode/core/detail/text.hpp>
#include <knode/core/detail/units.hpp>
#include <knode/graph/detail/halves.hpp>
#include <knode/tracking/detail/op_arguments.hpp>
#include <knode/tracking/tables.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::tracking {
namespace {

constexpr Index exact_limit = Index{1} << 53;

// Returns the unit in cm.
double length_unit(const Arguments& a) {
  if (!a.has("length_unit")) return 1;
  const std::vector<std::string> names = keys_of(length_units());
  return length_units().at(names[a["length_unit"].choice(names)]);
}

// Returns a column of whole numbers, which is empty if the node lacks the key.
std::vector<Index> identifiers(const Arguments& a, const char* key) {
  if (!a.has(key)) return {};
  Setting setting = a[key];
  if (a.defines(graph::halves_name(setting.word))) setting.word = graph::halves_name(setting.word);
  const HostArray given = constant(a, setting);
  const bool in_halves = given.shape().rank() == 2 && given.shape()[1] == 2;
  if (!in_halves && given.shape().squeezed().rank() > 1)
    setting.fail(text("'", key, "' has the shape ", given.shape(), ", but must be a column"));
  std::vector<Index> result(given.size() / (in_halves ? 2 : 1));
  for (Index i = 0; i < given.size(); ++i) {
    const double number = given[i];
    const auto refuse = [&](const char* reason) {
      setting.fail(text("'", key, "' is ", number, " in row ", in_halves ? i / 2 : i, reason));
    };
    if (number != std::floor(number)) refuse(", which is no whole number");
    if (std::abs(number) >= (in_halves ? 0x1p32 : static_cast<double>(exact_limit)))
      refuse(
          ", which is too large to be exact as a floating-point number; store the column as "
          "integers");
  }
  for (Index i = 0; i < std::ssize(result); ++i)
    result[i] = in_halves ? graph::from_halves(given[2 * i], given[2 * i + 1])
                          : static_cast<Index>(given[i]);
  return result;
}

// Returns the columns of those keys that the node has, side by side and in cm.
HostArray lengths(const Arguments& a, std::vector<const char*> keys, Index count) {
  std::erase_if(keys, [&](const char* key) { return !a.has(key); });
  const Index width = std::ssize(keys);
  const double unit = length_unit(a);
  HostArray result = HostArray::zeros({count, width});
  for (Index k = 0; k < width; ++k) {
    const HostArray column = rows(a, keys[k], count, 1);
    for (Index i = 0; i < count; ++i) result[i * width + k] = column[i] * unit;
  }
  return result;
}

HitTable table_of(const Arguments& a) {
  const int in_space = a.has("x") + a.has("y") + a.has("z");
  if (a.has("u") ? in_space > 0 : in_space < 3 || a.has("v"))
    throw InputError("it needs either 'x', 'y' and 'z', or else 'layer', 'u' and perhaps 'v'");
  const bool has_errors = a.has("error_u");
  if (a.has("error_v") != (has_errors && (in_space > 0 || a.has("v"))))
    throw InputError("errors need 'error_u', and also 'error_v' unless the hits have only 'u'");
  if (!a.has("track")) throw InputError("it needs 'track', the number of each hit's track");
  HitTable table{.track = identifiers(a, "track"),
                 .event = identifiers(a, "event"),
                 .layer = identifiers(a, "layer")};
  const Index count = std::ssize(table.track);
  table.coordinates = lengths(a, {"x", "y", "z", "u", "v"}, count);
  if (has_errors) table.errors = lengths(a, {"error_u", "error_v"}, count);
  if (a.has("order")) table.order = rows(a, "order", count, 1).values();
  table.noise = a.integer_or("noise", table.noise);
  table.max_distance = a.settings().number_or("max_distance", table.max_distance);
  table.skip_far_hits = a.has("skip_far_hits") && a["skip_far_hits"].boolean();
  return table;
}

Results build_hit_table(const Arguments& a) {
  Graph& graph = a.graph();
  GroupedHits grouped = group_hits(table_of(a), constant(a, "detector"));
  const auto whole = [&](HostArray& array) {
    return graph.declare_integer(graph.constant(std::move(array)));
  };
  Results results =
      ports({{"hits", graph.constant(std::move(grouped.coordinates))},
             {"layers", whole(grouped.layers)},
             {"errors", grouped.errors ? graph.constant(std::move(*grouped.errors)) : Value()},
             {"rows", whole(grouped.rows)},
             {"offsets", a.has("event") ? whole(grouped.offsets) : Value()}});
  const auto add_numbers = [&](const std::string& key, const std::vector<Index>& numbers) {
    // A rounded number could be that of another track.
    if (std::ranges::any_of(numbers, [](Index n) { return n > exact_limit || n < -exact_limit; }))
      return;
    HostArray array({std::ssize(numbers)}, std::vector<double>(numbers.begin(), numbers.end()));
    results.ports.emplace_back(key, whole(array));
  };
  add_numbers("track", grouped.track);
  if (a.has("event")) add_numbers("event", grouped.event);
  return results;
}

Results build_track_table(const Arguments& a) {
  const bool in_mev = a.has("momentum_unit") && a["momentum_unit"].choice({"GeV", "MeV"}) == 1;
  const Tracks<Value> tracks =
      tracks_from_columns({a.value("x"), a.value("y"), a.value("z"), a.value("px"), a.value("py"),
                           a.value("pz"), a.value("charge"), length_unit(a), in_mev ? 1e-3 : 1});
  return ports(
      {{"position", tracks.position}, {"momentum", tracks.momentum}, {"charge", tracks.charge}});
}

}  // namespace

void add_table_ops(Registry& registry) {
  const Op::Key unit_key{"length_unit", "of the columns: um, mm, cm or m (cm)"};
  registry.add({"hit_table",
                "Groups a table with a row for each hit into tracks; the ports are hits, layers, "
                "rows and track",
                {{"detector", "a detector node"},
                 {"track", "the number of each hit's track"},
                 {"x", "of each hit"},
                 {"y", "likewise"},
                 {"z", "likewise"},
                 {"u", "or else its first coordinate on its layer"},
                 {"v", "and perhaps its second"},
                 {"layer", "its layer, counted from 0 (for x, y and z, the nearest)"},
                 {"error_u", "its error along u (the layer's resolution); adds the port errors"},
                 {"error_v", "and along v"},
                 {"event", "the number of its event; adds the ports offsets and event"},
                 {"order", "rises along a track (for points, from the inside out; else the layer)"},
                 {"noise", "the track number of hits without a track (-1)"},
                 unit_key,
                 {"max_distance", "of a hit from its layer, in cm (2)"},
                 {"skip_far_hits",
                  "true to leave out the hits beyond that, which are else refused (false)"}},
                build_hit_table});
  registry.add({"track_table",
                "Tracks from separate columns; the ports are position, momentum and charge",
                {{"x", "of each track, or one for all"},
                 {"y", "likewise"},
                 {"z", "likewise"},
                 {"px", "its momentum along x"},
                 {"py", "along y"},
                 {"pz", "along z"},
                 {"charge", "in units of the proton's"},
                 unit_key,
                 {"momentum_unit", "GeV or MeV (GeV)"}},
                build_track_table});
}

}  // namespace knode::detail::tracking
