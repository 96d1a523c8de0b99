#pragma once

#include <knode/core/number_array_ref.hpp>
#include <knode/core/runtime.hpp>
#include <knode/graph/graph.hpp>

#include <vector>

namespace knode::test {

/// An array of any type for a kernel. Without values it is filled with a pattern that no result
/// has.
template <class T>
class OnDevice {
 public:
  OnDevice(const Shape& shape, const std::vector<T>& values)
      : shape_(shape), memory_(detail::uploaded("test", default_space(), values)) {}
  explicit OnDevice(const Shape& shape) : OnDevice(shape, std::vector(shape.size(), T{77})) {}

  BasicArrayRef<T> ref() const { return {memory_.data<T>(), shape_}; }

  std::vector<T> values() const {
    std::vector<T> host(shape_.size());
    detail::copy_to_host(default_space(), host.data(), memory_.data(),
                         std::span(host).size_bytes());
    return host;
  }

 private:
  Shape shape_;
  detail::Buffer memory_;
};

}  // namespace knode::test
