#include <knode/core/detail/memory.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/core/host_array.hpp>

#include <cmath>
#include <utility>

namespace knode {

HostArray::HostArray(std::vector<double> values)
    : shape_{std::ssize(values)}, values_(std::move(values)) {}

HostArray::HostArray(const Shape& shape, std::vector<double> values)
    : shape_(shape), values_(std::move(values)) {
  detail::require(shape.size() == std::ssize(values_), "an array of shape ", shape, " needs ",
                  shape.size(), " values, not ", values_.size());
}

HostArray HostArray::zeros(const Shape& shape) {
  const double bytes = static_cast<double>(shape.size()) * sizeof(double);
  if (bytes > detail::host_memory_bytes()) {
    throw InputError(detail::text("an array of shape ", shape, " needs ",
                                  detail::format_bytes(bytes), ", but the host has ",
                                  detail::format_bytes(detail::host_memory_bytes())));
  }
  return {shape, std::vector<double>(shape.size())};
}

HostArray linspace(double first, double last, Index count) {
  detail::require(count >= 1, "linspace: the count must be at least 1, not ", count);
  detail::require(std::isfinite(last - first), "linspace: the ends must be finite");
  HostArray result = HostArray::zeros({count});
  const double step = count > 1 ? (last - first) / static_cast<double>(count - 1) : 0;
  for (Index i = 0; i < count; ++i) result[i] = static_cast<double>(i) * step + first;
  if (count > 1) result[count - 1] = last;
  return result;
}

}  // namespace knode
