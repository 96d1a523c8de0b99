#include <knode/io/detail/test_contents.hpp>

namespace knode::io::detail {
namespace {

using Numbers = std::vector<double>;

Contents common_contents(const std::string& group, const TestResult& result) {
  return {
      text_entry(group + "/poi", {result.poi}),
      text_entry(group + "/test_statistic", {knode::detail::inference::name_of(result.statistic)}),
      {group + "/null", result.null},
      {group + "/best", result.best},
      {group + "/toys", static_cast<double>(result.toys), Entry::Kind::integers},
      {group + "/failed", static_cast<double>(result.failed), Entry::Kind::integers}};
}

void add_toys(Contents& contents, const std::string& group, const TestToys& toys) {
  if (!toys.null.empty()) contents.push_back({group + "/null_toys", toys.null});
  if (!toys.signal.empty()) contents.push_back({group + "/signal_toys", toys.signal});
  add_toy_data(contents, group, toys.data);
}

// Collects one member of each row into a vector, or into a matrix if that member is an array.
template <class Row>
HostArray column(const std::vector<Row>& rows, double Row::*member) {
  Numbers numbers;
  for (const Row& row : rows) numbers.push_back(row.*member);
  return numbers;
}

template <class Row, std::size_t Size>
HostArray column(const std::vector<Row>& rows, std::array<double, Size> Row::*member) {
  Numbers numbers;
  for (const Row& row : rows)
    numbers.insert(numbers.end(), (row.*member).begin(), (row.*member).end());
  return {{std::ssize(rows), static_cast<Index>(Size)}, std::move(numbers)};
}

}  // namespace

Contents contents_of(const ClsResult& result) {
  Contents contents = common_contents("/cls", result);
  contents.insert(contents.end(),
                  {{"/cls/value", result.value},
                   {"/cls/observed", result.observed},
                   {"/cls/error", result.error},
                   {"/cls/expected", Numbers(result.expected.begin(), result.expected.end())},
                   {"/cls/clsb", result.clsb},
                   {"/cls/clb", result.clb},
                   {"/cls/observed_statistic", result.observed_statistic},
                   {"/cls/asimov_statistic", result.asimov_statistic}});
  add_toys(contents, "/cls", result.distributions);
  return contents;
}

Contents contents_of(const LimitResult& result) {
  Contents contents = common_contents("/limit", result);
  contents.insert(contents.end(),
                  {{"/limit/level", result.level},
                   {"/limit/observed", result.observed},
                   {"/limit/expected", Numbers(result.expected.begin(), result.expected.end())},
                   {"/limit/curve/values", column(result.curve, &ClsPoint::value)},
                   {"/limit/curve/observed", column(result.curve, &ClsPoint::observed)},
                   {"/limit/curve/error", column(result.curve, &ClsPoint::error)},
                   {"/limit/curve/expected", column(result.curve, &ClsPoint::expected)},
                   {"/limit/curve/clsb", column(result.curve, &ClsPoint::clsb)},
                   {"/limit/curve/clb", column(result.curve, &ClsPoint::clb)}});
  return contents;
}

Contents contents_of(const SignificanceResult& result) {
  Contents contents = common_contents("/significance", result);
  contents.insert(contents.end(), {{"/significance/observed", result.observed},
                                   {"/significance/expected", result.expected},
                                   {"/significance/signal", result.signal},
                                   {"/significance/p_value", result.p_value},
                                   {"/significance/observed_statistic", result.observed_statistic},
                                   {"/significance/asimov_statistic", result.asimov_statistic}});
  add_toys(contents, "/significance", result.distributions);
  return contents;
}

Contents contents_of(const SignalGridResult& result) {
  const Index count = std::ssize(result.names);
  Numbers expected;
  for (const ExpectedBand& band : result.expected)
    expected.insert(expected.end(), band.begin(), band.end());
  return {
      text_entry("/patchset/poi", {result.poi}),
      text_entry("/patchset/test_statistic", {knode::detail::inference::name_of(result.statistic)}),
      text_entry("/patchset/names", result.names),
      text_entry("/patchset/labels", result.labels),
      {"/patchset/values", result.labels.empty() ? HostArray::zeros({count, 0}) : result.values},
      {result.value ? "/patchset/value" : "/patchset/level",
       result.value.value_or(result.level.value_or(0))},
      {"/patchset/observed", result.observed},
      {"/patchset/expected", {{count, std::ssize(ExpectedBand())}, expected}},
      {"/patchset/toys", static_cast<double>(result.toys), Entry::Kind::integers},
      {"/patchset/failed", static_cast<double>(result.failed), Entry::Kind::integers}};
}

Contents contents_of(const ImpactResult& result) {
  std::vector<std::string> names;
  Numbers blind;
  for (const Impact& impact : result.ranking) {
    names.push_back(impact.name);
    blind.push_back(impact.blind ? 1 : 0);
  }
  return {text_entry("/impacts/poi", {result.poi}),
          {"/impacts/poi_value", result.value},
          {"/impacts/poi_error", result.error},
          {"/impacts/poi_blind", result.blind ? 1.0 : 0.0, Entry::Kind::integers},
          text_entry("/impacts/names", names),
          {"/impacts/blind", blind, Entry::Kind::integers},
          {"/impacts/values", column(result.ranking, &Impact::value)},
          {"/impacts/errors", column(result.ranking, &Impact::error)},
          {"/impacts/pulls", column(result.ranking, &Impact::pull)},
          {"/impacts/pull_errors", column(result.ranking, &Impact::pull_error)},
          {"/impacts/prefit", column(result.ranking, &Impact::prefit)},
          {"/impacts/postfit", column(result.ranking, &Impact::postfit)}};
}

}  // namespace knode::io::detail
