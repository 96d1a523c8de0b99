#pragma once

#include <bit>
#include <cstdint>
#include <vector>

namespace knode::detail {

/// A hash of a sequence of numbers. It is stored in files, so it must not depend on the standard
/// library's hash.
class Fingerprint {
 public:
  void add(double number) {
    state_ = (state_ ^ std::bit_cast<std::uint64_t>(number)) * 0x9e3779b97f4a7c15;
    state_ ^= state_ >> 32;
  }
  std::vector<double> halves() const {
    return {static_cast<double>(state_ >> 32), static_cast<double>(state_ & 0xffffffff)};
  }

 private:
  std::uint64_t state_ = 1;
};

}  // namespace knode::detail
