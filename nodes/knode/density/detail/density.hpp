#pragma once

#include <knode/density/detail/integrator.hpp>
#include <knode/pdf/detail/domain.hpp>

namespace knode::detail::density {

/// A factor of a species that is normalised on its own. It is made of one or several of the user's
/// factors and acceptances.
struct Block : Part {
  Expression norm = 1;
  /// Whether the block relies on a numerical integral, a table or an integral that the user gives.
  bool is_approximate = false;
};

struct SpeciesDensity {
  std::string name;
  Expression yield;
  /// The discrete observables that the yield depends on. The yield counts the events in each of
  /// their categories.
  Variables counted;
  /// Each block comes after the blocks whose observables it is conditional on.
  std::vector<Block> blocks;
  /// The yield times the normalised blocks.
  Expression value;
  /// `value` equals factor * exp(exponent). In this form, its logarithm needs no exp.
  Expression factor, exponent;
};

/// A model of any form, as expressions. Observable o is the variable o.
class Density {
 public:
  /// With `is_reference`, the density serves to estimate the error of another one. Its meshes are
  /// then finer, and it computes the integrals that the user gives instead of using them.
  Density(Graph& graph, const Model& model, const pdf::Domain& domain,
          const std::map<std::string, Value>& columns, bool is_reference = false);
  Density(const Density&) = delete;
  Density& operator=(const Density&) = delete;

  pdf::Domain domain;
  Calculus calculus;
  Tracer tracer;
  Integrator integrator;
  Variables conditional, modelled;
  std::vector<Box> fitted;
  std::vector<SpeciesDensity> species;

  /// The sum of the species, and its integral over the fitted regions. The integral may depend on
  /// the conditional observables.
  Expression total, expected;
  /// This is 1 in the fitted regions, and 0 elsewhere.
  Expression is_fitted;

  /// Returns the modelled and the conditional observables together.
  Variables observables() const;
  Box box_of(const std::vector<pdf::Limits>& limits) const;
  Box whole() const { return box_of(domain.limits_of({})); }
  /// Returns the total with the features of all its blocks, and with the borders of the fitted
  /// regions as kinks.
  Part as_one_part() const;
  /// Returns a species' PDF within these regions, integrated over all modelled observables except
  /// the `kept` ones. The result is multiplied by `yield`, or by default by the species' own yield.
  Expression marginal(const SpeciesDensity& one, const Variables& kept,
                      const std::vector<Box>& regions, Integrator::Effort effort,
                      const std::optional<Expression>& yield = {});

 private:
  Expression marginal_in(const SpeciesDensity& one, const Variables& kept, const Box& box,
                         Integrator::Effort effort, const Expression& yield);
  void add_species(const Model& model, std::size_t j);
  Expression yield_of(const Species& given, bool is_last);
  Block build_block(const Factor& factor, const std::string& species_name);
  Block joined(const std::vector<Block>& factors, const std::vector<Block>& acceptances,
               const Variables& over, const std::string& species_name);
  void arrange(SpeciesDensity& one, const std::vector<Block>& factors,
               const std::vector<Block>& acceptances);
  void order(SpeciesDensity& one) const;
  std::string names_of(const Variables& variables) const;
};

}  // namespace knode::detail::density
