#pragma once

// Different tracks read a map at unrelated places. A CPU therefore interpolates with the field's
// components in the lanes of a vector, and transposes the results afterwards. One vector holds the
// components of half a Pack of tracks.

#include <knode/field/detail/grid.hpp>
#include <knode/tracking/detail/vector3.hpp>

#include <bit>
#include <utility>

namespace knode::detail::tracking {

/// The tracks of a `Real` are divided into `groups`, and a `Type` holds the components of one
/// group.
template <class Real>
struct Components {
  static constexpr int groups = 1;
#ifdef KNODE_BACKEND_CUDA
  using Type = Vector3<float>;

  /// Loads the components of a group. node_of(l) points to the node of track l.
  template <class NodeOf>
  KNODE_INLINE static Type load(int /*group*/, NodeOf node_of) {
#ifdef __CUDA_ARCH__
    const float4 b = __ldg(reinterpret_cast<const float4*>(node_of(0)));
    return {b.x, b.y, b.z};
#else
    return {node_of(0)->b[0], node_of(0)->b[1], node_of(0)->b[2]};
#endif
  }
#else
  using Type = float __attribute__((vector_size(sizeof(field::FieldNode))));

  template <class NodeOf>
  KNODE_INLINE static Type load(int /*group*/, NodeOf node_of) {
    return std::bit_cast<Type>(*node_of(0));
  }
#endif

  /// Returns the factor that multiplies each track's components by that track's number.
  KNODE_INLINE static float spread(int /*group*/, float number) { return number; }

  KNODE_INLINE static Vector3<float> transposed(const Type (&only)[1]) {
    return {only[0][0], only[0][1], only[0][2]};
  }
};

#ifndef KNODE_BACKEND_CUDA

template <>
struct Components<Pack> {
  static constexpr int groups = 2, tracks = lanes_of<Pack> / groups;
  using Type = float __attribute__((vector_size(pack_bytes)));
  using Single = SingleOf<Pack>;

  template <class NodeOf>
  KNODE_INLINE static Type load(int group, NodeOf node_of) {
    const auto part = [&](int k) {
      return std::bit_cast<Components<double>::Type>(*node_of(group * tracks + k));
    };
#if defined(__AVX512F__)
    const __m512 first = _mm512_insertf32x4(_mm512_castps128_ps512(part(0)), part(1), 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(first, part(2), 2), part(3), 3);
#elif defined(__AVX__)
    return _mm256_insertf128_ps(_mm256_castps128_ps256(part(0)), part(1), 1);
#else
    return part(0);
#endif
  }

  KNODE_INLINE static Type spread(int group, Single numbers) {
    return [&]<int... k>(std::integer_sequence<int, k...>) {
      return group == 0 ? __builtin_shufflevector(numbers, numbers, (k / 4)...)
                        : __builtin_shufflevector(numbers, numbers, (k / 4 + tracks)...);
    }
    (std::make_integer_sequence<int, 4 * tracks>());
  }

  KNODE_INLINE static Vector3<Single> transposed(const Type (&both)[2]) {
    return [&]<int... l>(std::integer_sequence<int, l...>) {
      return Vector3<Single>{__builtin_shufflevector(both[0], both[1], (4 * l)...),
                             __builtin_shufflevector(both[0], both[1], (4 * l + 1)...),
                             __builtin_shufflevector(both[0], both[1], (4 * l + 2)...)};
    }
    (std::make_integer_sequence<int, lanes_of<Pack>>());
  }
};

#endif

}  // namespace knode::detail::tracking
