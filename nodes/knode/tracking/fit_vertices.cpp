// Two kernels take turns for all events at once. One has a thread for each track, and propagates it
// to its event's vertex; the other has a warp or a block for each event, and moves that vertex.

#include <knode/tracking/detail/track_arrays.hpp>
#include <knode/tracking/detail/vertex_model.hpp>
#include <knode/tracking/fit_vertices.hpp>

namespace knode {
namespace {

using namespace detail;
using namespace detail::tracking;

enum class Use : int { taken, left_out, invalid };

// What the kernels share. Tracks and events are numbered through the whole batch.
struct Shared {
  static constexpr Index track_size = 26, estimate_size = sizeof(VertexEstimate) / sizeof(double);

  Index tracks, events, all_tracks;
  Source offsets;
  InputRows start;
  double* numbers;  ///< [track_size, all_tracks]
  Index* event_of;  ///< -1 for none
  Use* uses;
  VertexEstimate* estimates;
  int iteration = 0;

  KNODE_INLINE double offset(Index entry, Index event) const {
    return offsets ? offsets[entry][event] : static_cast<double>(event * tracks);
  }

  KNODE_INLINE bool is_rough() const { return iteration == 0 && !start; }

  KNODE_INLINE bool is_open(Index event) const {
    return iteration == 0 || estimates[event].status == code(TrackStatus::not_converged);
  }

  KNODE_INLINE Vector trial(Index event) const {
    if (iteration > 0) return estimates[event].position;
    return start ? load3(start[Row::of(event, events)]) : Vector();
  }

  template <class Body>
  KNODE_INLINE void visit(Index i, LocalTrack& track, Body body) const {
    double* next = numbers + i;
    const auto number = [&](double& own) {
      body(own, *next);
      next += all_tracks;
    };
    const auto vector = [&](Vector& own) {
      number(own.x);
      number(own.y);
      number(own.z);
    };
    vector(track.position);
    vector(track.axes.u);
    vector(track.axes.v);
    each<2>([&](int k) { number(track.curvature[k]); });
    each<Symmetric<5>::size>([&](int k) { number(track.covariance.elements[k]); });
  }

  KNODE_INLINE LocalTrack load(Index i) const {
    LocalTrack track{};
    visit(i, track, [](double& own, double stored) { own = stored; });
    return track;
  }
};

struct ApproachKernel {
  Stepping stepping;
  Shared shared;
  TrackArrays tracks;

  KNODE_INLINE Index find_event(const Row& row) const {
    const auto index = static_cast<double>(row.index);
    Index low = 0, high = shared.events;
    if (!(shared.offset(row.entry, low) <= index && index < shared.offset(row.entry, high)))
      return -1;
    while (high - low > 1) {
      const Index middle = (low + high) / 2;
      (shared.offset(row.entry, middle) <= index ? low : high) = middle;
    }
    return row.entry * shared.events + low;
  }

  KOKKOS_FUNCTION void operator()(Index i) const {
    const Row row = Row::of(i, shared.tracks);
    if (shared.iteration == 0) {
      shared.event_of[i] = find_event(row);
      shared.uses[i] = Use::left_out;
    }
    const Index event = shared.event_of[i];
    if (event >= 0 && shared.is_open(event)) shared.uses[i] = approach(i, row, event);
  }

  KNODE_INLINE Use approach(Index i, const Row& row, Index event) const {
    const GivenTrack given = tracks[row];
    if (Kokkos::isnan(given.position.x)) return Use::left_out;
    const bool rough = shared.is_rough();
    const PointGoal goal{rough ? given.position : shared.trial(event)};
    if (!given.sound() || !tracks.has_sound_covariance(row, given.direction) ||
        !(size(goal.point) < infinity)) {
      return Use::invalid;
    }
    Track<double> track{given.position, given.direction, given.bending()};
    Tangents<double> tangents(tracks.axes(row), given.direction, given.bending_slope());
    follow(stepping, track, goal, tangents, true);
    if (track.status != 0) return Use::left_out;

    const Axes<double> axes = axes_across(unit(track.direction));
    const Vector curvature = rough ? Vector() : track.curvature;
    LocalTrack local{track.position,
                     axes,
                     {dot(curvature, axes.u), dot(curvature, axes.v)},
                     transported(tangents.jacobian(axes, track.direction, track.curvature),
                                 tracks.covariance(row))};
    if (rough && given.charge != 0)
      local.distrust(cross(given.direction, stepping.field.sample<false, float>(goal.point).b));
    shared.visit(i, local, [](double own, double& stored) { stored = own; });
    return Use::taken;
  }
};

struct VertexKernel {
  static constexpr int warps = Block::lanes / Block::warp, shared_size = warps * VertexSums::size;
  /// Who adds a vertex's tracks up depends on their number alone, and so does the sum's rounding.
  static constexpr Index most_for_a_warp = on_gpu ? 128 : Shape::max_size;

  Shared shared;
  Index all_events;
  double cut;  ///< 0 for none
  bool last;
  FaultSink faults;
  ResultRows position, covariance, chi2, ndf, status;

  // First each warp takes its own event, and then the whole block those that were too large.
  KOKKOS_FUNCTION void operator()(const Block& block) const {
    double* partial = nullptr;
#ifdef KNODE_BACKEND_CUDA
    partial = block.shared(shared_size);
#endif
    KNODE_NO_UNROLL
    for (int round = 0; round <= (on_gpu ? warps : 0); ++round) {
      const bool together = round > 0;
      const Index event =
          block.rank() * warps + (together ? round - 1 : block.lane() / Block::warp);
      if (event >= all_events || !shared.is_open(event)) continue;
      const Row row = Row::of(event, shared.events);
      const double first = shared.offset(row.entry, row.index),
                   end = shared.offset(row.entry, row.index + 1);
      const bool sound = first >= 0 && first <= end && end <= static_cast<double>(shared.tracks) &&
                         first == Kokkos::floor(first) && end == Kokkos::floor(end);
      if (together != (sound && end - first > most_for_a_warp)) continue;
      const int lanes = together ? Block::lanes : Block::warp, lane = block.lane() % lanes;

      const auto add_up = [&](const Vector& point, bool refits_slopes, const Weights& weights) {
        const Index before = row.entry * shared.tracks;
        VertexSums sums =
            lane_sums(before + static_cast<Index>(first), before + static_cast<Index>(end), lane,
                      lanes, point, refits_slopes, weights);
        sums.visit([](int, double& sum) { sum = Block::warp_sum(sum); });
        if (together) combine(block, partial, sums);
        return sums;
      };
      VertexEstimate vertex{code(TrackStatus::invalid)};
      if (sound) {
        vertex = fit_vertex(shared.trial(event), static_cast<Index>(end - first), shared.is_rough(),
                            cut, add_up);
      }
      if (lane > 0) continue;
      if (!sound) record(faults, row.entry, row.index);
      shared.estimates[event] = vertex;
      if (last || vertex.status != code(TrackStatus::not_converged)) store(row, vertex);
    }
  }

  KNODE_INLINE VertexSums lane_sums(Index first, Index end, int lane, int lanes,
                                    const Vector& point, bool refits_slopes,
                                    const Weights& weights) const {
    VertexSums sums;
    KNODE_NO_UNROLL
    for (Index i = first + lane; i < end; i += lanes) {
      const Use use = shared.uses[i];
      if (use == Use::invalid) sums.chi2 = not_a_number;
      if (use != Use::taken || !weights.takes(i - first)) continue;
      const LocalTrack track = shared.load(i);
      const VertexConstraint constraint(track, point, refits_slopes);
      sums.add(track, constraint, weights.of(constraint.chi2));
    }
    return sums;
  }

  KNODE_INLINE static void combine(const Block& block, double* partial, VertexSums& sums) {
    if (block.lane() % Block::warp == 0)
      sums.visit([&](int k, double sum) { partial[k * warps + block.lane() / Block::warp] = sum; });
    block.barrier();
    sums.visit([&](int k, double& sum) {
      sum = sum_of<warps>([&](int w) { return partial[k * warps + w]; });
    });
    block.barrier();
  }

  KNODE_INLINE void store(const Row& row, const VertexEstimate& vertex) const {
    const double unless_failed = vertex.status == code(TrackStatus::ok) ? 1 : not_a_number;
    *status[row] = vertex.status;
    if (position) store3(position[row], vertex.position * unless_failed);
    if (covariance)
      each<3, 3>([&](int i, int j) {
        covariance[row][3 * i + j] = vertex.covariance(i, j) * unless_failed;
      });
    if (chi2) *chi2[row] = vertex.chi2 * unless_failed;
    if (ndf) *ndf[row] = vertex.ndf * unless_failed;
  }
};

struct RefitKernel {
  Shared shared;
  TrackArrays tracks;
  double cut;
  ResultRows momentum, covariance, weights;

  KOKKOS_FUNCTION void operator()(Index i) const {
    const Row row = Row::of(i, shared.tracks);
    const Index event = shared.event_of[i];
    if (shared.uses[i] != Use::taken || shared.estimates[event].status != code(TrackStatus::ok)) {
      fill_row(momentum, row, 3, not_a_number);
      fill_row(covariance, row, 9, not_a_number);
      fill_row(weights, row, 1, 0);
      return;
    }
    const VertexEstimate& vertex = shared.estimates[event];
    const LocalTrack track = shared.load(i);
    const GivenTrack given = tracks[row];
    const VertexConstraint constraint(track, vertex.position, true);
    const double weight = cut > 0 ? adaptive_weight(constraint.chi2, cut, 1) : 1;
    RefittedMomentum result =
        refit(track, constraint, weight, vertex.covariance,
              over(given.charge != 0 ? given.charge : 1, given.momentum), given.momentum);
    if (tracks.lacks_momentum(row)) each<3>([&](int k) { result.covariance(k, k) = infinity; });
    if (momentum) store3(momentum[row], result.momentum);
    if (covariance) store_symmetric(covariance[row], result.covariance);
    if (weights) *weights[row] = weight;
  }
};

// Returns the numbers of tracks and of events.
template <class Array>
std::pair<Index, Index> checked(std::string_view function, const Tracks<Array>& tracks,
                                const Events<Array>& events, const VertexFitOptions& options) {
  check_options(function, options.steps);
  require(options.max_iterations >= 2 && options.max_iterations <= 100, function,
          ": max_iterations must be from 2 to 100, not ", options.max_iterations);
  const double cut = options.outlier_cut.value_or(1);
  require(cut > 0 && cut < infinity, function, ": the outlier cut must be positive, not ", cut);
  const Index n = check_tracks(function, tracks);
  require(shape_of(tracks.covariance).has_value(), function, ": the tracks need a covariance");
  const Shape offsets = shape_of(events.offsets).value_or(Shape{2});
  require(offsets.squeezed().rank() <= 1 && offsets.size() >= 1, function,
          ": 'offsets' has the shape ", offsets, ", not [events + 1]");
  if (const auto start = shape_of(events.start); start && start->squeezed() != Shape{3})
    check_shape(function, "start", *start, {offsets.size() - 1, 3});
  return {n, offsets.size() - 1};
}

}  // namespace

void fit_vertices(const Context& context, const Field& field, const Tracks<ConstArrayRef>& tracks,
                  const Events<ConstArrayRef>& events, const VertexFitOptions& options,
                  const FittedVertices<ArrayRef>& results) {
  static constexpr const char* messages[] = {
      "elements {0} and {1} of 'offsets' are not two rows of the tracks, in order"};
  const char* function = "knode::fit_vertices";
  const auto [n, count] = checked(function, tracks, events, options);
  const Index batch =
      check_results(function,
                    {{"status", results.status, {count}},
                     {"position", results.position, {count, 3}},
                     {"covariance", results.covariance, {count, 3, 3}},
                     {"chi2", results.chi2, {count}},
                     {"ndf", results.ndf, {count}},
                     {"momentum", results.momentum, {n, 3}},
                     {"momentum_covariance", results.momentum_covariance, {n, 3, 3}},
                     {"weights", results.weights, {n}}},
                    {tracks.position, tracks.momentum, tracks.charge, tracks.covariance,
                     tracks.axes, events.offsets, events.start});
  const Index all_tracks = batch * n, all_events = batch * count;
  const Scratch numbers(context, Shared::track_size * all_tracks), event_of(context, all_tracks),
      uses(context, ceil_div(all_tracks, 2)),
      estimates(context, Shared::estimate_size * all_events);
  const Shared shared{n,
                      count,
                      all_tracks,
                      events.offsets,
                      {events.start, 3},
                      numbers.data(),
                      event_of.data<Index>(),
                      uses.data<Use>(),
                      estimates.data<VertexEstimate>()};
  const double cut = options.outlier_cut.value_or(0);

  ApproachKernel approach{
      {field.on_device(context.space()), options.steps}, shared, TrackArrays(tracks)};
  VertexKernel vertices{shared,
                        all_events,
                        cut,
                        false,
                        context.faults(batch, messages),
                        {results.position, 3},
                        {results.covariance, 9},
                        {results.chi2, 1},
                        {results.ndf, 1},
                        {results.status, 1}};
  for (int iteration = 0; iteration < options.max_iterations; ++iteration) {
    approach.shared.iteration = vertices.shared.iteration = iteration;
    vertices.last = iteration + 1 == options.max_iterations;
    for_each_track<2>("knode::fit_vertices::approach", context, all_tracks, approach);
    for_each_block<2>("knode::fit_vertices::move", context,
                      ceil_div(all_events, VertexKernel::warps), 500 * all_tracks, vertices,
                      VertexKernel::shared_size);
  }
  for_each_track<4>("knode::fit_vertices::refit", context, all_tracks,
                    RefitKernel{shared,
                                TrackArrays(tracks),
                                cut,
                                {results.momentum, 3},
                                {results.momentum_covariance, 9},
                                {results.weights, 1}});
}

FittedVertices<Value> fit_vertices(const Field& field, const Tracks<Value>& tracks,
                                   const Events<Value>& events, const VertexFitOptions& options) {
  const auto [n, count] = checked("fit_vertices", tracks, events, options);
  const SparseInputs inputs{tracks.position, tracks.momentum, tracks.charge, tracks.covariance,
                            tracks.axes,     events.offsets,  events.start};
  const auto gathered = [](auto port) {
    return FittedVertices<decltype(port(0))>{port(0), port(1), port(2), port(3),
                                             port(4), port(5), port(6), port(7)};
  };
  const Value first = tracks.position.graph().add(
      {.op = "fit_vertices",
       .inputs = inputs.present(),
       .outputs = {{count, 3}, {count, 3, 3}, {count}, {count}, {count}, {n, 3}, {n, 3, 3}, {n}},
       .forward = [=](const Context& context, const Frame& f) {
         fit_vertices(context, field, inputs.tracks(f), {inputs.at(f, 5), inputs.at(f, 6)}, options,
                      gathered([&](int k) { return f.out[k]; }));
       }});
  const auto fit = gathered([&](int k) { return first.with_port(k); });
  first.graph().declare_integer(fit.status);
  return fit;
}

}  // namespace knode
