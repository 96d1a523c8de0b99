#include <knode/core/detail/launch.hpp>
#include <knode/core/detail/random.hpp>
#include <knode/density/detail/sampler.hpp>
#include <knode/graph/detail/graph_copy.hpp>
#include <knode/graph/evaluator.hpp>
#include <knode/pdf/detail/device_model.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

namespace knode::detail::density {
namespace {

constexpr int most_axes = pdf::ModelLimits::observables;

// The cells of the envelope, with the last axis running fastest.
struct Grid {
  int axes = 0;
  Index cells = 1;
  int extents[most_axes];
  const double* edges[most_axes];
};

// The counters that a round of proposals reports, in this order.
enum Tally { waiting_rows, trials, exceeded, invalid, tallies };

// The random numbers of one attempt of a row. They choose the cell, then decide the acceptance, and
// then give the coordinates.
struct Attempt {
  std::uint64_t seed;
  std::uint32_t toy;
  Index row, number;

  KOKKOS_FUNCTION double draw(int k) const {
    return uniform(seed, row, static_cast<std::uint32_t>(number * (most_axes + 2) + k), toy);
  }
};

struct Kernels {
  Grid grid;
  std::uint64_t seed;
  std::uint32_t toy;
  double conditions;
  bool picks_conditions;
  const double *heights, *cumulative;
  double* seen;  ///< the largest density in each cell, or that above the envelope

  /// The present proposals. There are `tries` of them for each of the rows from `first` on.
  double *coordinates[most_axes + 1], *cells;
  const double* densities;
  Index first, tries;

  /// The rows that wait for an event, or null for all rows. The second list is for the next round.
  const double* waiting;
  double *still_waiting, *attempts, *tally;
  double* results[most_axes + 2];

  KOKKOS_FUNCTION void place(Index slot, Index cell, const Attempt& attempt,
                             double condition) const {
    cells[slot] = static_cast<double>(cell);
    for (int a = grid.axes - 1; a >= 0; cell /= grid.extents[a--]) {
      const double* edge = grid.edges[a] + cell % grid.extents[a];
      coordinates[a][slot] = edge[0] + (edge[1] - edge[0]) * attempt.draw(2 + a);
    }
    coordinates[grid.axes][slot] = Kokkos::floor(condition);
  }

  KOKKOS_FUNCTION Attempt attempt_of(Index k, Index t) const {
    const Index row = waiting ? static_cast<Index>(waiting[first + k]) : first + k;
    return {seed, toy, row, t + (waiting ? static_cast<Index>(attempts[row]) : 0)};
  }
};

// Places the trial points. They visit the cells in turn, and are the same for all seeds.
struct TrialKernel : Kernels {
  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index slot) {
      const Attempt attempt{0, 0, first + slot, 0};
      place(slot, attempt.row % grid.cells, attempt, conditions * attempt.draw(0));
    });
  }
};

struct LargestKernel : Kernels {
  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index slot) {
      const double f = densities[slot];
      Kokkos::atomic_max(seen + static_cast<Index>(cells[slot]), f < infinity ? f : infinity);
      if (f < 0) Kokkos::atomic_max(tally + invalid, -f);
    });
  }
};

struct ProposalKernel : Kernels {
  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index slot) {
      const Attempt attempt = attempt_of(slot / tries, slot % tries);
      const double u = attempt.draw(0) * cumulative[grid.cells - 1];
      Index cell = 0;
      for (Index left = grid.cells; left > 1; left -= left / 2)
        cell += cumulative[cell + left / 2 - 1] < u ? left / 2 : 0;
      place(slot, cell, attempt,
            conditions == 1    ? 0
            : picks_conditions ? conditions * uniform(~seed, attempt.row, 0, toy)
                               : Kokkos::fmod(static_cast<double>(attempt.row), conditions));
    });
  }
};

// A row takes the first of its proposals that is accepted, so the rounds have no effect on its
// event.
struct AcceptanceKernel : Kernels {
  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    double count = 0;
    tile.inspect([&](Index k) {
      const Attempt start = attempt_of(k, 0);
      for (Index t = 0; t < tries; ++t) {
        const Index slot = k * tries + t, cell = static_cast<Index>(cells[slot]);
        const double f = densities[slot];
        ++count;
        if (!(f >= 0 && f < infinity)) Kokkos::atomic_max(tally + invalid, f < 0 ? -f : infinity);
        if (f > heights[cell]) {
          Kokkos::atomic_max(seen + cell, f);
          Kokkos::atomic_max(tally + exceeded, 1.0);
        }
        if (!(attempt_of(k, t).draw(1) * heights[cell] < f)) continue;
        for (int a = 0; a <= grid.axes; ++a) results[a][start.row] = coordinates[a][slot];
        results[grid.axes + 1][start.row] = uniform(~seed, start.row, 1, toy);
        return;
      }
      attempts[start.row] = static_cast<double>(start.number + tries);
      still_waiting[static_cast<Index>(Kokkos::atomic_fetch_add(tally + waiting_rows, 1.0))] =
          static_cast<double>(start.row);
    });
    count = tile.block.combine(count);
    if (tile.block.lane() == 0) Kokkos::atomic_add(tally + trials, count);
  }
};

struct SpareRowKernel : Kernels {
  KOKKOS_FUNCTION void operator()(const Tile& tile) const {
    tile.inspect([&](Index k) {
      for (int a = 0; a < grid.axes; ++a) results[a][first + k] = grid.edges[a][0];
      results[grid.axes][first + k] = 0;
      results[grid.axes + 1][first + k] = -1;
    });
  }
};

enum Failure { negative, unbounded, inefficient, incomplete, no_failure };
constexpr const char* failures[] = {
    "the density is negative or not finite in part of the range",
    "the density exceeds the envelope from which events are drawn by far; if it has a narrow peak, "
    "give its place as 'peaks' or raise 'fineness'",
    "fewer than 1 of 10,000 proposed events would be accepted; "
    "give a narrow peak's place as 'peaks', or raise 'fineness'",
    "the events that are accepted do not account for the density's "
    "integral, so they would be biased; if it has a "
    "narrow peak, give its place as 'peaks' or raise 'fineness', "
    "and check any 'integral' that you have given"};

// The node's inputs are the density's, the edges of each axis, and the three scalars.
class Sampler {
 public:
  Sampler(const ExecutionSpace& space, const Sampling& sampling, const Frame& frame)
      : space_(space),
        sampling_(sampling),
        copy_(sampling.density->graph),
        slots_(sampling.density->density.shape().size()) {
    const SampledDensity& original = *sampling.density;
    for (const Value& input : original.inputs) add_external(input);
    for (std::size_t a = 0; a < original.coordinates.size(); ++a)
      kernels_.coordinates[a] = add_external(original.coordinates[a]);
    density_ = copy_(original.density);
    evaluator_.emplace(copy_.graph(), EvaluatorOptions{.space = &space, .outputs = {density_}});
    Grid& grid = kernels_.grid;
    for (; grid.axes < std::ssize(sampling.axes); ++grid.axes)
      grid.cells *= grid.extents[grid.axes] =
          static_cast<int>(frame.in[original.inputs.size() + grid.axes].size()) - 1;
    kernels_.heights = heights_ = allocate(grid.cells);
    kernels_.cumulative = cumulative_ = allocate(grid.cells);
    kernels_.seen = allocate(grid.cells);
    kernels_.cells = allocate(slots_);
    kernels_.tally = allocate(tallies);
    kernels_.attempts = allocate(sampling.rows);
    for (double*& list : lists_) list = allocate(sampling.rows);
    kernels_.seed = sampling.seed;
    kernels_.picks_conditions = sampling.is_poisson;
  }

  void forward(const Context& context, const Frame& frame) {
    const Index batch = frame.out[0].batch;
    const FaultSink faults = context.faults(batch, failures);
    for (Index entry = 0; entry < batch && !context.dry_run(); ++entry) {
      const auto scalar = [&](int k) {
        return downloaded(frame.in.end()[k].entry(entry).data, 1)[0];
      };
      const double toy = scalar(-3), size = scalar(-2);
      const double count = !(size > 0)            ? 0
                           : sampling_.is_poisson ? Draws(sampling_.seed, toy, -1).poisson(size)
                                                  : std::round(size);
      const auto events = static_cast<Index>(std::min(count, static_cast<double>(sampling_.rows)));
      kernels_.toy = static_cast<std::uint32_t>(toy);
      kernels_.conditions = std::max(scalar(-1), 1.0);
      for (std::size_t k = 0; k < frame.out.size(); ++k)
        kernels_.results[k] = frame.out[k].entry(entry).data;
      take_model(frame, entry);
      const Failure failure = events == 0 ? no_failure : draw(context, events);
      kernels_.first = failure == no_failure ? events : 0;
      launch<SpareRowKernel>(context, sampling_.rows - kernels_.first);
      if (failure != no_failure) report(context, faults, entry, failure);
    }
  }

  static void report(const Context& context, const FaultSink& faults, Index entry, int failure) {
    for_each_block(
        label, context, 1, 1, KOKKOS_LAMBDA(const Block&) { record(faults, entry, 0, failure); });
  }

 private:
  using Numbers = std::vector<double>;
  static constexpr const char* label = "knode::density::sample";

  double* allocate(Index size) {
    return memory_.emplace_back(label, std::max<Index>(size, 1)).data();
  }

  double* add_external(const Value& placeholder) {
    const ConstArrayRef array(allocate(placeholder.shape().size()), placeholder.shape());
    copy_.replace(placeholder,
                  externals_.emplace_back(copy_.graph().external(text(externals_.size()), array)));
    return memory_.back().data();
  }

  Numbers downloaded(const double* from, Index size) const {
    Numbers numbers(size);
    copy_to_host(space_, numbers.data(), from, std::span(numbers).size_bytes());
    return numbers;
  }

  void upload(double* to, const Numbers& numbers) const {
    copy_to_device(space_, to, numbers.data(), std::span(numbers).size_bytes());
  }

  template <class Kernel>
  void launch(const Context& context, Index size) const {
    for_each_tile(label, context, {1, size, 8 * transcendental}, Kernel{kernels_});
  }

  // Copies the model's inputs. The envelope is kept if they have not changed, so toys with the same
  // true parameters share it.
  void take_model(const Frame& frame, Index entry) {
    const std::size_t inputs = sampling_.inputs.size();
    model_.resize(inputs + sampling_.axes.size());
    for (std::size_t k = 0; k < model_.size(); ++k) {
      const ConstArrayRef array = frame.in[k].entry(entry);
      if (k >= inputs) kernels_.grid.edges[k - inputs] = array.data;
      if (entry > 0 && frame.in[k].batch == 1) continue;
      Numbers numbers = downloaded(array.data, array.size());
      if (numbers == model_[k]) continue;
      if (k < inputs) upload(memory_[k].data(), numbers), evaluator_->touch(externals_[k]);
      model_[k] = std::move(numbers);
      envelope_.clear();
    }
  }

  // Computes the densities of the present proposals, and returns false if that has a fault. The
  // slots beyond the present proposals still hold earlier ones.
  bool compute_densities() {
    for (const Value& coordinate : std::span(externals_).subspan(sampling_.inputs.size()))
      evaluator_->touch(coordinate);
    const std::vector<Fault> faults = evaluator_->compute({density_});
    kernels_.densities = evaluator_->device_array(density_).data;
    return faults.empty();
  }

  // Each cell gets the largest of its own height and its neighbours'.
  void spread(Numbers& heights) const {
    const Grid& grid = kernels_.grid;
    Index stride = 1;
    for (int a = grid.axes - 1; a >= 0; stride *= grid.extents[a--]) {
      const Numbers own = heights;
      for (Index cell = 0; sampling_.axes[a].is_smooth && cell < grid.cells; ++cell) {
        if (cell / stride % grid.extents[a] == 0) continue;
        heights[cell] = std::max(heights[cell], own[cell - stride]);
        heights[cell - stride] = std::max(heights[cell - stride], own[cell]);
      }
    }
  }

  Failure find_envelope(const Context& context) {
    const Grid& grid = kernels_.grid;
    volumes_ = {1};
    for (const Numbers& edges : std::span(model_).subspan(sampling_.inputs.size())) {
      for (const double outer : std::exchange(volumes_, {})) {
        for (std::size_t k = 1; k < edges.size(); ++k)
          volumes_.push_back(outer * (edges[k] - edges[k - 1]));
      }
    }
    upload(kernels_.seen, Numbers(grid.cells));
    upload(kernels_.tally, Numbers(tallies));
    const Index per_cell = std::clamp<Index>((1 << 18) / grid.cells, 2, 32),
                trial_points = grid.cells * per_cell;
    for (kernels_.first = 0; kernels_.first < trial_points; kernels_.first += slots_) {
      launch<TrialKernel>(context, slots_);
      if (!compute_densities()) return negative;
      launch<LargestKernel>(context, std::min(slots_, trial_points - kernels_.first));
    }
    Numbers heights = downloaded(kernels_.seen, grid.cells);
    for (Index cell = 0; cell < grid.cells; ++cell)
      heights[cell] = volumes_[cell] > 0 ? heights[cell] : 0;
    mean_density_ = 1 / std::accumulate(volumes_.begin(), volumes_.end(), 0.0);
    if (std::ranges::count(heights, infinity) > 0 ||
        is_invalid(downloaded(kernels_.tally, tallies)))
      return negative;
    // If one trial point stands for much of the probability, the points may have missed as much.
    const bool is_smooth = std::ranges::any_of(sampling_.axes, &Sampling::Axis::is_smooth);
    for (Index cell = 0; is_smooth && cell < grid.cells; ++cell) {
      if (heights[cell] * volumes_[cell] > 0.05 * static_cast<double>(per_cell)) return incomplete;
    }
    spread(heights);
    constexpr double margin = 1.15, least_share = 0.05;
    for (double& height : heights) height = margin * height + least_share * mean_density_;
    use(envelope_ = std::move(heights));
    return no_failure;
  }

  bool is_invalid(const Numbers& tally) const { return tally[invalid] > 1e-9 * mean_density_; }

  void use(const Numbers& heights) {
    Numbers cumulative(heights.size());
    volume_ = 0;
    for (std::size_t cell = 0; cell < heights.size(); ++cell)
      cumulative[cell] = volume_ += heights[cell] * volumes_[cell];
    upload(heights_, heights);
    upload(cumulative_, cumulative);
    upload(kernels_.seen, Numbers(heights.size()));
    is_raised_ = &heights != &envelope_;
  }

  // An envelope that was raised for one toy is not kept, so a toy does not depend on earlier toys.
  Failure draw(const Context& context, Index events) {
    if (const Failure failure = envelope_.empty() ? find_envelope(context) : no_failure;
        failure != no_failure)
      return failure;
    if (is_raised_) use(envelope_);
    Numbers heights;
    constexpr int most_starts = 40;
    constexpr double largest_volume = 1e4;
    for (int start = 0; start < most_starts; ++start) {
      if (!(volume_ <= largest_volume)) return start == 0 ? inefficient : unbounded;
      const Numbers tally = propose(context, events);
      if (is_invalid(tally)) return negative;
      if (tally[exceeded] == 0)
        return tally[waiting_rows] == 0 && is_plausible(tally[trials], events) ? no_failure
                                                                               : incomplete;
      Numbers seen = downloaded(kernels_.seen, kernels_.grid.cells);
      if (heights.empty()) heights = envelope_;
      // A high density where the envelope was low belongs to a peak that could be anywhere else
      // too.
      double everywhere = 0;
      for (std::size_t cell = 0; cell < seen.size(); ++cell) {
        if (seen[cell] > 8 * heights[cell] && heights[cell] < 10 * mean_density_)
          everywhere = std::max(everywhere, seen[cell]);
      }
      spread(seen);
      for (std::size_t cell = 0; cell < seen.size(); ++cell)
        heights[cell] = std::max({heights[cell], 2 * seen[cell], everywhere});
      use(heights);
    }
    return unbounded;
  }

  // Returns the most trials that the events can plausibly take. The number of trials of one event
  // has a geometric distribution, whose mean is the envelope's volume. The bound is 7 standard
  // deviations, with room for the long tail and for the error of a numerical integral.
  double most_trials(Index events) const {
    const auto n = static_cast<double>(events);
    return volume_ * (1.01 * n + 7 * std::sqrt(n * std::max(1 - 1 / volume_, 0.0)) + 30);
  }

  bool is_plausible(double count, Index events) const {
    return count <= most_trials(events) &&
           count >= 2 * volume_ * static_cast<double>(events) - most_trials(events);
  }

  // Proposes points until every row has its event or something is wrong, and returns the tally.
  Numbers propose(const Context& context, Index events) {
    Numbers tally(tallies);
    kernels_.waiting = nullptr;
    for (Index rows = events, round = 0; rows > 0;
         rows = static_cast<Index>(tally[waiting_rows]), ++round) {
      tally[waiting_rows] = 0;
      upload(kernels_.tally, tally);
      kernels_.still_waiting = lists_[round % 2];
      kernels_.tries = std::clamp<Index>(slots_ / rows, 1, static_cast<Index>(16 * volume_) + 1);
      for (kernels_.first = 0; kernels_.first < rows; kernels_.first += slots_) {
        const Index some = std::min(slots_, rows - kernels_.first);
        launch<ProposalKernel>(context, some * kernels_.tries);
        if (!compute_densities()) return {0, 0, 0, infinity};
        launch<AcceptanceKernel>(context, some);
      }
      tally = downloaded(kernels_.tally, tallies);
      kernels_.waiting = lists_[round % 2];
      if (is_invalid(tally) || tally[trials] > most_trials(events)) break;
    }
    return tally;
  }

  const ExecutionSpace& space_;
  const Sampling& sampling_;
  graph::GraphCopy copy_;
  Index slots_;
  std::deque<Buffer> memory_;  ///< first that of the externals
  std::vector<Value> externals_;
  Value density_;
  std::optional<Evaluator> evaluator_;
  Kernels kernels_{};
  double *heights_, *cumulative_, *lists_[2];

  std::vector<Numbers> model_;  ///< the inputs and the edges that the envelope was found for
  Numbers volumes_, envelope_;
  double mean_density_ = 0, volume_ = 0;
  bool is_raised_ = false;
};

}  // namespace

Value add_sampler(const Sampling& sampling) {
  Node node{
      .op = "generate",
      .inputs = sampling.inputs,
      .outputs = std::vector(sampling.axes.size() + 2, Shape{sampling.rows}),
      .forward = [](const Context& context,
                    const Frame& frame) { pdf::state_of<Sampler>(frame).forward(context, frame); },
      .prepare = [kept = std::make_shared<Sampling>(sampling)](
                     const ExecutionSpace& space,
                     const Frame& frame) { return std::make_shared<Sampler>(space, *kept, frame); },
      .replayable = false};
  for (const Sampling::Axis& axis : sampling.axes) node.inputs.push_back(axis.edges);
  node.inputs.insert(node.inputs.end(), {sampling.toy, sampling.size, sampling.conditions});
  return sampling.toy.graph().add(std::move(node));
}

}  // namespace knode::detail::density
