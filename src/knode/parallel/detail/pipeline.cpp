#include <knode/core/detail/mirrored.hpp>
#include <knode/core/runtime.hpp>
#include <knode/parallel/detail/pipeline.hpp>
#include <knode/parallel/ranks.hpp>

#include <algorithm>

namespace knode::detail::parallel {
namespace {

Index packed_size(const std::vector<Shape>& shapes) {
  Index size = 0;
  for (const Shape& shape : shapes) size += padded(std::max<Index>(shape.size(), 1));
  return size;
}

Pipeline::Arrays packed(const std::vector<Shape>& shapes, const Buffer& memory) {
  Pipeline::Arrays arrays;
  double* next = memory.data();
  for (const Shape& shape : shapes) {
    arrays.emplace_back(next, shape);
    next += packed_size({shape});
  }
  return arrays;
}

class Slot {
 public:
  Slot(const Pipeline& pipeline, Index input_size, Index result_size)
      : pipeline_(pipeline),
        inputs_(input_size, pipeline.zero_copy || !on_gpu),
        results_(result_size, !on_gpu) {}
  ~Slot() { fence(*space_); }
  Slot(const Slot&) = delete;
  Slot& operator=(const Slot&) = delete;

  void start(Index chunk) {
    if (chunk >= pipeline_.chunks) return;
    const auto [inputs, results] = pipeline_.shapes(chunk);
    pipeline_.read(chunk, packed(inputs, inputs_.host()));
    inputs_.copy(*space_, AnnouncedCopy::Direction::up, packed_size(inputs));
    pipeline_.compute({*space_, pool_}, packed(inputs, inputs_.for_kernels()),
                      packed(results, results_.for_kernels()));
    results_.copy(*space_, AnnouncedCopy::Direction::down, packed_size(results));
  }

  // Writes the results of all ranks' chunks of one round.
  void finish(Index first_chunk) {
    fence(*space_);
    for (int rank = 0; rank < Ranks::count() && first_chunk + rank < pipeline_.chunks; ++rank) {
      const std::vector<Shape> shapes = pipeline_.shapes(first_chunk + rank).results;
      send_to_first_rank(rank, std::span(results_.host().data(), packed_size(shapes)));
      if (Ranks::own() == 0) pipeline_.write(first_chunk + rank, packed(shapes, results_.host()));
    }
  }

 private:
  const Pipeline& pipeline_;
  std::shared_ptr<const ExecutionSpace> space_ = another_space();
  Mirrored inputs_, results_;
  ScratchPool pool_;
};

}  // namespace

void run_pipeline(const Pipeline& pipeline) {
  Index input_size = 0, result_size = 0;
  for (Index chunk = 0; chunk < pipeline.chunks; ++chunk) {
    const auto [inputs, results] = pipeline.shapes(chunk);
    input_size = std::max(input_size, packed_size(inputs));
    result_size = std::max(result_size, packed_size(results));
  }
  const Index ranks = Ranks::count(), rounds = ceil_div(pipeline.chunks, ranks);
  const bool needs_two = rounds > 1;
  Slot slots[] = {{pipeline, input_size, result_size},
                  {pipeline, needs_two ? input_size : 0, needs_two ? result_size : 0}};
  for (Index round = 0; round <= rounds; ++round) {
    slots[round % 2].start(round * ranks + Ranks::own());
    if (round > 0) slots[(round - 1) % 2].finish((round - 1) * ranks);
  }
}

}  // namespace knode::detail::parallel
