#pragma once

// Tracks read a map at unrelated places. So a CPU interpolates for one track at a time, with the
// field's components in the lanes of a short vector, and then transposes the results.

#include <knode/field/detail/grid.hpp>
#include <knode/tracking/detail/vector3.hpp>

#include <bit>
#include <utility>

namespace knode::detail::tracking {

#ifdef KNODE_BACKEND_CUDA

using Components = Vector3<float>;

KNODE_INLINE Components components_of(field::FieldNode node) {
  return {node.b[0], node.b[1], node.b[2]};
}

#else

using Components = float __attribute__((vector_size(sizeof(field::FieldNode))));

KNODE_INLINE Components components_of(field::FieldNode node) {
  return std::bit_cast<Components>(node);
}

template <class Single, int... l>
KNODE_INLINE std::array<Single, 2> even_and_odd(Single a, Single b,
                                                std::integer_sequence<int, l...>) {
  return {__builtin_shufflevector(a, b, (2 * l)...), __builtin_shufflevector(a, b, (2 * l + 1)...)};
}

KNODE_INLINE auto across_lanes(const Components (&each_lane)[lanes_of<Pack>]) {
  using Single = LaneTypes<Pack>::Single;
  constexpr std::make_integer_sequence<int, lanes_of<Pack>> all;
  const auto parts = std::bit_cast<std::array<Single, 4>>(each_lane);
  const auto first = even_and_odd(parts[0], parts[1], all),
             second = even_and_odd(parts[2], parts[3], all);
  const auto xz = even_and_odd(first[0], second[0], all);
  return Vector3<Single>{xz[0], even_and_odd(first[1], second[1], all)[0], xz[1]};
}

#endif

KNODE_INLINE Vector3<float> across_lanes(const Components (&only)[1]) {
  return {only[0][0], only[0][1], only[0][2]};
}

}  // namespace knode::detail::tracking
