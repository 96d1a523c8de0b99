#include <knode/templates/detail/yield_tables.hpp>

#include <cmath>
#include <numeric>
#include <utility>

namespace knode::detail::templates {
namespace {

using workspace::ModifierType;

int& partner_of(int& item) { return item; }

template <class Item>
int& partner_of(Item& item) {
  return item.partner;
}

// Transposes a table: each item goes to the row of its partner, and its former row becomes its
// partner.
template <class Item>
SparseRows<Item> transposed(SparseRows<Item> rows, Index columns) {
  SparseRows<Item> result{std::vector<int>(columns + 1), std::vector<Item>(rows.items.size())};
  for (Item& item : rows.items) ++result.starts[partner_of(item) + 1];
  std::partial_sum(result.starts.begin(), result.starts.end(), result.starts.begin());
  std::vector<int> next = result.starts;
  for (int row = 0; row + 1 < std::ssize(rows.starts); ++row) {
    for (int k = rows.starts[row]; k < rows.starts[row + 1]; ++k) {
      const int column = std::exchange(partner_of(rows.items[k]), row);
      result.items[next[column]++] = rows.items[k];
    }
  }
  return result;
}

}  // namespace

YieldTables::YieldTables(const workspace::Specification& specification,
                         const std::vector<Index>& first_parameters, Index parameters) {
  for (const workspace::Channel& channel : specification.channels) {
    for (const workspace::Sample& sample : channel.samples) add_sample(sample, first_parameters);
  }
  shifts_of_parameter = transposed(shifts, parameters);
  factors_of_parameter = transposed(sample_factors, parameters);
  cells_of_parameter = transposed(cell_factors, parameters);
}

void YieldTables::add_sample(const workspace::Sample& sample,
                             const std::vector<Index>& first_parameters) {
  const auto parameter_of = [&](const workspace::Modifier& modifier) {
    return static_cast<int>(first_parameters[modifier.set] + modifier.first);
  };
  for (int bin = 0; bin < std::ssize(sample.nominal); ++bin) {
    const double center = nominal.emplace_back(sample.nominal[bin]);
    samples.push_back(static_cast<int>(first_cells.size()) - 1);
    for (const workspace::Modifier& modifier : sample.modifiers) {
      if (is_per_bin(modifier.type) && first_parameters[modifier.set] >= 0)
        cell_factors.items.push_back(parameter_of(modifier) + bin);
      if (modifier.type != ModifierType::histosys) continue;
      const double up = modifier.high[bin] - center, down = center - modifier.low[bin];
      if (up != 0 || down != 0)
        shifts.items.push_back({(up + down) / 2, (up - down) / 2, parameter_of(modifier)});
    }
    shifts.end_row();
    cell_factors.end_row();
  }
  first_cells.push_back(static_cast<int>(nominal.size()));

  for (const workspace::Modifier& modifier : sample.modifiers) {
    if (modifier.type == ModifierType::lumi || modifier.type == ModifierType::normfactor)
      sample_factors.items.push_back({.partner = parameter_of(modifier)});
    if (modifier.type != ModifierType::normsys) continue;
    const double low = modifier.low[0], high = modifier.high[0];
    if (low == 1 && high == 1) continue;
    const double log_low = std::log(low), log_high = std::log(high);
    sample_factors.items.push_back({Code4Polynomial<double>::between(low, high, log_low, log_high),
                                    log_low, log_high, parameter_of(modifier), true});
  }
  sample_factors.end_row();
}

SparseRows<int> inverse_of(const std::vector<int>& rows, Index count) {
  SparseRows<int> single{std::vector<int>(rows.size() + 1), rows};
  std::iota(single.starts.begin(), single.starts.end(), 0);
  return transposed(std::move(single), count);
}

}  // namespace knode::detail::templates
