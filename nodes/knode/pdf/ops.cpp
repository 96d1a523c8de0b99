// The ops unbinned_nll, generate and fit_fractions of a job.

#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/shape.hpp>
#include <knode/pdf/detail/limits.hpp>
#include <knode/pdf/detail/model_reader.hpp>
#include <knode/pdf/generate.hpp>
#include <knode/pdf/unbinned.hpp>

#include <algorithm>
#include <utility>

namespace knode::detail::pdf {
namespace {

// Reads an interval, or a single category.
Interval read_part(const Setting& setting) {
  return setting.kind == Setting::Kind::word ? Interval{setting.number(), setting.number()}
                                             : read_interval(setting);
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
          boxes.emplace_back(box)[entry.key] = read_part(interval);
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

std::string text_or_empty(const Setting& setting, std::string_view key) {
  return setting.kind == Setting::Kind::map && setting.find(key) ? setting[key].text() : "";
}

// Attaches the projections of a likelihood to its results.
class ProjectionWriter {
 public:
  ProjectionWriter(const Arguments& a, const UnbinnedLikelihood& likelihood, Results& results)
      : a_(a), likelihood_(likelihood), results_(results) {
    for (const Setting& item : a["species"].list()) legend_.push_back(text_or_empty(item, "name"));
  }

  // Adds a projection for each observable that is not conditional.
  void add_defaults(const Model& model) {
    const Setting* bins = a_.has("bins") ? &a_["bins"] : nullptr;
    const bool by_name = bins && bins->kind == Setting::Kind::map;
    std::vector<std::string> names;
    for (const Observable& observable : model.observables) names.push_back(observable.name);
    if (by_name) bins->allow_keys(names);
    for (const std::string& name : names) {
      if (std::ranges::count(model.conditional, name) > 0) continue;
      const Setting* count = by_name ? bins->find(name) : bins;
      add_line(name, name,
               count ? likelihood_.project(name, count->integer()) : likelihood_.project(name), {});
    }
  }

  void add_requested(const Setting& entry) {
    entry.allow_keys({"of", "bins", "slice"});
    if (a_["observables"].find(entry.key))
      entry.fail("the projection '" + entry.key + "' needs a name that no observable has");
    ProjectionSettings settings{.bins = entry.find("bins") ? entry["bins"].integers()
                                                           : std::vector<Index>()};
    for (const Setting& name : entry["of"].list()) settings.of.push_back(name.text());
    std::vector<std::string> cuts;
    for (const Setting& cut :
         entry.find("slice") ? entry["slice"].entries() : std::vector<Setting>()) {
      const auto [low, high] = settings.slice[cut.key] = read_part(cut);
      cuts.push_back(low == high ? text(cut.key, " = ", low)
                                 : text(low, " ≤ ", cut.key, " ≤ ", high));
    }
    const Projection p = at_line(entry, [&] { return likelihood_.project_slice(settings); });
    const char* group = p.y_edges ? "maps" : "projections";
    results_.labels.push_back({group, {entry.key, "of"}, settings.of});
    results_.labels.push_back({group, {entry.key, "slice"}, {join(cuts)}});
    if (!p.y_edges) return add_line(entry.key, settings.of[0], p, settings.slice);
    add_bins(group, entry.key, settings.of, p);
    results_.attachments.push_back({group, {entry.key, "x_edges"}, p.edges});
    results_.attachments.push_back({group, {entry.key, "y_edges"}, p.y_edges});
  }

 private:
  void add_bins(const char* group, const std::string& name,
                const std::vector<std::string>& observables, const Projection& p) {
    for (const char* key : {"label", "unit"}) {
      std::vector<std::string> texts;
      texts.reserve(observables.size());
      for (const std::string& observable : observables)
        texts.push_back(text_or_empty(a_["observables"][observable], key));
      results_.labels.push_back({group, {name, key}, texts});
    }
    results_.labels.push_back({group, {name, "names"}, legend_});
    for (const auto& [key, value] : {std::pair{"data", p.data},
                                     {"errors", p.errors},
                                     {"model", p.model},
                                     {"species", p.species}})
      results_.attachments.push_back({group, {name, key}, value});
  }

  void add_line(const std::string& name, const std::string& observable, const Projection& p,
                const SubRange& slice) {
    const Curve curve = likelihood_.curve_in_slice(observable, slice);
    results_.attachments.push_back({"projections", {name, "edges"}, p.edges});
    add_bins("projections", name, {observable}, p);
    results_.attachments.push_back({"projections", {name, "curve"}, curve.density});
    results_.attachments.push_back({"projections", {name, "fitted"}, curve.fitted});
    const Setting& declared = a_["observables"][observable];
    if (declared.kind == Setting::Kind::map && declared.find("categories"))
      results_.attachments.push_back({"projections",
                                      {name, "categories"},
                                      a_.graph().constant(declared["categories"].array())});
  }

  const Arguments& a_;
  const UnbinnedLikelihood& likelihood_;
  Results& results_;
  std::vector<std::string> legend_;
};

Results build_likelihood(const Arguments& a) {
  const Model model = ModelReader(a).read();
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

  results.optional_ports.emplace_back("integral_error",
                                      [likelihood] { return likelihood.integral_error(); });
  ProjectionWriter writer(a, likelihood, results);
  writer.add_defaults(model);
  for (const Setting& entry :
       a.has("projections") ? a["projections"].entries() : std::vector<Setting>())
    writer.add_requested(entry);
  return results;
}

Results build_fractions(const Arguments& a) {
  ModelReader reader(a);
  std::vector<Amplitude> amplitudes;
  for (const Setting& entry : a["amplitudes"].entries())
    amplitudes.push_back(reader.amplitude(entry));
  Results results(fit_fractions(a.graph(), reader.without_species(), amplitudes,
                                a.has("region") ? Operand(reader.value(a["region"])) : 1.0));
  for (Index k = 0; const Setting& entry : a["amplitudes"].entries()) {
    results.ports.emplace_back(entry.key, reshape(slice(results.main, {k, k + 1}), {}));
    ++k;
  }
  return results;
}

Results build_generator(const Arguments& a) {
  const Model model = ModelReader(a).read();
  std::map<std::string, Value> given;
  for (const std::string& name : model.conditional) {
    const std::string source = a.has("from") ? a["from"].text() + "." + name : name;
    if (a.has("from") || a.defines(source)) given[name] = a.resolve(source);
  }
  std::map<std::string, double> at;
  if (a.has("at")) {
    for (const Setting& entry : a["at"].entries()) {
      at_line(entry, [&] { a.graph().parameters().find(entry.key); });
      at[entry.key] = entry.number();
    }
  }
  const GeneratedEvents events =
      generate_given(a.graph(), model, given, a["events"].integer(), a["seed"].integer(), at);
  Results results;
  results.ports.assign(events.columns.begin(), events.columns.end());
  if (!events.columns.contains("species")) results.ports.emplace_back("species", events.species);
  return results;
}

}  // namespace

void add_pdf_ops(Registry& registry) {
  std::string shapes =
      "a list of {yield, factors, name}; a factor is {pdf, of, its settings}, with the pdf";
  for (const density::ShapeKind& kind : density::shape_kinds()) {
    const std::vector<std::string> keys = kind.job_keys();
    shapes += text("\n", kind.name, keys.empty() ? "" : ": ", join(keys));
  }
  const Op::Key observables{"observables",
                            "a map of names and their ranges [low, high], or {range or categories, "
                            "conditional, label, unit}"};
  const Op::Key species{"species", shapes};
  const Op::Key extended{"extended", "false if only the yields' ratios count (true)"};
  const Op::Key define{"define", "a map of names and formulas, which the model's formulas can use"};
  const Op::Key sample{"sample",
                       "a map of observables and their columns in a Monte Carlo sample, and its "
                       "weights, to integrate on"};
  const Op::Key fineness{"fineness",
                         "a factor on the points of numerical integrals, in each direction (1)"};
  registry.add({"fit_fractions",
                "The share of each complex amplitude in their coherent sum; a port for each",
                {{"amplitudes", "a map of names and formulas"},
                 {"observables", "as for unbinned_nll"},
                 {"region", "a formula that is 1 where the integrals run, and else 0 (1)"},
                 define,
                 sample,
                 fineness},
                build_fractions});
  registry.add(
      {"unbinned_nll",
       "-ln L of events, for a sum of species; ports inside, outside, dropped, sweights, "
       "integral_error",
       {observables,
        species,
        extended,
        {"weights", "one for each event (1)"},
        {"where", "a cut, such as \"pt > 25\"; the port rejected counts the events that fail it"},
        {"ranges", "the sub-ranges to fit in, such as {x: [[0, 2], [8, 10]]} (all)"},
        {"drop_nan", "true to leave out events with a NaN (false)"},
        {"from", "a node whose ports are the observables, such as a generate"},
        {"bins", "of the projections: a number, or a map by observable (50)"},
        {"projections",
         "more of them: a map of names and {of, bins, slice}, with one or two observables"},
        define,
        sample,
        fineness},
       build_likelihood});
  registry.add({"generate",
                "Events drawn from a model; a port for each observable, and the port species",
                {observables,
                 {"species", "as for unbinned_nll"},
                 extended,
                 {"events", "how many"},
                 {"seed", "a whole number; another one for each independent sample"},
                 {"at", "a map of parameters and their values for this (the declared ones)"},
                 {"from", "a node whose ports are the conditional observables"},
                 define,
                 sample,
                 fineness},
                build_generator});
}

}  // namespace knode::detail::pdf
