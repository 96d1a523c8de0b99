#pragma once

#include <knode/density/detail/integrator.hpp>
#include <knode/pdf/detail/domain.hpp>

namespace knode::detail::density {

/// A factor of a species that is normalised on its own. It is made of one or several of the user's
/// factors and acceptances.
struct Block : Part {
  Expression norm = 1;
  /// Whether it rests on a numerical integral, a table or an integral that the user gives.
  bool is_approximate = false;
};

struct SpeciesDensity {
  std::string name;
  Expression yield;
  /// The discrete observables in each of whose categories the yield counts the events.
  Variables counted;
  /// Each comes after those whose observables it is conditional on.
  std::vector<Block> blocks;
  /// The yield times the normalised blocks.
  Expression value;
  /// The same as a factor times exp(exponent), which lets a logarithm do without the exp.
  Expression factor, exponent;
};

/// A model of any form, as expressions. Observable o is the variable o.
class Density {
 public:
  /// With `checks_another`, its meshes are finer, and it computes the integrals that the user
  /// gives.
  Density(Graph& graph, const Model& model, const pdf::Domain& domain,
          const std::map<std::string, Value>& columns, bool checks_another = false);
  Density(const Density&) = delete;
  Density& operator=(const Density&) = delete;

  pdf::Domain domain;
  Calculus calculus;
  Tracer tracer;
  Integrator integrator;
  Variables conditional, modelled;
  std::vector<Box> fitted;
  std::vector<SpeciesDensity> species;

  /// The sum of the species, and its integral over the fitted regions. That may depend on the
  /// conditional observables.
  Expression total, expected;
  /// 1 in the fitted regions.
  Expression is_fitted;

  Box box_of(const std::vector<pdf::Limits>& limits) const;
  Box whole() const { return box_of(domain.limits_of({})); }
  /// The total with the features of all its blocks, and with the borders of the fitted regions as
  /// kinks.
  Part as_one_part() const;
  /// A species' PDF within these regions, integrated over all modelled observables but the `kept`
  /// ones. It is times the yield unless `yield` gives another factor.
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
