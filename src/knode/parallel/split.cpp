#include <knode/core/context.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/parallel/ranks.hpp>
#include <knode/parallel/split.hpp>

#include <algorithm>
#include <charconv>

namespace knode {
namespace {

using detail::require;

Index parse_parts(std::string_view word) {
  Index parts = 0;
  const auto [end, error] = std::from_chars(word.data(), word.data() + word.size(), parts);
  require(error == std::errc{} && end == word.data() + word.size(), "expected a whole number",
          " but found '", word,
          "'; a split is DEVICE or DEVICE+HOST for each rank, as in 70+10,20");
  return parts;
}

Index parts_of(std::span<const Split::Share> shares) {
  Index parts = 0;
  for (const Split::Share& share : shares) parts += share.device + share.host;
  return parts;
}

}  // namespace

Split::Split(std::vector<Share> shares) : shares_(std::move(shares)) {
  require(std::ssize(shares_) == Ranks::count(), "the split is for ", shares_.size(),
          " ranks, but this run has ", Ranks::count());
  for (const auto [device, host] : shares_) {
    require(std::min(device, host) >= 0 && std::max(device, host) <= most_parts,
            "a share must be between 0 and ", most_parts);
  }
  parts_ = parts_of(shares_);
  require(parts_ > 0, "the split gives the events to nobody");
}

Split Split::equal() { return Split(std::vector<Share>(Ranks::count(), {1, 0})); }

Split Split::parse(std::string_view text) {
  std::vector<Share> shares;
  for (std::size_t start = 0; start <= text.size();) {
    const std::string_view word = text.substr(start, text.find(',', start) - start);
    const std::size_t plus = word.find('+');
    shares.push_back({parse_parts(word.substr(0, plus)),
                      plus == std::string_view::npos ? 0 : parse_parts(word.substr(plus + 1))});
    start += word.size() + 1;
  }
  return Split(std::move(shares));
}

Split::Rows Split::rows(Index total, Index granule) const {
  const Index granules = detail::ceil_div(total, granule);
  const auto row_after = [&](Index parts) {
    return std::min(total, (granules * parts + parts_ / 2) / parts_ * granule);
  };
  const int rank = spans_ranks() ? Ranks::own() : 0;
  const Index before = parts_of(std::span(shares_).first(rank));
  const auto [device, host] = shares_[rank];
  return {row_after(before), row_after(before + device), row_after(before + device + host)};
}

std::ostream& operator<<(std::ostream& stream, const Split& split) {
  for (const Split::Share& share : split.shares()) {
    stream << (&share == split.shares().data() ? "" : ",") << share.device;
    if (share.host > 0) stream << '+' << share.host;
  }
  return stream;
}

}  // namespace knode
