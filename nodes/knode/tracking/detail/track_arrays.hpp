#pragma once

// Kernels with a thread for each track, and their arrays.

#include <knode/core/detail/launch.hpp>
#include <knode/tracking/detail/stepper.hpp>

namespace knode::detail::tracking {

/// Calls body(i) for each i below `count`. On a GPU, each thread has 512 / `resident` registers, up
/// to 255. The blocks are small, so that a few thousand tracks spread over the whole device.
template <int resident, class Body>
void for_each_track(const char* label, const Context& context, Index count, const Body& body) {
  if (count == 0 || context.dry_run()) return;
#ifdef KNODE_BACKEND_CUDA
  constexpr int threads = 64;
  using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<Index>,
                                     Kokkos::LaunchBounds<threads, 2 * resident>>;
  launch_on_gpu(label, Policy(context.space(), 0, count), body, threads, 0);
#else
  const auto run = [&body](Index i) __attribute__((noinline, flatten)) { body(i); };
  // Tracks differ in their cost.
  using Policy = Kokkos::RangePolicy<ExecutionSpace, Kokkos::IndexType<Index>,
                                     Kokkos::Schedule<Kokkos::Dynamic>>;
  const int chunk = static_cast<int>(std::clamp<Index>(count / 256, 1, 256));
  Kokkos::parallel_for(label, Policy(context.space(), 0, count, Kokkos::ChunkSize(chunk)),
                       [&run](Index i) {
                         if (!InterruptScope::is_stopping()) run(i);
                       });
  InterruptScope::check();
#endif
}

/// A row of a batch.
struct Row {
  Index entry, index;

  /// Returns row i, where the rows of all entries are counted through and each entry has `rows`
  /// rows.
  KNODE_INLINE static Row of(Index i, Index rows) {
    return i < rows ? Row{0, i} : Row{i / rows, i % rows};
  }
};

/// The rows of a Pack's lanes, from number `first` on. Lanes beyond the `end` repeat the last row.
struct PackRows {
  Index first, end, rows;

  KNODE_INLINE int count() const {
    return static_cast<int>(Kokkos::min<Index>(lanes_of<Pack>, end - first));
  }
  KNODE_INLINE Row operator[](int l) const {
    return Row::of(Kokkos::min(first + l, end - 1), rows);
  }
};

/// An array with `width` numbers in a row. It may be null, or have one row that stands for all.
template <class T>
class Rows {
 public:
  Rows(const BasicArrayRef<T>& array, Index width)
      : array_(array), width_(array.size() == width ? 0 : width) {}

  KNODE_INLINE T* operator[](const Row& row) const {
    return array_[row.entry] + row.index * width_;
  }
  KNODE_INLINE explicit operator bool() const { return static_cast<bool>(array_); }

 private:
  Batched<T> array_;
  Index width_;
};

using InputRows = Rows<const double>;
using ResultRows = Rows<double>;

KNODE_INLINE void fill_row(const ResultRows& rows, const Row& row, Index width, double value) {
  KNODE_NO_UNROLL
  for (Index k = 0; rows && k < width; ++k) rows[row][k] = value;
}

/// One track of the input.
struct GivenTrack {
  Vector position, direction;
  double momentum, charge;

  /// Returns whether all numbers are finite and the momentum is not 0, so that there is a
  /// direction.
  KNODE_INLINE bool is_valid() const {
    return size(position) + magnitude(charge) < infinity && momentum > 1e-100 && momentum < 1e100;
  }
  KNODE_INLINE double bending() const { return over(curvature_constant * charge, momentum); }
};

class TrackArrays {
 public:
  explicit TrackArrays(const Tracks<ConstArrayRef>& tracks)
      : position_(tracks.position, 3),
        momentum_(tracks.momentum, 3),
        charge_(tracks.charge, 1),
        covariance_(tracks.covariance, 25),
        axes_(tracks.axes, 6) {}

  KNODE_INLINE GivenTrack operator[](const Row& row) const {
    const Vector momentum = load3(momentum_[row]);
    const double size = length(momentum);
    return {load3(position_[row]), momentum * over(1, size), size, *charge_[row]};
  }

  KNODE_INLINE double charge(const Row& row) const { return *charge_[row]; }
  KNODE_INLINE bool has_covariance() const { return static_cast<bool>(covariance_); }

  KNODE_INLINE Axes<double> axes(const Row& row) const {
    return axes_ ? load_axes(axes_[row]) : Axes<double>{{1, 0, 0}, {0, 1, 0}};
  }

  /// A neutral track may have an infinite variance of 1/p, which moves nothing. It is read as 0.
  KNODE_INLINE bool lacks_momentum(const Row& row) const {
    return *charge_[row] == 0 && covariance_[row][24] == infinity;
  }

  KNODE_INLINE Symmetric<5> covariance(const Row& row) const {
    Symmetric<5> result = load_symmetric<5>(covariance_[row]);
    if (lacks_momentum(row)) each<5>([&](int i) { result(4, i) = 0; });
    return result;
  }

  /// Returns whether the covariance is possible for this track, as far as pairs of parameters can
  /// show.
  KNODE_INLINE bool has_valid_covariance(const Row& row, const Vector& direction) const {
    const Symmetric<5> c = covariance(row);
    const Axes<double> plane = axes(row);
    bool valid = plane.is_orthonormal() && dot(plane.normal(), direction) != 0;
    each_lower<5>([&](int i, int j) {
      valid &= c(i, i) >= 0 && c(i, i) < infinity && c(i, j) * c(i, j) <= 1.001 * c(i, i) * c(j, j);
    });
    return valid;
  }

 private:
  InputRows position_, momentum_, charge_, covariance_, axes_;
};

}  // namespace knode::detail::tracking
