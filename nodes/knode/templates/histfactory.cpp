#include <knode/arrays/arithmetic.hpp>
#include <knode/arrays/axes.hpp>
#include <knode/arrays/indexing.hpp>
#include <knode/arrays/operators.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/caution.hpp>
#include <knode/statistics/detail/poisson_term.hpp>
#include <knode/statistics/detail/pseudo_data.hpp>
#include <knode/templates/detail/barlow_beeston.hpp>
#include <knode/templates/detail/channel_pictures.hpp>
#include <knode/templates/detail/yields.hpp>
#include <knode/templates/histfactory.hpp>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace knode {
namespace {

using namespace detail::statistics;
using namespace detail::templates;
using namespace detail::workspace;
using detail::require;
using detail::graph::Vertex;

BinNames bin_names(const Specification& specification) {
  std::map<Index, std::string> channels;  // by their first bins
  Index first = 0;
  for (const Channel& channel : specification.channels) {
    channels[first] = channel.name;
    first += std::ssize(channel.data);
  }
  return [channels](Index bin) {
    const auto& [start, name] = *std::prev(channels.upper_bound(bin));
    return detail::text(" (that is bin ", bin - start, " of the channel '", name, "')");
  };
}

class Builder {
 public:
  Builder(Graph& graph, const Specification& specification, const HistFactoryOptions& options)
      : graph_(graph), spec_(specification), options_(options), solved_(spec_.channels.size(), -1) {
    std::vector<std::string> names;
    std::vector<bool> kept;
    for (const ParameterSet& set : spec_.sets) {
      names.push_back(set.name);
      kept.push_back(options.parameters.contains(set.name) || set.name == spec_.poi);
    }
    std::ranges::sort(names);
    for (const auto& [name, value] : options.parameters) {
      if (std::ranges::binary_search(names, name)) continue;
      throw InputError("the workspace has no parameter '" + name + "'" +
                       detail::suggestion(name, names));
    }
    if (options.barlow_beeston) solved_ = sets_to_solve(spec_, kept);
    add_parameters();
    add_bins();
  }

  HistFactory result;
  ShownYields prefit, postfit;

 private:
  // Returns the parameter of a set, or the value that takes its place.
  Value value_of(const ParameterSet& set) {
    const auto given = options_.parameters.find(set.name);
    if (given == options_.parameters.end() && !graph_.contains(set.name))
      return graph_.parameter(set.name, set.shape(), set.elements);
    const Value value = given == options_.parameters.end() ? graph_[set.name] : given->second;
    graph_.check_owns(value);
    const Vertex& vertex = graph_.vertex(value.node());
    const bool is_parameter = vertex.kind == Vertex::Kind::parameter;
    require(
        given != options_.parameters.end() || (is_parameter && set.type < ModifierType::shapesys),
        "the name of the workspace's parameter '", set.name,
        "' is already in use; rename one of the two, or say in 'parameters' what takes its place");
    require(value.shape().squeezed() == set.shape().squeezed(), "the workspace's parameter '",
            set.name, "' has the shape ", set.shape(), ", but what takes its place has ",
            value.shape());
    if (is_parameter)
      compare(set, graph_.parameters()[vertex.first_parameter], given == options_.parameters.end());
    return value.shape().rank() > 1 ? reshape(value, {-1}) : value;
  }

  // Warns if the parameter in use lacks the workspace's constraint. A parameter that is shared only
  // through its name is compared in more detail, because the user may not know that the settings
  // differ.
  void compare(const ParameterSet& set, const Parameter& used, bool is_shared_by_name) {
    const ParameterSettings& own = set.elements[0];
    if (own.sigma && !used.fixed && !used.sigma) {
      warnings_.push_back("the workspace constrains '" + set.name +
                          "', but the parameter that takes its place has no sigma");
    } else if (is_shared_by_name &&
               (own.sigma != used.sigma || own.center != used.center || own.fixed != used.fixed ||
                (own.fixed && own.value != used.value))) {
      warnings_.push_back("the shared parameter '" + set.name +
                          "' has another constraint in this workspace, or is fixed otherwise, and "
                          "its first declaration counts; to choose, give it in 'parameters'");
    }
  }

  void add_parameters() {
    std::vector<bool> is_solved(spec_.sets.size());
    for (const Index set : solved_) {
      if (set >= 0) is_solved[set] = true;
    }
    std::vector<Value> values;
    Index count = 0;
    for (std::size_t k = 0; k < spec_.sets.size(); ++k) {
      const ParameterSet& set = spec_.sets[k];
      for (const ParameterSettings& element : set.elements) {
        if (const std::optional<double> sigma = element.sigma)
          normalization_ += std::log(2 * std::numbers::pi) + 2 * std::log(*sigma);
      }
      first_parameters_.push_back(is_solved[k] ? -1 : count);
      if (is_solved[k]) continue;
      const Vertex& vertex = graph_.vertex(values.emplace_back(value_of(set)).node());
      for (Index i = 0; i < std::ssize(set.tau); ++i) {
        constrained_.push_back(static_cast<double>(count + i));
        positions_.push_back(vertex.kind == Vertex::Kind::parameter ? vertex.first_parameter + i
                                                                    : -1);
        tau_.push_back(set.tau[i]);
        counts_.push_back(set.counts[i]);
      }
      count += std::ssize(set.elements);
    }
    parameters_ = values.empty() ? graph_.constant(std::vector{0.0}) : concatenate(values);
  }

  // Returns the sum that each cell adds to. The yields that a solved factor multiplies have sums of
  // their own, which follow the sums of all bins.
  std::vector<int> targets_of_cells(Index bins) const {
    std::vector<int> targets;
    Index first_bin = 0;
    for (std::size_t c = 0; c < spec_.channels.size(); ++c) {
      for (const Sample& sample : spec_.channels[c].samples) {
        const bool is_scaled = std::ranges::count(sample.modifiers, solved_[c], &Modifier::set) > 0;
        for (Index bin = 0; bin < std::ssize(sample.nominal); ++bin)
          targets.push_back(static_cast<int>((is_scaled ? bins : 0) + first_bin + bin));
      }
      first_bin += std::ssize(spec_.channels[c].data);
    }
    return targets;
  }

  void add_bins() {
    std::vector<double> data;
    for (const Channel& channel : spec_.channels)
      data.insert(data.end(), channel.data.begin(), channel.data.end());
    const Index bins = std::ssize(data);
    result.data = graph_.constant(data);
    const auto tables =
        std::make_shared<YieldTables>(spec_, first_parameters_, parameters_.shape().size());
    const std::vector<int> targets = targets_of_cells(bins);
    std::vector<int> each_cell(targets.size());
    std::iota(each_cell.begin(), each_cell.end(), 0);
    const Value cells = yields(parameters_, tables, each_cell, std::ssize(each_cell));

    std::vector<Value> terms;
    if (std::ranges::count(solved_, -1) == std::ssize(solved_)) {
      prefit = postfit = {cells, yields(parameters_, tables, targets, bins)};
      const Value stiffness = graph_.constant(0.0);
      terms.push_back(observe(poisson_term("poisson", postfit.bins, result.data, PoissonForm::full,
                                           stiffness, bin_names(spec_)),
                              {.mu = postfit.bins, .n = result.data, .stiffness = stiffness}));
    } else {
      const Value sums = yields(parameters_, tables, targets, 2 * bins);
      const Value rest = slice(sums, {0, bins}), scaled = slice(sums, {bins});
      const SolvedBins solved =
          solve_bins(spec_, solved_, rest, scaled, result.data, bin_names(spec_));
      const Value ones = graph_.constant(std::vector(bins, 1.0));
      const Value places = graph_.constant(std::vector<double>(targets.begin(), targets.end()));
      const auto times = [&](const Value& factors) {
        return cells * take(concatenate({ones, factors}), places);
      };
      prefit = {times(solved.declared_factors), rest + solved.declared_factors * scaled,
                solved.prefit_variance};
      postfit = {times(solved.factors), solved.expected, solved.postfit_variance};
      terms.push_back(solved.statistic);
    }
    result.expected = postfit.bins;
    result.samples = postfit.cells;
    if (!tau_.empty()) terms.push_back(poisson_constraints());
    terms.push_back(graph_.constant(normalization_));
    result.statistic = sum(terms);

    // A checkpoint identifies its model by the graph's inputs. The tables are not inputs, so their
    // fingerprint becomes one.
    graph_.constant(fingerprint(spec_));
    detail::graph::add_warnings(result.statistic, detail::graph::Caution::Occasion::fits,
                                warnings_);
  }

  Value poisson_constraints() {
    const Value tau = graph_.constant(tau_), counts = graph_.constant(counts_);
    const Value mu = take(parameters_, graph_.constant(constrained_)) * tau;
    return observe(poisson_term("poisson_constraint", mu, counts, PoissonForm::full),
                   {.mu = mu, .n = counts, .constraint = {positions_, tau}});
  }

  Graph& graph_;
  const Specification& spec_;
  const HistFactoryOptions& options_;
  std::vector<Index> solved_;            ///< for each channel
  Value parameters_;                     ///< all in one vector
  std::vector<Index> first_parameters_;  ///< of each set in that vector
  double normalization_ = 0;             ///< of the Gaussian constraints
  std::vector<std::string> warnings_;
  /// For each Poisson constraint: its parameter in that vector and in the graph, and its numbers.
  std::vector<double> constrained_, tau_, counts_;
  std::vector<Index> positions_;
};

Results build(const Arguments& a) {
  const HistFactoryModel model = a.scope().workspace(a.settings());
  HistFactoryOptions options{a.has("barlow_beeston") && a["barlow_beeston"].boolean()};
  if (a.has("parameters")) {
    for (const Setting& entry : a["parameters"].entries())
      options.parameters[entry.key] = a.resolve(entry);
  }
  const Builder builder(a.graph(), model.specification(), options);
  const HistFactory& built = builder.result;
  Results results(built.statistic);
  results.ports = {{"expected", built.expected}, {"data", built.data}, {"samples", built.samples}};
  results.poi = model.poi();
  if (const auto given = options.parameters.find(results.poi); given != options.parameters.end()) {
    const Vertex& vertex = a.graph().vertex(given->second.node());
    results.poi = vertex.kind == Vertex::Kind::parameter ? vertex.name : "";
  }
  attach_channels(results, model.specification(), built.data, builder.prefit, builder.postfit);
  return results;
}

}  // namespace

HistFactory histfactory(Graph& graph, const HistFactoryModel& model,
                        const HistFactoryOptions& options) {
  return Builder(graph, model.specification(), options).result;
}

void detail::templates::add_histfactory_op(Registry& registry) {
  registry.add(
      {"histfactory",
       "-2 ln L of a HistFactory workspace; the ports are expected, data and samples",
       {{"file", "the workspace, as JSON that may be gzipped"},
        {"patch", "a JSON Patch FILE, or FILE:NAME for one of a patchset; or a list of them"},
        {"measurement", "its name (the first)"},
        {"barlow_beeston", "whether to solve for one per-bin factor in each bin (false)"},
        {"parameters", "a map of values that take the places of its parameters"}},
       build});
}

}  // namespace knode
