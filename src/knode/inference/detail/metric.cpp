#include <knode/inference/detail/metric.hpp>

#include <algorithm>
#include <cmath>

namespace knode::detail::inference {

std::optional<Matrix> conditioned(Matrix inverse, const std::vector<Index>& fixed) {
  for (const Index k : fixed) {
    const Vector row(inverse.row(k).begin(), inverse.row(k).end());
    if (row[k] == 0) continue;
    if (!(row[k] > 0)) return std::nullopt;
    for (Index i = 0; i < inverse.size; ++i) {
      add_multiple(inverse.row(i), -row[i] / row[k], row);
      inverse(i, k) = 0;
    }
    std::ranges::fill(inverse.row(k), 0);
  }
  return inverse;
}

// Multiplies the vector by the L-BFGS matrix, by Nocedal's two-loop recursion.
Vector Metric::by_two_loops(Vector vector) const {
  Vector weights(updates_.size());
  for (Index k = std::ssize(updates_) - 1; k >= 0; --k) {
    weights[k] = updates_[k].inverse_product * dot(updates_[k].step, vector);
    add_multiple(vector, -weights[k], updates_[k].change);
  }
  for (std::size_t i = 0; i < vector.size(); ++i) vector[i] *= factor_ * diagonal_[i];
  for (std::size_t k = 0; k < updates_.size(); ++k) {
    const auto& [step, change, inverse_product] = updates_[k];
    add_multiple(vector, weights[k] - inverse_product * dot(change, vector), step);
  }
  return vector;
}

// With a whole matrix P, the result is P v minus the part that would move the held variables A,
// which is P_:A (P_AA)^-1 (P v)_A. A measured matrix has no such part for the variables that were
// already held when it was measured.
std::optional<Vector> Metric::times(const Vector& vector, const std::vector<Index>& held) const {
  Vector product = vector;
  for (const Index i : held) product[i] = 0;
  product = is_whole() ? multiply(whole_, product) : by_two_loops(std::move(product));
  std::vector<Index> moved;
  std::ranges::copy_if(held, std::back_inserter(moved), [&](Index i) {
    const auto is_set = [](double element) { return element != 0; };
    return is_whole() && std::ranges::count_if(whole_.row(i), is_set) > 1;
  });
  if (!moved.empty()) {
    const Cholesky block(whole_.block(moved));
    if (!block) return std::nullopt;
    Vector excess;
    for (const Index i : moved) excess.push_back(product[i]);
    excess = block.solve(std::move(excess));
    for (std::size_t k = 0; k < moved.size(); ++k)
      add_multiple(product, -excess[k], whole_.row(moved[k]));
  }
  for (const Index i : held) product[i] = 0;
  return product;
}

void Metric::bfgs_update(Vector step, Vector change, const std::vector<Index>& held) {
  const double product = dot(step, change);
  if (is_whole()) {
    const Vector image = multiply(whole_, change);
    const double weight = (1 + dot(change, image) / product) / product, inverse = 1 / product;
    if (!std::isfinite(weight)) return;
    for (Index i = 0; i < whole_.size; ++i) {
      const std::span<double> row = whole_.row(i);
      for (Index j = 0; j < whole_.size; ++j)
        row[j] +=
            weight * (step[i] * step[j]) - inverse * (step[i] * image[j] + image[i] * step[j]);
    }
    return;
  }
  constexpr std::size_t most_updates = 30;
  for (const Index i : held) change[i] = 0;
  const double factor = product / sum_of(0, std::ssize(change), [&](Index i) {
                          return change[i] * diagonal_[i] * change[i];
                        });
  if (!std::isnormal(factor) || !std::isfinite(1 / product)) return;
  factor_ = factor;
  if (updates_.size() == most_updates) updates_.pop_front();
  updates_.push_back({std::move(step), std::move(change), 1 / product});
}

Matrix Metric::to_matrix() && {
  if (is_whole()) return std::move(whole_);
  Matrix matrix(std::ssize(diagonal_));
  for (Index i = 0; i < matrix.size; ++i) {
    Vector unit(matrix.size);
    unit[i] = 1;
    std::ranges::copy(by_two_loops(std::move(unit)), matrix.row(i).begin());
  }
  return matrix;
}

}  // namespace knode::detail::inference
