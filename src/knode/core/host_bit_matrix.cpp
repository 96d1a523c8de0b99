#include <knode/core/detail/text.hpp>
#include <knode/core/host_bit_matrix.hpp>

#include <algorithm>
#include <bit>

namespace knode {

using detail::require;

HostBitMatrix::HostBitMatrix(Index rows, Index columns) : rows_(rows), columns_(columns) {
  require(std::min(rows, columns) >= 0 && std::max(rows, columns) <= Shape::max_size,
          "a bit matrix cannot have ", rows, " rows and ", columns, " columns");
}

HostBitMatrix HostBitMatrix::packed(Index rows, Index columns, std::vector<std::uint64_t> words) {
  HostBitMatrix matrix(rows, columns);
  const Shape shape{rows, matrix.words()};
  require(std::ssize(words) == shape.size(), rows, " rows of ", columns, " bits take ",
          shape.size(), " words, not ", words.size());
  for (Index row = 0; columns % 64 != 0 && row < rows; ++row) {
    require(words[(row + 1) * shape[1] - 1] >> columns % 64 == 0, "row ", row,
            " has a bit beyond its ", columns, " columns");
  }
  matrix.words_ = std::move(words);
  return matrix;
}

HostBitMatrix HostBitMatrix::sparse(Index columns, std::vector<Index> offsets,
                                    std::vector<Index> indices) {
  require(!offsets.empty() && offsets.front() == 0 && offsets.back() == std::ssize(indices) &&
              std::ranges::is_sorted(offsets),
          "the offsets must rise from 0 to the number of indices, ", indices.size());
  HostBitMatrix matrix(std::ssize(offsets) - 1, columns);
  Index kept = 0;
  for (Index row = 0; row < matrix.rows_; ++row) {
    const auto own = std::span(indices).subspan(offsets[row], offsets[row + 1] - offsets[row]);
    if (!std::ranges::is_sorted(own)) std::ranges::sort(own);
    offsets[row] = kept;
    for (const Index column : own) {
      require(column >= 0 && column < columns, "row ", row, " has the index ", column,
              ", but there are ", columns, " columns");
      if (kept == offsets[row] || indices[kept - 1] != column) indices[kept++] = column;
    }
  }
  indices.resize(offsets.back() = kept);
  matrix.offsets_ = std::move(offsets);
  matrix.indices_ = std::move(indices);
  return matrix;
}

HostBitMatrix HostBitMatrix::sparse(Index rows, Index columns,
                                    const std::function<std::vector<Index>(Index)>& list) {
  std::vector<Index> offsets{0}, indices;
  for (Index row = 0; row < rows; ++row) {
    std::ranges::copy(list(row), std::back_inserter(indices));
    offsets.push_back(std::ssize(indices));
  }
  return sparse(columns, std::move(offsets), std::move(indices));
}

Index HostBitMatrix::count(Index row) const {
  if (!offsets_.empty()) return offsets_[row + 1] - offsets_[row];
  Index count = 0;
  for (Index w = 0; w < words(); ++w) count += std::popcount(words_[row * words() + w]);
  return count;
}

std::vector<Index> HostBitMatrix::set_columns(Index row) const {
  if (!offsets_.empty())
    return {indices_.begin() + offsets_[row], indices_.begin() + offsets_[row + 1]};
  std::vector<Index> columns;
  for (Index w = 0; w < words(); ++w) {
    for (std::uint64_t word = words_[row * words() + w]; word != 0; word &= word - 1)
      columns.push_back(64 * w + std::countr_zero(word));
  }
  return columns;
}

void HostBitMatrix::pack(Index row, Index first, std::span<std::uint64_t> out) const {
  const Index size = std::clamp<Index>(words() - first, 0, std::ssize(out));
  if (offsets_.empty() && size > 0) {
    std::fill(std::copy_n(&words_[row * words() + first], size, out.begin()), out.end(), 0);
    return;
  }
  std::ranges::fill(out, 0);
  if (size == 0) return;
  const auto end = indices_.begin() + offsets_[row + 1];
  for (auto column = std::lower_bound(indices_.begin() + offsets_[row], end, 64 * first);
       column != end && *column < 64 * (first + size); ++column)
    out[*column / 64 - first] |= std::uint64_t{1} << *column % 64;
}

}  // namespace knode
