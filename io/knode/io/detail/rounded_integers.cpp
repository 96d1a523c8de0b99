#include <knode/core/detail/text.hpp>
#include <knode/io/detail/rounded_integers.hpp>
#include <knode/io/input_file.hpp>

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

namespace knode::io::detail {
namespace {

bool fits_a_double(std::uint64_t magnitude) {
  return std::countl_zero(magnitude) + std::countr_zero(magnitude) >=
         64 - std::numeric_limits<double>::digits;
}

std::optional<std::string> first_rounded(const std::vector<Index>& integers, bool is_signed) {
  for (const Index integer : integers) {
    const bool is_negative = is_signed && integer < 0;
    const auto bits = static_cast<std::uint64_t>(integer),
               magnitude = is_negative ? 0 - bits : bits;
    if (!fits_a_double(magnitude)) return knode::detail::text(is_negative ? "-" : "", magnitude);
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> rounded_integer(const std::filesystem::path& file,
                                           const std::string& path, Index first_row,
                                           const HostArray& rows) {
  const NumberType type = dataset_type(file, path);
  const auto is_large = [](double x) { return std::abs(x) >= 0x1p53; };
  if (is_floating(type) || std::ranges::none_of(rows.values(), is_large)) return std::nullopt;
  // Only rows can be read as integers, so a scalar is judged by its magnitude alone.
  if (rows.shape().rank() == 0) return knode::detail::text("near ", rows[0]);
  std::vector<Index> exact(rows.size());
  read_numbers(file, path, first_row, {exact.data(), type, rows.shape()});
  return first_rounded(exact, type == NumberType::int64);
}

std::optional<std::string> rounded_integer(const std::vector<Index>& integers) {
  return first_rounded(integers, true);
}

std::optional<std::string> rounded_integer(const Setting& literal) {
  if (knode::detail::is_rounded_integer(literal.word)) return literal.word;
  for (const Setting& item : literal.items) {
    if (auto found = rounded_integer(item)) return found;
  }
  return std::nullopt;
}

}  // namespace knode::io::detail
