#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/tracking/tables.hpp>

#include <algorithm>
#include <cmath>
#include <tuple>

namespace knode {
namespace {

using detail::not_a_number;
using detail::require;

// The position of a point relative to a layer. LayerRef has the same geometry for the kernels. This
// file cannot include it, because it is compiled without the kernels' instruction set, on which the
// definitions in lanes.hpp depend.
struct LayerDistance {
  double height;  ///< the signed distance along the normal
  double beyond;  ///< the distance beyond the layer's edges, or 0

  LayerDistance(const Layer& layer, const Point& point) {
    const auto& [origin, u, v] = layer.plane;
    const auto along = [&, from = origin](const Point& axis) {
      double sum = 0;
      for (int a = 0; a < 3; ++a) sum += (point[a] - from[a]) * axis[a];
      return sum;
    };
    const auto norm = [](double a, double b) { return std::sqrt(a * a + b * b); };
    const Point normal{u[1] * v[2] - u[2] * v[1], u[2] * v[0] - u[0] * v[2],
                       u[0] * v[1] - u[1] * v[0]};
    height = layer.radius > 0 ? norm(point[0], point[1]) - layer.radius : along(normal);
    const double place = layer.radius > 0 ? point[2] : norm(along(u), along(v));
    beyond = std::max({layer.extent[0] - place, place - layer.extent[1], 0.0});
  }

  double distance() const { return std::sqrt(height * height + beyond * beyond); }
};

bool measures(const Layer& layer) {
  return std::min(layer.resolution[0], layer.resolution[1]) < infinity;
}

class Grouping {
 public:
  Grouping(const HitTable& table, const HostArray& detector)
      : table_(table),
        layers_(detector_layers(detector)),
        count_(std::ssize(table.track)),
        width_(table.coordinates.shape().rank() == 2 ? table.coordinates.shape()[1] : 1) {
    check();
    for (Index k = 0; k < std::ssize(layers_); ++k) {
      if (measures(layers_[k]) || (table.errors && layers_[k].thickness == 0)) {
        active_.push_back(k);
      } else if (width_ == 3) {
        passive_.push_back(k);
      }
    }
  }

  GroupedHits result() const {
    GroupedHits result;
    std::vector<std::vector<Slot>> tracks;
    std::vector<double> offsets;
    for (const Slot& hit : sorted_hits()) {
      const bool new_event = result.event.empty() || result.event.back() != hit.event;
      if (new_event) {
        result.event.push_back(hit.event);
        offsets.push_back(static_cast<double>(tracks.size()));
      }
      if (new_event || result.track.back() != hit.track) {
        result.track.push_back(hit.track);
        tracks.emplace_back();
      } else {
        add_passive_layers(tracks.back(), hit.row);
      }
      tracks.back().push_back(hit);
      require(
          std::ssize(tracks.back()) <= TrackFitOptions::max_slots, "track ", hit.track,
          " has more than ", TrackFitOptions::max_slots,
          " hits; if that number marks the hits without a track, give it as 'noise', and if the "
          "table has several events, give 'event'");
    }
    offsets.push_back(static_cast<double>(tracks.size()));
    result.offsets = {{std::ssize(offsets)}, offsets};
    fill(tracks, result);
    return result;
  }

 private:
  struct Slot {
    Index event, track;
    double order;
    Index row, layer;  ///< the row is -1 without a hit

    bool operator<(const Slot& other) const {
      return std::tie(event, track, order, row) <
             std::tie(other.event, other.track, other.order, other.row);
    }
  };

  void check() const {
    const auto check_column = [&](const char* name, Index size, bool is_needed) {
      require(size == count_ || (size == 0 && !is_needed), "the table has ", count_,
              " track numbers, but ", size, " rows of ", name);
    };
    const Shape& shape = table_.coordinates.shape();
    require(shape.rank() >= 1 && shape.rank() <= 2 && width_ >= 1 && width_ <= 3,
            "the coordinates have the shape ", shape, ", not [hits], [hits, 2] or [hits, 3]");
    check_column("coordinates", shape[0], true);
    check_column("'event'", std::ssize(table_.event), false);
    check_column("'order'", std::ssize(table_.order), false);
    require(width_ == 3 || count_ == 0 || !table_.layer.empty(),
            "coordinates on the layers need a column 'layer'");
    check_column("'layer'", std::ssize(table_.layer), false);
    if (table_.errors) {
      detail::tracking::check_shape("group_hits", "errors", table_.errors->shape(),
                                    {count_, std::min<Index>(width_, 2)});
    }
    require(table_.max_distance >= 0, "'max_distance' cannot be ", table_.max_distance);
  }

  Point point(Index row) const {
    const double* numbers = table_.coordinates.data() + 3 * row;
    return {numbers[0], numbers[1], numbers[2]};
  }

  Index nearest_layer(const Point& hit) const {
    require(!active_.empty(), "the detector has no layer that measures");
    std::pair<double, Index> best{infinity, active_[0]};
    for (const Index k : active_)
      best = std::min(best, {LayerDistance(layers_[k], hit).distance(), k});
    return best.second;
  }

  // Returns the layer of a row's hit, or -1 if the hit is left out.
  Index layer_of(Index row) const {
    const bool is_given = !table_.layer.empty();
    require(!is_given || (table_.layer[row] >= 0 && table_.layer[row] < std::ssize(layers_)),
            "row ", row, " is on layer ", is_given ? table_.layer[row] : 0,
            ", but the detector's layers are numbered from 0 to ", layers_.size() - 1);
    if (width_ < 3) return table_.layer[row];
    const auto [x, y, z] = point(row);
    require(std::isfinite(x + y + z), "the point in row ", row, " is not finite");
    const Index layer = is_given ? table_.layer[row] : nearest_layer({x, y, z});
    const double distance = LayerDistance(layers_[layer], {x, y, z}).distance();
    if (distance <= table_.max_distance) return layer;
    require(table_.skip_far_hits, "the hit in row ", row, ", at (", x, ", ", y, ", ", z,
            ") cm, is ", distance, " cm from ", is_given ? "its layer" : "the nearest layer",
            "; check the unit of length and the detector, or else raise 'max_distance' or set "
            "'skip_far_hits'");
    return -1;
  }

  std::vector<Slot> sorted_hits() const {
    // Collisions are spread along the beam, so a track may at first come nearer to the origin in z.
    constexpr double weight_of_z = 1.0 / 3;
    std::vector<Slot> hits;
    for (Index row = 0; row < count_; ++row) {
      const Index layer = table_.track[row] == table_.noise ? -1 : layer_of(row);
      if (layer < 0) continue;
      const double order =
          !table_.order.empty() ? table_.order[row]
          : width_ < 3          ? static_cast<double>(layer)
                       : std::hypot(point(row)[0], point(row)[1], point(row)[2] * weight_of_z);
      require(!std::isnan(order), "'order' is NaN in row ", row);
      hits.push_back(
          {table_.event.empty() ? 0 : table_.event[row], table_.track[row], order, row, layer});
    }
    std::sort(hits.begin(), hits.end());
    return hits;
  }

  // Adds a slot for each passive layer that the line from the track's last hit to this row's hit
  // crosses.
  void add_passive_layers(std::vector<Slot>& track, Index row) const {
    if (passive_.empty()) return;
    const Slot last = track.back();
    const Point from = point(last.row), to = point(row);
    const Index before = std::ssize(track);
    for (const Index k : passive_) {
      const double first = LayerDistance(layers_[k], from).height,
                   second = LayerDistance(layers_[k], to).height;
      if (first * second >= 0) continue;
      const double part = first / (first - second);
      Point crossing;
      for (int a = 0; a < 3; ++a) crossing[a] = std::lerp(from[a], to[a], part);
      if (LayerDistance(layers_[k], crossing).beyond == 0)
        track.push_back({last.event, last.track, part, -1, k});
    }
    std::stable_sort(track.begin() + before, track.end());
  }

  void fill(const std::vector<std::vector<Slot>>& tracks, GroupedHits& result) const {
    const Index n = std::ssize(tracks);
    Index slots = 1;
    for (const std::vector<Slot>& track : tracks) slots = std::max(slots, std::ssize(track));
    const auto gathered = [&](const Shape& shape, double missing, auto number) {
      HostArray array(shape, std::vector(shape.size(), missing));
      const Index width = shape.rank() == 3 ? shape[2] : 1;
      for (Index i = 0; i < n; ++i) {
        double* next = array.data() + i * slots * width;
        for (const Slot& slot : tracks[i]) {
          for (Index k = 0; k < width; ++k) *next++ = static_cast<double>(number(slot, k));
        }
      }
      return array;
    };
    const auto of_hits = [&](const HostArray& column, Index width) {
      return gathered({n, slots, width}, not_a_number, [&](const Slot& slot, Index k) {
        return slot.row < 0 ? not_a_number : column[slot.row * width + k];
      });
    };
    result.coordinates = of_hits(table_.coordinates, width_);
    if (table_.errors) result.errors = of_hits(*table_.errors, std::min<Index>(width_, 2));
    result.layers = gathered({n, slots}, -1, [](const Slot& slot, Index) { return slot.layer; });
    result.rows = gathered({n, slots}, -1, [](const Slot& slot, Index) { return slot.row; });
  }

  const HitTable& table_;
  std::vector<Layer> layers_;
  Index count_, width_;
  std::vector<Index> active_, passive_;  ///< the layers that measure, and those that only scatter
};

}  // namespace

GroupedHits group_hits(const HitTable& table, const HostArray& detector) {
  return Grouping(table, detector).result();
}

Tracks<Value> tracks_from_columns(const TrackColumns& columns) {
  const auto& [x, y, z, px, py, pz, charge, length_unit, momentum_unit] = columns;
  const std::pair<const char*, Value> named[] = {
      {"x", x}, {"y", y}, {"z", z}, {"px", px}, {"py", py}, {"pz", pz}, {"charge", charge}};
  Index n = 1;
  for (const auto& [name, column] : named) {
    require(static_cast<bool>(column), "the tracks need a column '", name, "'");
    if (n == 1) n = column.shape().size();
    if (column.shape().size() != 1)
      detail::tracking::check_shape("tracks_from_columns", name, column.shape(), {n});
  }
  const auto joined = [&](std::vector<Value> parts, double unit) {
    for (Value& part : parts) {
      if (part.shape().size() != n) part = part + part.graph().constant(HostArray::zeros({n}));
      part = reshape(part, {n, 1});
    }
    const Value whole = concatenate(parts, 1);
    return unit == 1 ? whole : whole * unit;
  };
  return {joined({x, y, z}, length_unit), joined({px, py, pz}, momentum_unit), charge};
}

}  // namespace knode
