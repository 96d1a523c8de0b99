#include <knode/core/detail/launch.hpp>
#include <knode/graph/detail/transfer.hpp>

#include <optional>

namespace knode::detail::graph {
namespace {

struct TransferKernel {
  static constexpr int max_pieces = 16;
  static constexpr Index tile = 2048;
  Piece pieces[max_pieces];
  Index end_blocks[max_pieces];

  KOKKOS_FUNCTION void operator()(const Block& block) const {
    int s = 0;
    while (block.rank() >= end_blocks[s]) ++s;
    const Piece piece = pieces[s];
    const Index begin = (block.rank() - (s > 0 ? end_blocks[s - 1] : 0)) * tile;
    const Index end = Kokkos::min(begin + tile, piece.size);
    if (piece.kind == Piece::Kind::drain) {
      auto* to = static_cast<std::uint64_t*>(piece.to);
      auto* from = static_cast<std::uint64_t*>(piece.from);
      block.for_each(begin, end, [=](Index i) {
        to[i] = from[i];
        from[i] = 0;
      });
      return;
    }
    auto* to = static_cast<double*>(piece.to);
    const auto* from = static_cast<const double*>(piece.from);
    if (piece.kind == Piece::Kind::copy) {
      block.for_each(begin, end, [=](Index i) { to[i] = from[i]; });
    } else {
      block.for_each(begin, end, [=](Index i) { to[i] = piece.value; });
    }
  }
};

}  // namespace

void transfer(const Context& context, AnnouncedCopy::Direction direction,
              std::span<const Piece> pieces) {
  std::size_t bytes = 0;
  for (const Piece& piece : pieces) {
    if (piece.kind != Piece::Kind::fill) bytes += piece.size * sizeof(double);
  }
  std::optional<AnnouncedCopy> announced;
  if (bytes > 0) announced.emplace(direction, bytes);
  while (!pieces.empty()) {
    TransferKernel kernel;
    Index blocks = 0, work = 0;
    for (int s = 0; s < TransferKernel::max_pieces && !pieces.empty(); ++s) {
      kernel.pieces[s] = pieces.front();
      kernel.end_blocks[s] = blocks += ceil_div(pieces.front().size, TransferKernel::tile);
      work += pieces.front().size;
      pieces = pieces.subspan(1);
    }
    for_each_block("knode::transfer", context, blocks, work, kernel);
  }
}

}  // namespace knode::detail::graph
