#pragma once

// One fit by projected BFGS, which runs in one block of a kernel. All lanes of the block take every
// decision, from the same numbers, so they never diverge.

#include <knode/core/detail/block.hpp>
#include <knode/inference/detail/step_rules.hpp>

namespace knode::detail::inference {

struct FitState {
  enum Phase { starting, searching, settled, failed };

  double value, edm, step;
  double restarted_at;  ///< the value at which the matrix was last set back to the guess
  Phase phase;
  int evaluations, rejections;
  /// Whether the slope flattened over the last step, which confirms the matrix.
  bool saw_curvature;
};

/// What all fits of a batch share.
struct FitSettings {
  Index n;
  const double *lower, *upper;
  const double* pinned;  ///< 1 for a variable that stays at its start
  const double* steps;   ///< for differences of the gradient
  const double* guess;   ///< the guess at the covariance
  double tolerance, kink_allowance;
  int budget;
  bool is_trusted;  ///< whether no Hessian will confirm the end
};

/// The fit's matrix is the Hessian, to which the sweep operator has been applied for each free
/// variable. The block of the free variables is then minus the inverse of their Hessian, with the
/// other variables held. A sweep can be undone, so a variable can reach and leave its limit any
/// number of times.
class BlockFit {
 public:
  enum Row {
    x_row,
    trial_row,
    error_row,
    gradient_row,
    direction_row,
    role_row,
    spare_row,
    other_row,
    rows
  };

  KOKKOS_FUNCTION static Index size(Index n) { return n * (rows + n); }

  KOKKOS_FUNCTION BlockFit(const Block& block, const FitSettings& settings, FitState& stored,
                           double* memory)
      : block_(block),
        s_(settings),
        n_(settings.n),
        stored_(stored),
        state_(stored),
        memory_(memory) {
    block.barrier();
  }

  KOKKOS_FUNCTION void begin(const double* start) {
    state_ = {.restarted_at = infinity, .phase = FitState::starting};
    each([&](Index i) {
      x()[i] = trial()[i] = start[i];
      row(error_row)[i] = not_a_number;
    });
    take_guess();
    save();
  }

  /// Takes the objective at the trial point, and chooses the next trial point.
  KOKKOS_FUNCTION void advance(double value, const double* slopes) {
    if (state_.phase >= FitState::settled) return;
    ++state_.evaluations;
    if (state_.phase == FitState::searching) {
      test_trial(value, slopes);
    } else if (Kokkos::isfinite(value)) {
      move_to_trial(value, slopes);
    } else {
      state_.phase = FitState::failed;
    }
    if (state_.phase == FitState::settled && s_.is_trusted) confirm_by_guess();
    if (state_.phase == FitState::searching && state_.evaluations >= s_.budget)
      state_.phase = FitState::failed;
    save();
  }

  /// Sets the trial point to the point from which column j of the Hessian is measured.
  KOKKOS_FUNCTION void probe(Index j) {
    const double step = s_.upper[j] - x()[j] >= Kokkos::min(s_.steps[j], x()[j] - s_.lower[j])
                            ? s_.steps[j]
                            : -s_.steps[j];
    each([&](Index i) { trial()[i] = i == j ? clamped(i, x()[i] + step) : x()[i]; });
  }

  KOKKOS_FUNCTION void take_column(Index j, double value, const double* slopes) {
    const double per_step = 1 / (trial()[j] - x()[j]) + 0 * value;
    each([&](Index i) { matrix()[j * n_ + i] = (slopes[i] - g()[i]) * per_step; });
  }

  /// Computes the errors once all columns have been taken, and resumes the search if the EDM by
  /// that Hessian is too large.
  KOKKOS_FUNCTION void take_hessian() {
    double* diagonal = row(other_row);
    each([&](Index i) {
      for (Index j = 0; j < i; ++j) at(i, j) = at(j, i) = (at(i, j) + at(j, i)) / 2;
      diagonal[i] = at(i, i);
    });
    const bool any_held = any([&](Index i) { return is_held(i); });
    each([&](Index i) { role()[i] = any_held && diagonal[i] == 0 && g()[i] == 0 ? idle : held; });
    for (Index k = 0; k < n_; ++k) {
      if (role()[k] == idle || is_held(k)) continue;
      if (!(at(k, k) > 1e-9 * Kokkos::abs(diagonal[k]))) return end(FitState::failed);
      sweep(k);
    }
    each([&](Index i) {
      const double variance = role()[i] == free ? -2 * at(i, i) : 2 / diagonal[i];
      row(error_row)[i] = variance < infinity ? Kokkos::sqrt(variance) : not_a_number;
    });
    state_.saw_curvature = true;
    state_.rejections = 0;
    choose_direction();
    save();
  }

 private:
  static constexpr double free = 0, held = 1, idle = 2;

  KOKKOS_FUNCTION double* row(Row r) const { return memory_ + r * n_; }
  KOKKOS_FUNCTION double* x() const { return row(x_row); }
  KOKKOS_FUNCTION double* g() const { return row(gradient_row); }
  KOKKOS_FUNCTION double* trial() const { return row(trial_row); }
  KOKKOS_FUNCTION double* direction() const { return row(direction_row); }
  KOKKOS_FUNCTION double* role() const { return row(role_row); }
  KOKKOS_FUNCTION double* matrix() const { return row(rows); }
  KOKKOS_FUNCTION double& at(Index i, Index j) const { return matrix()[i * n_ + j]; }

  KOKKOS_FUNCTION void save() const {
    if (block_.lane() == 0) stored_ = state_;
  }
  KOKKOS_FUNCTION void end(FitState::Phase phase) {
    state_.phase = phase;
    save();
  }

  template <class Body>
  KOKKOS_FUNCTION void each(Body body) const {
    block_.barrier();
    Tile{block_, 0, 0, n_}.inspect(body);
    block_.barrier();
  }

  // Returns the sum of term(i) to every lane, and every lane must call it. For a short sum, it is
  // faster if each lane adds all terms than if the lanes share the work.
  template <class Term>
  KOKKOS_FUNCTION double sum(Term term) const {
    const bool is_shared = on_gpu && n_ > Block::warp;
    const Index stride = is_shared ? Block::lanes : 1;
    double total = 0;
    for (Index i = is_shared ? block_.lane() : 0; i < n_; i += stride) total += term(i);
    return is_shared ? block_.combine(total) : total;
  }

  template <class Condition>
  KOKKOS_FUNCTION bool any(Condition condition) const {
    return sum([&](Index i) { return condition(i) ? 1.0 : 0.0; }) > 0;
  }

  // Calls use(i, element) for each element of a column. The loads of several are in flight at once.
  template <class Use>
  KOKKOS_FUNCTION void walk_down(const double* column, Use use) const {
    constexpr int in_flight = 16;
    Index first = 0;
    for (; first + in_flight <= n_; first += in_flight) {
      double loaded[in_flight];
      for (int k = 0; k < in_flight; ++k) loaded[k] = column[(first + k) * n_];
      for (int k = 0; k < in_flight; ++k) use(first + k, loaded[k]);
    }
    for (; first < n_; ++first) use(first, column[first * n_]);
  }

  // Sets each element of the matrix to next(i, j, element). A lane walks down a column.
  template <class Next>
  KOKKOS_FUNCTION void change_matrix(Next next) const {
    if constexpr (on_gpu) {
      each([&](Index j) {
        walk_down(&at(0, j), [&](Index i, double element) { at(i, j) = next(i, j, element); });
      });
    } else {
      for (Index i = 0; i < n_; ++i)
        block_.for_each(0, n_, [&, line = &at(i, 0)](Index j) { line[j] = next(i, j, line[j]); });
    }
  }

  // Multiplies the free variables' block of a symmetric matrix by the vector with the elements
  // in(i), and writes the product to `out`. The elements of the other variables become 0.
  template <class In>
  KOKKOS_FUNCTION void multiply(const double* whole, In in, double* out) const {
    double* masked = row(spare_row);
    each([&](Index i) { masked[i] = role()[i] == free ? in(i) : 0; });
    each([&](Index i) {
      if (role()[i] != free) {
        out[i] = 0;
      } else if constexpr (on_gpu) {
        double total = 0;
        walk_down(whole + i, [&](Index j, double element) { total += element * masked[j]; });
        out[i] = total;
      } else {
        out[i] = block_.lane_sum(0, n_, pairs(whole + i * n_, masked),
                                 [](Index, Pair p) { return p.first * p.second; });
      }
    });
  }

  KOKKOS_FUNCTION void take_guess() const {
    each([&](Index i) { role()[i] = free; });
    block_.for_each(0, n_ * n_, [&](Index i) { matrix()[i] = -s_.guess[i] / 2; });
    block_.barrier();
  }

  // BFGS updates can spoil the matrix, whose EDM is then far too small. So the search starts again
  // from the guess if the EDM by the guess is much larger, for as long as such restarts lower the
  // objective.
  KOKKOS_FUNCTION void confirm_by_guess() {
    if (!(state_.value < state_.restarted_at - 100 * s_.tolerance)) return;
    double* step = row(other_row);
    multiply(s_.guess, elements(g()), step);
    if (sum([&](Index i) { return g()[i] * step[i]; }) / 4 <= 300 * s_.tolerance) return;
    state_.restarted_at = state_.value;
    state_.rejections = 0;
    take_guess();
    choose_direction();
  }

  // Frees a held variable, or holds a free one.
  KOKKOS_FUNCTION void sweep(Index k) const {
    double* column = row(spare_row);
    const bool was_free = role()[k] == free;
    const double inverse = 1 / at(k, k);
    each([&](Index i) { column[i] = at(k, i); });
    change_matrix([=](Index i, Index j, double a) { return a - column[i] * column[j] * inverse; });
    each([&](Index i) {
      at(i, k) = at(k, i) = i == k ? -inverse : column[i] * (was_free ? -inverse : inverse);
      if (i == k) role()[k] = was_free ? held : free;
    });
  }

  KOKKOS_FUNCTION double clamped(Index i, double value) const {
    return Kokkos::clamp(value, s_.lower[i], s_.upper[i]);
  }
  KOKKOS_FUNCTION bool blocks(Index i, double move) const {
    return (move < 0 && x()[i] <= s_.lower[i]) || (move > 0 && x()[i] >= s_.upper[i]);
  }
  KOKKOS_FUNCTION bool is_held(Index i) const { return s_.pinned[i] != 0 || blocks(i, -g()[i]); }

  // Returns the length of the step at which variable i meets its limit.
  KOKKOS_FUNCTION double reach(Index i) const {
    const double d = direction()[i];
    return d == 0 ? infinity : ((d > 0 ? s_.upper[i] : s_.lower[i]) - x()[i]) / d;
  }

  // Computes the Newton direction, and returns the slope along it.
  KOKKOS_FUNCTION double newton_direction() const {
    multiply(matrix(), elements(g()), direction());
    return sum([&](Index i) { return g()[i] * direction()[i]; });
  }

  KOKKOS_FUNCTION void choose_direction() {
    const auto changes_role = [&](Index k) {
      return role()[k] != idle && is_held(k) == (role()[k] == free);
    };
    for (Index k = any(changes_role) ? 0 : n_; k < n_; ++k) {
      if (changes_role(k)) sweep(k);
    }
    double slope = newton_direction();
    state_.edm = -slope / 2;
    const double enough = state_.saw_curvature ? s_.tolerance : 1e-6 * s_.tolerance;
    state_.phase = state_.edm >= 0 ? FitState::settled : FitState::failed;
    if (!(state_.edm > enough)) return;

    // Through its correlations, the direction may still push a variable across its limit.
    const auto is_blocked = [&](Index k) { return blocks(k, direction()[k]); };
    while (any(is_blocked)) {
      Index first = 0;
      while (!is_blocked(first)) ++first;
      sweep(first);
      slope = newton_direction();
    }
    const auto longest_step = [&](Index i) {
      return Kokkos::min(reach(i),
                         longest_move(s_.lower[i], s_.upper[i]) / Kokkos::abs(direction()[i]));
    };
    double step = 1;
    if (any([&](Index i) { return longest_step(i) < 1; })) {
      for (Index i = 0; i < n_; ++i) step = Kokkos::min(step, longest_step(i));
    }
    state_.phase = slope < 0 ? FitState::searching : FitState::failed;
    try_step(step);
  }

  KOKKOS_FUNCTION void try_step(double step) {
    state_.step = step;
    each([&](Index i) {
      const double d = direction()[i];
      trial()[i] = clamped(i, step < reach(i) ? x()[i] + step * d : d * infinity);
    });
  }

  KOKKOS_FUNCTION void move_to_trial(double value, const double* slopes) {
    state_.value = value;
    state_.rejections = 0;
    each([&](Index i) {
      x()[i] = trial()[i];
      g()[i] = slopes[i];
    });
    choose_direction();
  }

  // Applies the BFGS update for the step to the trial point, along which the slope rose by `rise`.
  KOKKOS_FUNCTION void bfgs_update(const double* slopes, double rise) const {
    double *step = row(spare_row), *image = row(other_row);
    const auto change = [&](Index i) { return slopes[i] - g()[i]; };
    multiply(matrix(), change, image);
    const double per_rise = 1 / rise;
    const double weight =
        (1 - sum([&](Index i) { return change(i) * image[i]; }) * per_rise) * per_rise;
    if (!Kokkos::isfinite(weight)) return;
    each([&](Index i) { step[i] = trial()[i] - x()[i]; });
    change_matrix([=](Index i, Index j, double a) {
      return a - weight * (step[i] * step[j]) -
             per_rise * (step[i] * image[j] + image[i] * step[j]);
    });
  }

  KOKKOS_FUNCTION void test_trial(double value, const double* slopes) {
    const double before = sum([&](Index i) { return g()[i] * (trial()[i] - x()[i]); });
    const double after = sum([&](Index i) { return slopes[i] * (trial()[i] - x()[i]); });
    const double change = value - state_.value;
    const bool is_usable = Kokkos::isfinite(value) && !hits_barrier(before, after);
    const bool curved = is_usable && is_curved(before, after);
    if (is_usable && decreases_enough(state_.value, change, before, after, s_.tolerance)) {
      state_.saw_curvature = !is_still_steep(before, after);
      if (curved) {
        bfgs_update(slopes, after - before);
      } else {  // a slope that does not flatten calls for longer steps
        change_matrix([r = role()](Index i, Index j, double a) {
          return r[i] == free && r[j] == free ? lengthening * a : a;
        });
      }
      return move_to_trial(value, slopes);
    }

    if (++state_.rejections > most_shortenings || !(before < 0)) {
      state_.phase = state_.edm <= Kokkos::max(s_.tolerance, s_.kink_allowance) ? FitState::settled
                                                                                : FitState::failed;
    } else if (curved && state_.rejections <= 3 && change < 1) {
      // A trial that is only slightly too high reveals a curvature, or a kink, that a shorter step
      // would not see.
      bfgs_update(slopes, after - before);
      choose_direction();
    } else {
      try_step(state_.step * shortening(change, before));
    }
  }

  const Block& block_;
  const FitSettings& s_;
  Index n_;
  FitState& stored_;
  FitState state_;
  double* memory_;
};

}  // namespace knode::detail::inference
