#include "search_tools.hpp"
#include "tool_output.hpp"

#include <knode/core/runtime.hpp>
#include <knode/io/input_file.hpp>
#include <knode/parallel/detail/pipeline.hpp>
#include <knode/parallel/ranks.hpp>
#include <knode/search/across_ranks.hpp>
#include <knode/search/detail/selection.hpp>

#include <fmt/format.h>

#include <iostream>

namespace knode::app {
namespace {

using detail::ceil_div;
using detail::parallel::Pipeline;

constexpr Index elements_at_a_time = 1 << 24;

class TopKCommand {
 public:
  TopKCommand(const JobFlags& job_flags, const TopKFlags& flags)
      : job_flags_(job_flags),
        flags_(flags),
        source_(flags.source),
        shape_(io::dataset_shape(source_.file, source_.path)),
        type_(io::dataset_type(source_.file, source_.path)),
        k_(flags.k.value_or(flags.kth.value_or(0))),
        node_(flags.k     ? "top_k"
              : flags.kth ? "kth_value"
                          : "quantile"),
        output_(job_flags, {source_.file}) {}

  void run() {
    const std::optional<Index> length = io::column_length(source_.file, source_.path);
    const Index size = length ? *length : shape_[outer_shape().rank()];
    if (is_quantile()) detail::search::check_levels(source_.name(), size, flags_.levels);
    detail::search::check_k(source_.name(), size, k_, is_quantile() ? 0 : 1);
    length ? select_from_vector(size) : select_from_rows();
    output_.finish();
  }

 private:
  bool is_quantile() const { return !flags_.k && !flags_.kth; }
  Shape outer_shape() const { return detail::search::rows_shape(source_.name(), shape_, 0, 0); }
  Index doubles(Index elements) const {
    return ceil_div(elements * bytes_of(type_), sizeof(double));
  }

  // Selects from a vector, of which each rank reads one slice.
  void select_from_vector(Index size) {
    const Split::Rows own = Split::equal().rows(size, 1);
    detail::search::check_row_length(source_.name(), own.size());
    const ExecutionSpace& space = default_space();
    const detail::Buffer memory("knode::topk::slice", doubles(own.size()));
    std::vector<std::byte> part(std::min(own.size(), elements_at_a_time) * bytes_of(type_));
    for (Index first = 0; first < own.size(); first += elements_at_a_time) {
      const NumberArrayRef rows(part.data(), type_,
                                {std::min(elements_at_a_time, own.size() - first)});
      io::read_numbers(source_.file, source_.path, own.first + first, rows);
      detail::copy_to_device(space, memory.data<std::byte>() + first * bytes_of(type_), rows.data,
                             rows.bytes());
    }
    const ConstNumberArrayRef slice(memory.data(), type_, {own.size()});
    if (is_quantile()) return select_quantiles(slice);
    const Elements best = flags_.k ? top_k_across_ranks(space, slice, k_, flags_.options)
                                   : kth_value_across_ranks(space, slice, k_, flags_.options);
    const Shape shape = flags_.k ? Shape{k_} : Shape();
    output_.add(node_ + "/values", {best.bytes.data(), type_, shape});
    output_.add(node_ + "/indices", {best.indices.data(), NumberType::int64, shape});
    if (!job_flags_.quiet) print(best);
  }

  void select_quantiles(const ConstNumberArrayRef& slice) try {
    const std::vector<double> values = quantile_across_ranks(default_space(), slice, flags_.levels);
    output_.add(node_, ConstArrayRef(values.data(), {std::ssize(values)}));
    if (job_flags_.quiet) return;
    std::cout << fmt::format("{:>8}  value\n", "level");
    for (std::size_t q = 0; q < values.size(); ++q)
      std::cout << fmt::format("{:>8}  {}\n", flags_.levels[q], values[q]);
  } catch (const ComputeError& error) {
    throw ComputeError(source_.name() + ": " + error.what());
  }

  void print(const Elements& best) const {
    constexpr Index beside_a_file = 20;
    const Index count = std::ssize(best.indices);
    const Index shown = job_flags_.output ? std::min(count, beside_a_file) : count;
    std::cout << fmt::format("{:>8} {:>12}  value\n", "rank", "index");
    for (Index j = 0; j < shown; ++j) {
      detail::with_number_type(type_, [&]<class T>(T) {
        std::cout << fmt::format("{:>8} {:>12}  {}\n", k_ - count + j + 1, best.indices[j],
                                 best.value<T>(j));
      });
    }
    if (shown < count) std::cout << fmt::format("{:>8}\n", "...");
  }

  // Selects from each row. The ranks take chunks of the first axis in turn.
  void select_from_rows() {
    Shape result = outer_shape();
    if (!flags_.kth) result.push_back(flags_.k.value_or(std::ssize(flags_.levels)));
    std::vector<std::pair<std::string, NumberType>> ports{{node_ + "/values", type_},
                                                          {node_ + "/indices", NumberType::int64}};
    if (is_quantile()) ports = {{node_, NumberType::float64}};
    for (const auto& [name, type] : ports) output_.reserve(name, result, type);

    const Index row =
        std::max<Index>(std::max(shape_.with(0, 1).size(), result.with(0, 1).size()), 1);
    const Index step = std::clamp<Index>(ceil_div(shape_[0], Ranks::count()), 1,
                                         ceil_div(elements_at_a_time, row));
    const auto part = [&](const Shape& whole, Index chunk) {
      return whole.with(0, std::min(step, shape_[0] - chunk * step));
    };
    const auto shapes = [&](Index chunk) {
      return Pipeline::Shapes{{{doubles(part(shape_, chunk).size())}},
                              std::vector(ports.size(), part(result, chunk))};
    };
    const auto read = [&](Index chunk, const Pipeline::Arrays& in) {
      const NumberArrayRef rows(in[0].data, type_, part(shape_, chunk));
      io::read_numbers(source_.file, source_.path, chunk * step, rows);
      if (is_quantile()) refuse_nan(rows, chunk * step * shape_.with(0, 1).size());
    };
    const auto compute = [&](const Context& context, const auto& in, const auto& out) {
      const ConstNumberArrayRef rows(in[0].data, type_, shape_.with(0, out[0].shape[0]));
      if (is_quantile()) return quantile(context, rows, flags_.levels, out[0]);
      const SelectResults results{{out[0].data, type_, out[0].shape},
                                  {out[1].data, NumberType::int64, out[1].shape}};
      flags_.k ? top_k(context, rows, k_, results, flags_.options)
               : kth_value(context, rows, k_, results, flags_.options);
    };
    const auto write = [&](Index chunk, const Pipeline::Arrays& out) {
      for (std::size_t p = 0; p < ports.size(); ++p)
        output_.write(ports[p].first, {out[p].data, ports[p].second, out[p].shape}, chunk * step);
    };
    detail::parallel::run_pipeline({ceil_div(shape_[0], step), shapes, read, compute, write});
    output_.print();
  }

  void refuse_nan(const ConstNumberArrayRef& rows, Index first) const {
    detail::with_number_type(type_, [&]<class T>(T) {
      const std::span values(static_cast<const T*>(rows.data), rows.size());
      const auto nan = std::ranges::find_if(values, [](T x) { return std::isnan(x); });
      if (nan == values.end()) return;
      throw ComputeError(
          fmt::format("{}: element {} is NaN", source_.name(), first + (nan - values.begin())));
    });
  }

  const JobFlags& job_flags_;
  const TopKFlags& flags_;
  DataSource source_;
  Shape shape_;
  NumberType type_;
  Index k_;
  std::string node_;
  ToolOutput output_;
};

}  // namespace

void topk_command(const JobFlags& job_flags, const TopKFlags& flags) {
  TopKCommand(job_flags, flags).run();
}

}  // namespace knode::app
