#include <knode/core/detail/text.hpp>
#include <knode/density/detail/density.hpp>
#include <knode/density/detail/separation.hpp>

#include <algorithm>

namespace knode::detail::density {
namespace {

Variables common(const Variables& a, const Variables& b) {
  Variables both;
  std::ranges::set_intersection(a, b, std::inserter(both, both.end()));
  return both;
}

Variables without(Variables a, const Variables& b) {
  std::erase_if(a, [&](Variable v) { return b.contains(v); });
  return a;
}

Expression plus(const Expression& a, const Expression& b) { return known(a) == 0 ? b : a + b; }

Model with_checked_ranges(Model model, const pdf::Domain& domain) {
  require(model.fineness >= 0.25 && model.fineness <= 64,
          "'fineness' must lie between 0.25 and 64, not ", model.fineness);
  for (const std::string& name : model.conditional) domain.position_of(name);
  for (const auto& [name, column] : model.sample.columns) {
    domain.position_of(name);
    require(std::ranges::count(model.conditional, name) == 0, "'", name,
            "' is conditional, so it cannot be a column of the sample");
  }
  model.observables = domain.observables;
  return model;
}

void add_features(Part& whole, const Part& part) {
  for (const Variable v : part.of) whole.other_features[v].add(part.features_along(v));
}

}  // namespace

Density::Density(Graph& graph, const Model& model, const pdf::Domain& domain,
                 const std::map<std::string, Value>& columns, bool is_reference)
    : domain(domain),
      calculus(graph, model.fineness * (is_reference ? 1.5 : 1)),
      tracer(calculus, with_checked_ranges(model, domain), columns),
      integrator(calculus, model, !is_reference) {
  for (Variable v = 0; v < domain.width(); ++v)
    (std::ranges::count(model.conditional, domain.observables[v].name) > 0 ? conditional : modelled)
        .insert(v);
  require(!modelled.empty(), "all observables are conditional, so none has a PDF");
  require(model.species.size() <= pdf::ModelLimits::species, "a model has 1 to ",
          pdf::ModelLimits::species, " species, not ", model.species.size());
  const Variables all = observables();
  for (const auto& limits : domain.fitted()) {
    const Expression here = integrator.is_inside(all, fitted.emplace_back(box_of(limits)));
    is_fitted = fitted.size() == 1 ? here : is_fitted | here;
  }
  for (std::size_t j = 0; j < model.species.size(); ++j) {
    add_species(model, j);
    total = plus(total, species[j].value);
    expected = plus(expected, marginal(species[j], {}, fitted, Integrator::Effort::normalisation));
  }
  if (species.empty()) return;
  expected = calculus.precomputed(checked(expected, domain.extended ? expected >= 0 : expected > 0,
                                          domain.regions() > 1
                                              ? "the model expects no events in the sub-ranges"
                                              : "the total yield is not positive"));
}

Variables Density::observables() const {
  Variables all = modelled;
  all.insert(conditional.begin(), conditional.end());
  return all;
}

Box Density::box_of(const std::vector<pdf::Limits>& limits) const {
  Box box;
  for (Variable v = 0; v < domain.width(); ++v) box[v] = {limits[v].low, limits[v].high};
  return box;
}

std::string Density::names_of(const Variables& variables) const {
  std::vector<std::string> names;
  for (const Variable v : variables) names.push_back("'" + domain.observables[v].name + "'");
  return join(names);
}

Expression Density::yield_of(const Species& given, bool is_last) {
  require(given.yield || (!domain.extended && is_last),
          "it needs a yield; only the last species of a model that is not extended can do without");
  if (!given.yield) {
    Expression rest = 1;
    for (const SpeciesDensity& other : species) rest = rest - other.yield;
    return rest;
  }
  Expression yield = tracer(*given.yield);
  for (const Variable v : calculus.needs(yield)) {
    require(conditional.contains(v) || calculus.is_discrete(v), "its yield cannot depend on ",
            names_of({v}), ", which is neither discrete nor conditional");
    require(modelled.contains(v) || !domain.extended,
            "its yield depends on the conditional observable ", names_of({v}),
            ", so the model cannot be extended; put such fractions into a mixture, and for a yield "
            "in each category, do not declare the category conditional");
  }
  return yield;
}

void Density::add_species(const Model& model, std::size_t j) {
  const Species& given = model.species[j];
  SpeciesDensity one{text("species ", j)};
  if (const Value* yield = given.yield ? given.yield->value() : nullptr) {
    const std::string& label = yield->graph().vertex(yield->node()).name;
    if (!label.empty() && !tracer.is_per_event(*yield)) one.name += " ('" + label + "')";
  }
  try {
    one.yield = yield_of(given, j + 1 == model.species.size());
    one.counted = common(calculus.needs(one.yield), modelled);
    std::vector<Block> factors, acceptances;
    for (const Factor& factor : given.factors)
      (factor.pdf == "acceptance" ? acceptances : factors).push_back(build_block(factor, one.name));
    arrange(one, factors, acceptances);
    order(one);
  } catch (const InputError& error) {
    throw InputError(one.name + ": " + error.what());
  }
  // The factors that are the same for many events are multiplied first.
  Expression scale = one.yield, value = 1, factor = 1;
  for (const Block& block : one.blocks) {
    const bool is_shared = calculus.are_discrete(calculus.needs(block.norm));
    const Expression own = is_shared ? in_basis(calculus, block.value) : block.value / block.norm;
    if (is_shared) scale = scale / block.norm;
    value = value * own;
    factor = !block.log_value ? factor * own : is_shared ? factor : factor / block.norm;
    if (block.log_value) one.exponent = plus(one.exponent, *block.log_value);
  }
  scale = calculus.precomputed(scale);
  one.value = scale * value, one.factor = scale * factor;
  species.push_back(std::move(one));
}

Block Density::build_block(const Factor& factor, const std::string& species_name) {
  require(factor.of.empty() || factor.observables.empty(), factor.pdf,
          ": give either 'of' or 'observables'");
  shape_named(factor.pdf);
  std::vector<Variable> of;
  for (const std::string& name : factor.of.empty() ? factor.observables : std::vector{factor.of}) {
    require(std::ranges::count(of, domain.position_of(name)) == 0, factor.pdf, ": '", name,
            "' is listed twice");
    of.push_back(domain.position_of(name));
  }
  const bool is_acceptance = factor.pdf == "acceptance";
  if (of.empty() && (!factor.formula.empty() || factor.settings.contains("formula"))) {
    const Variables used = calculus.needs(tracer.formula(factor));
    std::ranges::copy(is_acceptance ? used : common(used, modelled), std::back_inserter(of));
  }
  if (of.empty() && modelled.size() == 1) of = {*modelled.begin()};
  const Variables own(of.begin(), of.end());
  require(!of.empty(), factor.pdf, ": 'of' must name its observable");
  const std::string name = text(factor.pdf, " of ", names_of(own));
  try {
    require(is_acceptance || common(own, conditional).empty(), names_of(common(own, conditional)),
            " is conditional, so no PDF can be of it");
    const int before = calculus.approximations();
    Block block{build_part(
        {integrator, calculus, tracer, factor, of, whole(), species_name + ", " + name})};
    block.is_approximate = calculus.approximations() > before;
    if (is_acceptance) block.of = calculus.needs(block.value);
    return block;
  } catch (const InputError& error) {
    throw InputError(name + ": " + error.what());
  }
}

// Returns the product of the factors and the acceptances, as a block that is normalised as a whole.
Block Density::joined(const std::vector<Block>& factors, const std::vector<Block>& acceptances,
                      const Variables& over, const std::string& species_name) {
  Block block;
  block.value = 1, block.sign = Part::Sign::positive, block.of = over;
  block.description =
      text(species_name, ", ", factors.empty() ? "flat" : "the product", " of ", names_of(over));
  for (const std::vector<Block>* parts : {&factors, &acceptances}) {
    for (const Block& part : *parts) {
      const bool is_conditional =
          parts == &factors && !common(without(calculus.needs(part.value), part.of), over).empty();
      const Expression own =
          is_conditional ? part.value / integrator.norm(part, whole()) : part.value;
      // Where an acceptance is 0, the other factors may have no value.
      block.value = parts == &factors ? block.value * own : weighted(own, block.value);
      block.sign = std::min(block.sign, part.sign);
      block.is_approximate |= part.is_approximate;
      block.is_valid =
          checked(block.is_valid, part.is_valid, part.description + ": " + part.demand);
      add_features(block, part);
    }
  }
  if (factors.size() == 1)
    block.description =
        factors[0].description + (acceptances.empty() ? "" : " with its acceptance");
  if (factors.size() != 1 || factors[0].of != over || acceptances.size() != 1) return block;
  const Block &shape = factors[0], &acceptance = acceptances[0];
  if (shape.weighted_area && acceptance.piecewise && acceptance.x == shape.x) {
    block.x = shape.x;
    block.area = [area = shape.weighted_area, weight = *acceptance.piecewise](const Expression& a,
                                                                              const Expression& b) {
      return area(weight, {known(a).value(), known(b).value()});
    };
  }
  return block;
}

// Groups the factors into blocks. An acceptance joins the factors of all observables that it uses,
// and so does the Monte Carlo sample.
void Density::arrange(SpeciesDensity& one, const std::vector<Block>& factors,
                      const std::vector<Block>& acceptances) {
  Variables covered = one.counted;
  std::vector<Variables> groups;
  for (const Block& factor : factors) {
    const Variables twice = common(factor.of, covered);
    require(common(twice, one.counted).empty(), "its yield depends on ", names_of(twice),
            ", so no factor can be of that");
    require(twice.empty(), "it has two factors of ", names_of(twice),
            ", whose product would not be normalised: use a mixture, an acceptance or one formula");
    covered.insert(factor.of.begin(), factor.of.end());
    groups.push_back(factor.of);
  }
  for (const Block& factor : factors) {
    const Variables open = without(common(calculus.needs(factor.value), modelled), covered);
    require(open.empty(), factor.description.substr(one.name.size() + 2), " uses ", names_of(open),
            ", which has no PDF; list it in this factor's 'of', give it a factor of its own, or "
            "declare it conditional");
  }
  require(common(one.counted, integrator.sampled()).empty(),
          "its yield cannot depend on a column of the sample");
  const Variables open = without(modelled, one.counted);
  for (const Variable v : without(modelled, covered)) groups.push_back({v});
  const auto unite = [&](Variables all) {
    if (all.empty()) return;
    const auto is_touched = [&](const Variables& group) { return !common(group, all).empty(); };
    for (const Variables& group : groups) {
      if (is_touched(group)) all.insert(group.begin(), group.end());
    }
    std::erase_if(groups, is_touched);
    groups.push_back(all);
  };
  for (const Block& acceptance : acceptances) {
    require(!common(acceptance.of, open).empty(),
            "an acceptance must depend on an observable that has a PDF, or it would cancel");
    unite(common(acceptance.of, open));
  }
  unite(integrator.sampled());

  for (const Variables& group : groups) {
    const auto members = [&](std::vector<Block> all) {
      std::erase_if(all, [&](const Block& block) { return common(block.of, group).empty(); });
      return all;
    };
    const std::vector<Block> own = members(factors), efficiencies = members(acceptances);
    const int before = calculus.approximations();
    Block block = own.size() == 1 && own[0].of == group && efficiencies.empty()
                      ? own[0]
                      : joined(own, efficiencies, group, one.name);
    if (own.empty() && efficiencies.empty() && group.size() == 1) {
      block.x = *group.begin();
      block.area = [](const Expression& a, const Expression& b) { return b - a; };
    }
    block.norm = calculus.precomputed(integrator.norm(block, whole()));
    block.is_approximate |= calculus.approximations() > before;
    one.blocks.push_back(std::move(block));
  }
}

void Density::order(SpeciesDensity& one) const {
  Variables open = without(modelled, one.counted);
  auto next = one.blocks.begin();
  while (next != one.blocks.end()) {
    const auto ready = std::find_if(next, one.blocks.end(), [&](const Block& block) {
      return common(without(calculus.needs(block.value), block.of), open).empty();
    });
    require(ready != one.blocks.end(), "the factors of ", names_of(open),
            " are conditional on each other in a circle; write them as one formula");
    std::rotate(next, ready, ready + 1);
    open = without(open, next++->of);
  }
}

Part Density::as_one_part() const {
  Part all{.value = total, .of = modelled};
  for (const SpeciesDensity& one : species) {
    for (const Block& block : one.blocks) add_features(all, block);
  }
  for (const Box& box : fitted) {
    for (const Variable v : modelled) {
      if (!integrator.is_whole(v, box))
        all.other_features[v].add({.kinks = {box.at(v).low, box.at(v).high}});
    }
  }
  return all;
}

// Goes from the last block to the first. A block is integrated on its own if nothing else depends
// on its observables. The other blocks are gathered for one integral at the end.
Expression Density::marginal_in(const SpeciesDensity& one, const Variables& kept, const Box& box,
                                Integrator::Effort effort, const Expression& yield) {
  Part rest{.value = integrator.is_inside(kept, box) *
                     integrator.is_inside(without(conditional, kept), box)};
  for (std::size_t k = one.blocks.size(); k-- > 0;) {
    const auto& block = one.blocks[k];
    const Variables over = without(block.of, kept);
    const auto is_whole = [&](Variable v) { return integrator.is_whole(v, box); };
    if (!common(calculus.needs(rest.value), over).empty()) {
      rest.value = rest.value * block.value / block.norm;
      rest.of.insert(over.begin(), over.end());
      add_features(rest, block);
    } else if (over != block.of || !std::ranges::all_of(over, is_whole)) {
      rest.value = rest.value *
                   calculus.precomputed(integrator.integral(block, over, box, effort) / block.norm);
    }
  }
  rest.value = rest.value * yield;
  rest.of.merge(without(one.counted, kept));
  return integrator.integral(rest, rest.of, box, effort);
}

Expression Density::marginal(const SpeciesDensity& one, const Variables& kept,
                             const std::vector<Box>& regions, Integrator::Effort effort,
                             const std::optional<Expression>& yield) {
  Expression sum = 0;
  for (const Box& box : regions)
    sum = plus(sum, marginal_in(one, kept, box, effort, yield.value_or(one.yield)));
  return sum;
}

}  // namespace knode::detail::density
