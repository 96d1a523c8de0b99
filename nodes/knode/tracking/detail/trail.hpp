#pragma once

// What the fit of a track keeps for each layer that it crosses, in scratch memory.

#include <knode/tracking/detail/layer.hpp>

namespace knode::detail::tracking {

/// The numbers of a crossing lie `stride` apart, which interleaves those of a GPU's threads.
class TrailPoint {
 public:
  static constexpr int doubles = 7, floats = 40;

  KNODE_INLINE TrailPoint(double* exact, float* rounded, int stride)
      : exact_(exact), rounded_(rounded), stride_(stride) {}

  /// The reference track, on its way into the layer.
  KNODE_INLINE double& state(int i) const { return exact_[i * stride_]; }
  KNODE_INLINE double& hit(int i) const { return exact_[(5 + i) * stride_]; }

  /// 1 / variance, and 0 for a coordinate without a hit.
  KNODE_INLINE float& weight(int i) const { return rounded(i); }
  KNODE_INLINE float& layer() const { return rounded(2); }
  KNODE_INLINE float& slot() const { return rounded(3); }
  /// Whether the track goes along the layer's normal, 1, or against it, -1.
  KNODE_INLINE float& side() const { return rounded(4); }

  /// A correction here gives the best one at the next layer, gain * correction + shift, with an
  /// uncertainty of noise * noise^T. They only ever multiply small corrections.
  KNODE_INLINE float& gain(int i, int k) const { return rounded(i < 4 ? 5 + 5 * i + k : 25); }
  KNODE_INLINE float& shift(int i) const { return rounded(26 + i); }
  KNODE_INLINE float& noise(int i, int k) const { return rounded(31 + 2 * i + k); }

  KNODE_INLINE bool is_space_point() const { return weight(0) > 0 && weight(1) > 0; }

 private:
  KNODE_INLINE float& rounded(int i) const { return rounded_[i * stride_]; }

  double* exact_;
  float* rounded_;
  int stride_;
};

struct Trail {
  double* exact;
  float* rounded;
  int stride;
  const double* detector;
  int size = 0;
  float finest = 1e30F;  ///< the least error of a hit

  KNODE_INLINE TrailPoint operator[](int k) const {
    return {exact + k * TrailPoint::doubles * stride, rounded + k * TrailPoint::floats * stride,
            stride};
  }
  KNODE_INLINE LayerRef layer(int k) const {
    return {detector, static_cast<int>((*this)[k].layer())};
  }
  /// A coordinate without a hit counts as 0.
  KNODE_INLINE Vector hit(int k) const {
    return layer(k).point((*this)[k].hit(0), (*this)[k].hit(1));
  }
};

}  // namespace knode::detail::tracking
