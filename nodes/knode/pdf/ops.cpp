// unbinned_nll and generate, as a job writes them.

#include <knode/core/detail/text.hpp>
#include <knode/expression/detail/parser.hpp>
#include <knode/pdf/detail/plan.hpp>
#include <knode/pdf/generate.hpp>
#include <knode/pdf/unbinned.hpp>

#include <algorithm>
#include <utility>

namespace knode::detail::pdf {
namespace {

// Gives an error from `action` the line of this setting.
template <class Action>
auto at_line(const Setting& setting, Action action) {
  try {
    return action();
  } catch (const SettingError&) {
    throw;
  } catch (const InputError& error) {
    if (typeid(error) != typeid(InputError)) throw;  // another node's, which has its place
    setting.fail(error.what());
  }
}

Interval read_interval(const Setting& setting) {
  if (setting.kind != Setting::Kind::list || setting.items.size() != 2) {
    setting.fail("'" + setting.key + "': expected [low, high]");
  }
  return {setting.items[0].number(), setting.items[1].number()};
}

std::string text_or_empty(const Setting& setting, std::string_view key) {
  return setting.kind == Setting::Kind::map && setting.find(key) ? setting[key].text() : "";
}

Observable read_observable(const Setting& entry) {
  if (entry.kind != Setting::Kind::map) return {entry.key, read_interval(entry)};
  entry.allow_keys({"range", "label", "unit"});
  return {entry.key, read_interval(entry["range"])};
}

Operands read_operands(const Arguments& a, const Setting& setting) {
  Operands operands;
  for (const Setting& item : setting.list()) {
    operands.items.emplace_back(at_line(item, [&] { return a.resolve(item); }));
  }
  return operands;
}

Factor read_factor(const Arguments& a, const Setting& setting, const Model& model,
                   bool is_component = false) {
  Factor factor{setting["pdf"].text()};
  const int kind = at_line(setting["pdf"], [&] { return shape_kind(factor.pdf); });
  std::vector<std::string> keys{"components", "weights"};
  if (kind != Component::mixture) keys = shape_infos()[kind].keys;
  keys.insert(keys.end(), {"pdf", "of"});
  setting.allow_keys(keys);
  if (setting.find("of") || (!is_component && model.observables.size() != 1)) {
    factor.of = setting["of"].text();
  } else if (!is_component) {
    factor.of = model.observables[0].name;
  }

  for (const Setting& entry : setting.entries()) {
    if (entry.key == "components") {
      for (const Setting& item : entry.list()) {
        factor.components.push_back(read_factor(a, item, model, true));
      }
    } else if (entry.key == "formula") {
      factor.formula = entry.text();
      at_line(entry, [&] {
        const auto is_defined = [&](const std::string& name) { return a.defines(name); };
        for (const std::string& name :
             expression::parse_formula(factor.formula, is_defined).names) {
          if (std::ranges::count(model.observables, name, &Observable::name) > 0) continue;
          factor.settings[name] = a.resolve(name);
        }
      });
    } else if (entry.key != "pdf" && entry.key != "of") {
      factor.settings[entry.key] = read_operands(a, entry);
    }
  }
  return factor;
}

Model read_model(const Arguments& a) {
  Model model{.extended = !a.has("extended") || a["extended"].boolean()};
  for (const Setting& entry : a["observables"].entries()) {
    model.observables.push_back(read_observable(entry));
  }
  for (const Setting& item : a["species"].list()) {
    item.allow_keys({"yield", "factors", "name"});
    Species& species = model.species.emplace_back();
    if (const Setting* yield = item.find("yield")) {
      species.yield = at_line(*yield, [&] { return a.resolve(*yield); });
    }
    for (const Setting& factor : item["factors"].list()) {
      species.factors.push_back(read_factor(a, factor, model));
    }
  }
  return model;
}

// A map gives each of its observables one interval or several, and stands for all combinations.
std::vector<SubRange> read_ranges(const Setting& setting) {
  std::vector<SubRange> all;
  const bool is_one = setting.kind == Setting::Kind::map;
  for (const Setting& map : is_one ? std::span(&setting, 1) : setting.list()) {
    std::vector<SubRange> boxes(1);
    for (const Setting& entry : map.entries()) {
      const bool has_several = !entry.items.empty() && entry.items[0].kind == Setting::Kind::list;
      for (const SubRange& box : std::exchange(boxes, {})) {
        for (const Setting& interval : has_several ? entry.list() : std::span(&entry, 1)) {
          boxes.emplace_back(box)[entry.key] = read_interval(interval);
          if (boxes.size() <= ModelLimits::sub_ranges) continue;
          entry.fail(text("a fit has at most ", ModelLimits::sub_ranges, " sub-ranges"));
        }
      }
    }
    all.insert(all.end(), boxes.begin(), boxes.end());
  }
  return all;
}

// If all columns are still in their files, each rank reads only its own rows.
EventData read_events(const Arguments& a, const Model& model) {
  EventData events{.drop_nan = a.has("drop_nan") && a["drop_nan"].boolean()};
  if (a.has("ranges")) events.ranges = read_ranges(a["ranges"]);
  if (a.has("where")) events.where = at_line(a["where"], [&] { return a.value("where"); });
  const std::string prefix = a.has("from") ? a["from"].text() + "." : "";
  std::vector<std::optional<Index>> sizes;
  for (const Observable& observable : model.observables) {
    sizes.push_back(a.unread_rows(prefix + observable.name));
  }
  if (a.has("weights")) sizes.push_back(a.unread_rows(a["weights"].word));
  if (std::ranges::adjacent_find(sizes, std::not_equal_to()) == sizes.end() && !sizes.empty() &&
      !events.where) {
    events.total = sizes[0];
  }

  const auto column = [&](const std::string& name) {
    if (!events.total) return a.resolve(name);
    const Split::Rows rows = own_rows(a.graph().split(), *events.total);
    return a.read_rows(name, rows.first, rows.size());
  };
  for (const Observable& observable : model.observables) {
    events.columns[observable.name] = column(prefix + observable.name);
  }
  if (a.has("weights"))
    events.weights = events.total ? column(a["weights"].word) : a.value("weights");
  return events;
}

Results build_likelihood(const Arguments& a) {
  const Model model = read_model(a);
  const UnbinnedLikelihood likelihood(a.graph(), model, read_events(a, model));
  Results results(likelihood.nll());
  const Value outside = likelihood.outside(), dropped = likelihood.dropped();
  results.ports = {{"inside", likelihood.inside()}, {"outside", outside}, {"dropped", dropped}};
  results.optional_ports = {{"sweights", [likelihood] { return likelihood.sweights(); }}};
  results.notes = {{outside, "event lies outside the range", "events lie outside the range"},
                   {dropped, "event with a NaN is dropped", "events with a NaN are dropped"}};
  if (a.has("where")) {
    const Value rejected = results.ports.emplace_back("rejected", likelihood.rejected()).second;
    results.notes.push_back({rejected, "event fails the cut", "events fail the cut"});
  }
  for (const auto& [name, count] : results.ports)
    results.attachments.push_back({"events", {name}, count});

  const Setting* bins = a.has("bins") ? &a["bins"] : nullptr;
  const bool by_name = bins && bins->kind == Setting::Kind::map;
  std::vector<std::string> names;
  for (const Observable& observable : model.observables) names.push_back(observable.name);
  if (by_name) bins->allow_keys(names);
  std::vector<std::string> legend;
  for (const Setting& item : a["species"].list()) legend.push_back(text_or_empty(item, "name"));
  for (const std::string& name : names) {
    const Curve curve = likelihood.curve(name);
    for (const char* key : {"label", "unit"})
      results.labels.push_back(
          {"projections", {name, key}, {text_or_empty(a["observables"][name], key)}});
    results.labels.push_back({"projections", {name, "names"}, legend});
    const Setting* count = by_name ? bins->find(name) : bins;
    const Projection p =
        count ? likelihood.project(name, count->integer()) : likelihood.project(name);
    for (const auto& [key, value] : {std::pair{"edges", p.edges},
                                     {"data", p.data},
                                     {"errors", p.errors},
                                     {"model", p.model},
                                     {"species", p.species},
                                     {"curve", curve.density},
                                     {"fitted", curve.fitted}}) {
      results.attachments.push_back({"projections", {name, key}, value});
    }
  }
  return results;
}

Results build_generator(const Arguments& a) {
  const Model model = read_model(a);
  std::map<std::string, double> at;
  if (a.has("at")) {
    for (const Setting& entry : a["at"].entries()) {
      at_line(entry, [&] { a.graph().parameters().find(entry.key); });
      at[entry.key] = entry.number();
    }
  }
  const GeneratedEvents events =
      generate(a.graph(), model, a["events"].integer(), a["seed"].integer(), at);
  Results results;
  results.ports.assign(events.columns.begin(), events.columns.end());
  if (!events.columns.contains("species")) results.ports.emplace_back("species", events.species);
  return results;
}

}  // namespace

void add_pdf_ops(Registry& registry) {
  std::string shapes =
      "a list of {yield, factors, name}; a factor is {pdf, of, its settings}, with the pdf";
  for (const ShapeInfo& info : shape_infos()) {
    shapes += text("\n", info.name, info.keys.empty() ? "" : ": ", join(info.keys));
  }
  const Op::Key observables{"observables",
                            "a map of names and their ranges [low, high], or {range, label, unit}"};
  const Op::Key species{"species", shapes + "\nmixture: components, weights"};
  const Op::Key extended{"extended", "false if only the yields' ratios count (true)"};
  registry.add(
      {"unbinned_nll",
       "-ln L of events, for a sum of species; ports inside, outside, dropped and sweights",
       {observables,
        species,
        extended,
        {"weights", "one for each event (1)"},
        {"where", "a cut, such as \"pt > 25\"; the port rejected counts the events that fail it"},
        {"ranges", "the sub-ranges to fit in, such as {x: [[0, 2], [8, 10]]} (all)"},
        {"drop_nan", "true to leave out events with a NaN (false)"},
        {"from", "a node whose ports are the observables, such as a generate"},
        {"bins", "of the projections: a number, or a map by observable (50)"}},
       build_likelihood});
  registry.add({"generate",
                "Events drawn from a model; a port for each observable, and the port species",
                {observables,
                 {"species", "as for unbinned_nll"},
                 extended,
                 {"events", "how many"},
                 {"seed", "a whole number; another one for each independent sample"},
                 {"at", "a map of parameters and their values for this (the declared ones)"}},
                build_generator});
}

}  // namespace knode::detail::pdf
