#include <knode/core/detail/text.hpp>
#include <knode/io/input_file.hpp>
#include <knode/io/output_file.hpp>
#include <knode/io/points.hpp>

#include <cmath>

namespace knode::io {

using knode::detail::require;

Points::Points(const std::filesystem::path& file, const Graph& graph) {
  std::map<std::string, Value> known;
  for (const Parameter& parameter : graph.parameters()) {
    const std::string& name = graph.vertex(parameter.node).name;
    known.try_emplace(path_part(name), graph[name]);
  }
  for (const std::string& name : list_group(file)) {
    const std::string place = file.string() + ":/" + name + ": ";
    if (!known.contains(name)) {
      throw InputError(place + "there is no such parameter" +
                       knode::detail::suggestion(name, knode::detail::keys_of(known)));
    }
    const Shape row = parameters_.emplace_back(known.at(name)).shape();
    const HostArray& column = columns_.emplace_back(read_dataset(file, name));
    if (columns_.size() == 1) rows_ = column.size() / row.size();
    require(column.shape().squeezed() == row.batched(rows_).squeezed(), place,
            "expected the shape ", row.batched(rows_), " but found ", column.shape());
    for (Index i = 0; i < column.size(); ++i) {
      require(std::isfinite(column[i]), place, "row ", i / row.size(), " is not finite");
    }
  }
  require(rows_ > 0, file.string(), ": it holds no points");
}

void Points::load(Evaluator& evaluator, Index first, Index count) const {
  require(first >= 0 && count <= rows_ - first, "Points: rows ", first, " to ", first + count,
          " of ", rows_);
  evaluator.resize(count);
  for (std::size_t k = 0; k < parameters_.size(); ++k) {
    HostArray row = HostArray::zeros(parameters_[k].shape());
    for (Index r = 0; r < count; ++r) {
      std::copy_n(columns_[k].data() + (first + r) * row.size(), row.size(), row.data());
      evaluator.set(parameters_[k], row, r);
    }
  }
}

}  // namespace knode::io
