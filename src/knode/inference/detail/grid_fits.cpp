#include <knode/core/detail/text.hpp>
#include <knode/core/numbers.hpp>
#include <knode/graph/detail/blinding.hpp>
#include <knode/inference/detail/descent.hpp>
#include <knode/inference/detail/grid_fits.hpp>

namespace knode::detail::inference {
namespace {

// Checks an axis, and returns the position of its parameter. The values of a blind parameter are
// converted to true values.
Index checked_position(const Parameters& parameters, GridAxis& axis) {
  const std::vector<Index> found = parameters.find(axis.parameter);
  require(found.size() == 1, "'", axis.parameter,
          "' is an array: scan one of its elements, such as '", parameters[found[0]].name, "'");
  require(!axis.values.empty(), "the grid of '", axis.parameter, "' is empty");
  const Parameter& parameter = parameters[found[0]];
  const double offset = graph::blinding_offset(parameter);
  for (double& value : axis.values) {
    value -= offset;
    const bool is_inside = std::isfinite(value) && parameter.min <= value && value <= parameter.max;
    require(is_inside || !parameter.blind, "the grid of the blind parameter '", axis.parameter,
            "' goes beyond its limits; give shifted values, around the one that a fit reports");
    require(is_inside, "the grid of '", axis.parameter, "' has the value ", value,
            ", outside its limits [", parameter.min, ", ", parameter.max, "]");
  }
  return found[0];
}

double item_bytes(const Graph& graph, const Variables& variables) {
  return BatchObjective::entry_bytes(graph, variables.positions, {}) +
         BatchFitter::entry_bytes(variables.size());
}

// Throws a ComputeError that names the fault at the graph's parameter values, if there is one.
void check_start(const Graph& graph) {
  Evaluator evaluator(graph, {.gradient = true});
  if (const auto& faults = evaluator.gradient().faults; !faults.empty())
    throw ComputeError(faults[0].message + ", at the start of the fit");
}

}  // namespace

Variables::Variables(const Graph& graph, Grid given, bool with_free) : grid(std::move(given)) {
  const Parameters& parameters = graph.parameters();
  require(graph.has_objective(), "there is nothing to minimise");
  std::vector<Index> axes;
  for (GridAxis& axis : grid) {
    const Index p = checked_position(parameters, axis);
    require(std::ranges::count(axes, p) == 0, "'", axis.parameter, "' is scanned twice");
    axes.push_back(p);
    shape.push_back(std::ssize(axis.values));
  }
  for (Index p = 0; p < parameters.size(); ++p) {
    if (std::ranges::count(axes, p) == 0 && (!with_free || parameters[p].fixed)) continue;
    positions.push_back(p);
    names.push_back(parameters[p].name);
    start.push_back(parameters[p].value);
    box.lower.push_back(parameters[p].min);
    box.upper.push_back(parameters[p].max);
    offsets.push_back(graph::blinding_offset(parameters[p]));
  }
  require(size() > 0, "there is no free parameter to fit");
  for (const Index p : axes) scanned.push_back(std::ranges::find(positions, p) - positions.begin());
}

void Variables::place(Index point, std::span<double> row) const {
  for (int axis = shape.rank() - 1; axis >= 0; point /= shape[axis--])
    row[scanned[axis]] = grid[axis].values[point % shape[axis]];
}

std::vector<bool> Variables::are_blind(const std::vector<Index>& variables) const {
  std::vector<bool> flags;
  flags.reserve(variables.size());
  for (const Index v : variables) flags.push_back(offsets[v] != 0);
  return flags;
}

GridFits::GridFits(const Graph& graph, const Variables& variables, const CampaignOptions& options)
    : variables_(variables),
      campaign_("points", static_cast<double>(variables.shape.size()), 2 + variables.size()),
      batch_(campaign_batch(graph, options, campaign_.total, item_bytes(graph, variables))),
      objective_(graph, variables.positions, {},
                 BatchFitter::capacity_for(batch_, variables.size(), item_bytes(graph, variables)),
                 static_cast<bool>(options.inspect)),
      fitter_(objective_, variables.box, options.minimizer) {
  for (const Index v : variables.scanned) {
    if (graph.parameters()[variables.positions[v]].fixed) fixed_.push_back(v);
  }
  best_ = fitter_.calibrate(0, variables.start, fixed_);
  if (best_.outcome == Minimum::Outcome::invalid_start) check_start(graph);
}

void GridFits::improve(const Vector& start) {
  Minimum other = fitter_.calibrate(0, start, fixed_);
  if (other.value < best_.value || (other.found_value() && !best_.found_value()))
    best_ = std::move(other);
}

Profile GridFits::profile(const CampaignOptions& options, bool shifts_blind) {
  const Index n = variables_.size();
  const Matrix expected =
      guess().size == 0 ? Matrix() : conditioned(guess(), variables_.scanned).value_or(Matrix());
  const Vector rows =
      campaign_.run(options, batch_, [&](Index first, Index count, std::span<double> out) {
        Vector starts;
        for (Index point = first; point < first + count; ++point) {
          starts.insert(starts.end(), best_.point.begin(), best_.point.end());
          variables_.place(point, std::span(starts).last(n));
        }
        const Fits fits = fitter_.fit(starts, variables_.scanned, BatchFitter::Check::hessian);
        auto next = out.begin();
        for (Index k = 0; k < count; ++k) {
          bool is_regular = expected.size > 0;
          for (Index v = 0; v < expected.size; ++v) {
            const double ratio = fits.errors[k * n + v] / std::sqrt(expected(v, v));
            is_regular &=
                std::ranges::count(variables_.scanned, v) > 0 || (ratio > 0.5 && ratio < 2);
          }
          *next++ = fits.converged[k] ? fits.values[k] : not_a_number;
          *next++ = is_regular ? 1 : 0;
          for (Index v = 0; v < n; ++v)
            *next++ = fits.points[k * n + v] + (shifts_blind ? variables_.offsets[v] : 0);
        }
      });
  Profile profile;
  for (auto row = rows.begin(); row != rows.end(); row += campaign_.width) {
    profile.values.push_back(row[0]);
    profile.is_regular &= row[1] != 0;
    profile.points.insert(profile.points.end(), row + 2, row + campaign_.width);
  }
  return profile;
}

}  // namespace knode::detail::inference
