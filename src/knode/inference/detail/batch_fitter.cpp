#include <knode/core/detail/launch.hpp>
#include <knode/core/runtime.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/inference/detail/batch_fitter.hpp>
#include <knode/inference/detail/block_fit.hpp>
#include <knode/inference/detail/search.hpp>

namespace knode::detail::inference {
namespace {

constexpr Index state_size = ceil_div(sizeof(FitState), sizeof(double));

// Beyond this size, a matrix for each fit costs more than it saves. The minimiser on the host then
// does all fits, without one.
bool has_matrices(Index variables) { return variables <= (on_gpu ? 1024 : 512); }

// Each block does one step of the fit in one entry of the objective's batch, and writes the next
// trial point to that entry.
struct StepKernel {
  enum class Step { begin, advance, probe, take_column };

  FitSettings settings;
  FitState* states;
  double* memory;
  Step step;
  Index column;
  const Index* ids;
  Source values, gradients;
  Target points;

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    const Index entry = block.rank(), n = settings.n;
    double* own = memory + ids[entry] * BlockFit::size(n);
    BlockFit fit(block, settings, states[ids[entry]], own);
    if (step == Step::begin) fit.begin(points[entry]);
    if (step == Step::advance) fit.advance(*values[entry], gradients[entry]);
    if (step == Step::take_column) fit.take_column(column, *values[entry], gradients[entry]);
    if (const Index next = step == Step::probe ? 0 : column + 1; step >= Step::probe)
      next < n ? fit.probe(next) : fit.take_hessian();
    block.for_each(0, n, [&](Index i) { points[entry][i] = own[BlockFit::trial_row * n + i]; });
  }
};

}  // namespace

// The state on the device during one call of `fit`.
struct BatchFitter::Device {
  using Step = StepKernel::Step;

  BatchObjective& objective;
  StepKernel kernel;
  std::vector<FitState> states;

  void run(Step step, Index column = 0) {
    kernel.step = step;
    kernel.column = column;
    kernel.ids = objective.ids();
    kernel.values = objective.values();
    kernel.gradients = objective.gradients();
    kernel.points = objective.points();
    const Index batch = objective.batch(), n = kernel.settings.n;
    for_each_block<2>("knode::fits::step", default_space(), batch, batch * (n + 16) * n, kernel);
  }

  // Makes these fits the batch, and copies one row of each fit's memory to the objective's points.
  void select(std::span<const Index> ids, BlockFit::Row row) const {
    const Index n = kernel.settings.n;
    objective.select(ids);
    gather_rows(default_space(), {kernel.memory + row * n, {BlockFit::size(n)}, std::ssize(states)},
                objective.ids(), objective.points());
  }

  std::vector<Index> in_phase(std::vector<Index> ids, FitState::Phase phase) {
    copy_to_host(default_space(), states.data(), kernel.states, std::span(states).size_bytes());
    std::erase_if(ids, [&](Index id) { return states[id].phase != phase; });
    return ids;
  }

  Vector download(std::span<const Index> ids, BlockFit::Row row) const {
    select(ids, row);
    Vector rows(ids.size() * kernel.settings.n);
    copy_to_host(default_space(), rows.data(), objective.points().data,
                 std::span(rows).size_bytes());
    return rows;
  }
};

BatchFitter::BatchFitter(BatchObjective& objective, Box box, const MinimizerOptions& options)
    : objective_(objective),
      box_(std::move(box)),
      options_(options),
      n_(objective.variables()),
      guess_("knode::fits::guess", has_matrices(n_) ? n_ * n_ : 0),
      settings_("knode::fits::settings", 4 * n_),
      states_(uploaded("knode::fits::states", default_space(),
                       std::vector<FitState>(objective.capacity()))),
      memory_("knode::fits::memory",
              has_matrices(n_) ? objective.capacity() * BlockFit::size(n_) : 0) {
  options_.kinks |= graph::has_kinks(objective.evaluator().graph());
}

double BatchFitter::entry_bytes(Index variables) {
  const Index own = has_matrices(variables) ? BlockFit::size(variables) : 8 * variables;
  return static_cast<double>(sizeof(double) * (own + state_size + 3 * variables));
}

Problem BatchFitter::problem(Index id, std::span<const double> start,
                             const std::vector<Index>& pinned) const {
  Problem problem{{start.begin(), start.end()}, box_.lower, box_.upper, {}, id};
  for (const Index v : pinned) problem.lower[v] = problem.upper[v] = start[v];
  return problem;
}

Index BatchFitter::capacity_for(Index batch, Index variables, double entry_bytes) {
  constexpr double hessian_bytes = 256 << 20;
  return std::max(batch, std::min(2 * variables, static_cast<Index>(hessian_bytes / entry_bytes)));
}

MinimizerOptions BatchFitter::on_host(const std::vector<Index>& pinned, bool covariance) const {
  MinimizerOptions options = options_;
  options.allow_idle |= !pinned.empty();
  options.covariance = covariance;
  return options;
}

double BatchFitter::tolerance() const { return Precision(options_).tolerance; }

void BatchFitter::set_guess(Matrix covariance) {
  covariance_ = std::move(covariance);
  if (!has_matrices(n_)) return;
  const Inversion precision = invert(covariance_);
  steps_.resize(n_);
  for (Index i = 0; i < n_; ++i)
    steps_[i] = Precision(options_).step *
                std::sqrt(precision ? 1 / precision.inverse(i, i) : covariance_(i, i));
  copy_to_device(default_space(), guess_.data(), covariance_.values.data(),
                 n_ * n_ * sizeof(double));
}

Minimum BatchFitter::calibrate(Index id, const Vector& start, const std::vector<Index>& pinned) {
  Minimum minimum = std::move(
      minimize(objective_, {problem(id, start, pinned)}, on_host(pinned, has_matrices(n_)))[0]);
  if (!has_matrices(n_)) return minimum;
  set_guess(completed({n_, minimum.covariance}, guessed_scales(start, box_)));
  return minimum;
}

// Fits that have ended keep their entries until a quarter of the batch has ended, because moving
// the data costs time too.
void BatchFitter::descend(Device& device, std::vector<Index> ids) {
  for (bool reselect = true; !ids.empty();) {
    if (reselect) device.select(ids, BlockFit::trial_row);
    objective_.evaluate();
    device.run(Device::Step::advance);
    ids = device.in_phase(std::move(ids), FitState::searching);
    reselect = 4 * std::ssize(ids) <= 3 * objective_.batch();
  }
}

// All fits take the same column at a time, so their data stays where it is.
void BatchFitter::measure_hessians(Device& device, const std::vector<Index>& ids) {
  objective_.select(ids);
  device.run(Device::Step::probe);
  for (Index column = 0; column < n_; ++column) {
    objective_.evaluate();
    device.run(Device::Step::take_column, column);
  }
}

BatchFitter::Device BatchFitter::upload_settings(const std::vector<Index>& pinned, Index count,
                                                 bool is_trusted) {
  Vector rows(n_);
  for (const Index v : pinned) rows[v] = 1;
  for (const Vector* row : {&box_.lower, &box_.upper, &steps_})
    rows.insert(rows.end(), row->begin(), row->end());
  copy_to_device(default_space(), settings_.data(), rows.data(), std::span(rows).size_bytes());
  const Precision precision(options_);
  const Index usual_budget = 100 + 2 * n_, limit = options_.max_evaluations;
  const FitSettings settings{
      .n = n_,
      .lower = settings_.data() + n_,
      .upper = settings_.data() + 2 * n_,
      .pinned = settings_.data(),
      .steps = settings_.data() + 3 * n_,
      .guess = guess_.data(),
      .tolerance = precision.tolerance,
      .kink_allowance = precision.kink_allowance,
      .budget = static_cast<int>(limit > 0 ? std::min(usual_budget, limit) : usual_budget),
      .is_trusted = is_trusted};
  return {objective_,
          {settings, states_.data<FitState>(), memory_.data()},
          std::vector<FitState>(count)};
}

Fits BatchFitter::fit(const Vector& starts, const std::vector<Index>& pinned, Check check) {
  // A measured Hessian also confirms a later point whose objective is lower by less than this.
  constexpr double near = 0.02;
  constexpr int most_hessians = 4;
  const std::vector<Index> all = first_indices(std::ssize(starts) / n_);
  if (!has_matrices(n_)) {
    Fits fits{starts, Vector(starts.size(), not_a_number), Vector(all.size()),
              std::vector<bool>(all.size())};
    refit(starts, all, pinned, check, fits);
    return fits;
  }
  const bool is_trusted = check == Check::trust && n_ > small_problem;
  Device device = upload_settings(pinned, std::ssize(all), is_trusted);
  objective_.select(all);
  copy_to_device(default_space(), objective_.points().data, starts.data(),
                 std::span(starts).size_bytes());
  device.run(Device::Step::begin);
  descend(device, all);

  std::vector<Index> open;
  if (!is_trusted) open = device.in_phase(all, FitState::settled);
  for (int round = 0; round < most_hessians && !open.empty(); ++round) {
    const std::vector<FitState> before = device.states;
    measure_hessians(device, open);
    descend(device, device.in_phase(open, FitState::searching));
    std::erase_if(open, [&](Index id) {
      return device.states[id].phase != FitState::settled ||
             before[id].value - device.states[id].value < near;
    });
  }

  Fits fits{device.download(all, BlockFit::x_row), is_trusted
                                                       ? Vector(starts.size(), not_a_number)
                                                       : device.download(all, BlockFit::error_row)};
  for (const FitState& state : device.states) {
    fits.values.push_back(state.value);
    fits.converged.push_back(state.phase == FitState::settled);
  }
  for (const Index id : open) fits.converged[id] = false;
  std::vector<Index> failed;
  std::ranges::copy_if(all, std::back_inserter(failed),
                       [&](Index id) { return !fits.converged[id]; });
  refit(starts, failed, pinned, check, fits);
  return fits;
}

Vector BatchFitter::lowest(const Vector& candidates, Index count) {
  const Buffer on_device = uploaded("knode::fits::candidates", default_space(), candidates);
  objective_.select(first_indices(count));
  Vector rows(count * n_), least(count, not_a_number), values(count);
  for (Index first = 0; first < std::ssize(candidates); first += n_) {
    objective_.evaluate_at({on_device.data() + first, {n_}});
    copy_to_host(default_space(), values.data(), objective_.values().data, count * sizeof(double));
    for (Index id = 0; id < count; ++id) {
      if (!(values[id] < least[id] || std::isnan(least[id]))) continue;
      least[id] = values[id];
      std::copy_n(&candidates[first], n_, &rows[id * n_]);
    }
  }
  return rows;
}

void BatchFitter::refit(const Vector& starts, const std::vector<Index>& ids,
                        const std::vector<Index>& pinned, Check check, Fits& fits) {
  std::vector<Problem> problems;
  problems.reserve(ids.size());
  for (const Index id : ids)
    problems.push_back(problem(id, std::span(starts).subspan(id * n_, n_), pinned));
  // If each fit returns a matrix, only a few fits run at a time.
  const MinimizerOptions options = on_host(pinned, check == Check::errors || n_ <= largest_dense);
  const Index together = options.covariance ? problems_at_a_time(n_) : std::ssize(problems);
  for (Index first = 0; first < std::ssize(problems); first += together) {
    const std::vector some(problems.begin() + first,
                           problems.begin() + std::min(first + together, std::ssize(problems)));
    const std::vector<Minimum> minima = minimize(objective_, some, options);
    for (std::size_t k = 0; k < some.size(); ++k) {
      const Minimum& minimum = minima[k];
      const Index id = some[k].id;
      fits.converged[id] = check == Check::errors ? minimum.converged() : minimum.found_value();
      fits.values[id] = minimum.value;
      for (Index i = 0; i < n_; ++i) {
        fits.points[id * n_ + i] = minimum.point[i];
        fits.errors[id * n_ + i] =
            options.covariance ? std::sqrt(minimum.covariance[i * (n_ + 1)]) : not_a_number;
      }
    }
  }
}

}  // namespace knode::detail::inference
