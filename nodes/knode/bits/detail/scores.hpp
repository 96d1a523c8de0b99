#pragma once

#include <knode/bits/cooccurrence.hpp>
#include <knode/core/detail/portable.hpp>
#include <knode/core/numbers.hpp>

#include <cmath>

namespace knode::detail::bits {

/// The score of two terms that are in a and in b of n documents, with c > 0 of them in common. For
/// `pmi` it is the ratio before the logarithm.
///
/// Each score divides two exact numbers once, so equal ratios tie on every back end.
KNODE_INLINE double score_of(Score score, double c, double a, double b, double n) {
  if (score == Score::count) return c;
  if (score == Score::jaccard) return c / (a + b - c);
  return score == Score::cosine ? std::sqrt(c * c / (a * b)) : c * n / (a * b);
}

/// The score of two terms that share no document.
KNODE_INLINE double score_of_none(Score score) { return score == Score::pmi ? -infinity : 0; }

/// Replaces each positive number on the device with its logarithm, rounded as `association` does.
void take_logarithms(const Context& context, const ArrayRef& ratios);

}  // namespace knode::detail::bits
