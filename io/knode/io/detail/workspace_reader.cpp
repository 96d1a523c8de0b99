#include <knode/core/detail/dense.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/io/detail/text_file.hpp>
#include <knode/io/detail/workspace_reader.hpp>

#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

namespace knode::io::detail {
namespace {

using namespace knode::detail::workspace;
using knode::detail::keys_of;
using knode::detail::lower_case;
using knode::detail::suggestion;
using knode::detail::text;
using ByName = std::map<std::string, JsonValue>;

ByName by_name(const std::vector<JsonValue>& items, const char* what) {
  ByName named;
  for (const JsonValue& item : items) {
    const JsonValue name = item["name"];
    if (!named.try_emplace(name.text(), item).second)
      name.fail(text("an earlier ", what, " is also named '", name.text(), "'"));
  }
  return named;
}

const std::string& name_in(const JsonValue& item) {
  const JsonValue name = item["name"];
  if (name.text().empty() || name.text().find('\0') != std::string::npos)
    name.fail("a name must not be empty or hold the character NUL");
  return name.text();
}

const char* name_of(ModifierType type) { return modifier_names[static_cast<std::size_t>(type)]; }

ModifierType type_of(const JsonValue& word) {
  const auto* const found = std::ranges::find(modifier_names, word.text());
  if (found == modifier_names.end()) {
    word.fail("unknown type of modifier '" + word.text() + "'" +
              suggestion(word.text(), {modifier_names.begin(), modifier_names.end()}));
  }
  return static_cast<ModifierType>(found - modifier_names.begin());
}

double positive(const JsonValue& value) {
  if (!(value.number() > 0))
    value.fail(text("this number must be positive, but is ", value.number()));
  return value.number();
}

std::vector<double> not_negative(const JsonValue& list, std::size_t count, const char* each) {
  std::vector<double> numbers = list.numbers(count, each);
  for (std::size_t i = 0; i < count; ++i) {
    if (numbers[i] < 0)
      list.items()[i].fail(text("this number cannot be negative, but is ", numbers[i]));
  }
  return numbers;
}

Modifier read_modifier(const JsonValue& source, std::size_t bins) {
  source.allow_keys({"data", "name", "type"});
  Modifier modifier{type_of(source["type"])};
  if (modifier.type == ModifierType::histosys) {
    const JsonValue data = source["data"];
    data.allow_keys({"hi_data", "lo_data"});
    modifier.high = data["hi_data"].numbers(bins, "bin");
    modifier.low = data["lo_data"].numbers(bins, "bin");
  } else if (modifier.type == ModifierType::normsys) {
    const JsonValue data = source["data"];
    data.allow_keys({"hi", "lo"});
    modifier.high = {positive(data["hi"])};
    modifier.low = {positive(data["lo"])};
  } else if (modifier.type >= ModifierType::shapesys) {
    modifier.high = source["data"].numbers(bins, "bin");
  } else if (source.has("data") && !source["data"].json().is_null()) {
    source["data"].fail(text("a ", name_of(modifier.type), " takes no data; write null"));
  }
  return modifier;
}

// A set of parameters, while the modifiers that share it are collected.
struct PendingSet {
  ParameterSet set;
  JsonValue first_use;
  /// For each element of a staterror or a shapesys, the sums over its samples.
  std::vector<double> nominal, variance;
  /// The last channel that used the set, and the index of that channel's first element.
  Index channel = -1, first = 0;
  /// The last sample that used the set, and the index of its modifier. The first entry is for a
  /// normsys, and the second for any other type.
  std::array<std::pair<Index, std::size_t>, 2> last_use{{{-1, 0}, {-1, 0}}};

  void set_defaults() {
    const ModifierType type = set.type;
    if (type == ModifierType::histosys || type == ModifierType::normsys) {
      set.elements = {{.value = 0, .min = -5, .max = 5, .sigma = 1, .center = 0}};
    } else if (type < ModifierType::shapesys) {
      set.elements.assign(is_per_bin(type) ? nominal.size() : 1, {.value = 1, .min = 0, .max = 10});
    }
    for (std::size_t i = 0; type >= ModifierType::shapesys && i < nominal.size(); ++i) {
      const double tau = nominal[i] * nominal[i] / variance[i];
      const bool is_valid = nominal[i] > 0 && std::isnormal(tau);
      ParameterSettings& p = set.elements.emplace_back(ParameterSettings{1, 1e-10, 10, !is_valid});
      if (type == ModifierType::shapesys) {
        set.counts.push_back(set.tau.emplace_back(is_valid ? tau : 1));
      } else {
        p.sigma = is_valid ? std::sqrt(variance[i]) / nominal[i] : 1;
        p.center = 1;
      }
    }
  }
};

// A constraint of width 0 fixes its parameter, as for a luminosity that has no error.
void configure_constraint(ParameterSet& set, const JsonValue& config) {
  const std::size_t size = set.elements.size();
  const bool is_poisson = set.type == ModifierType::shapesys;
  const bool is_gaussian = set.elements[0].sigma || set.type == ModifierType::lumi;
  for (const auto& [key, applies] : {std::pair{"auxdata", is_poisson || is_gaussian},
                                     {"sigmas", is_gaussian},
                                     {"factors", is_poisson}}) {
    if (config.has(key) && !applies)
      config[key].fail(
          text("'", set.name, "' is a ", name_of(set.type), ", which has no such setting"));
  }
  if (config.has("factors")) {
    set.tau = config["factors"].numbers(size, "parameter");
    for (const JsonValue& factor : config["factors"].items()) positive(factor);
  }
  if (is_poisson && config.has("auxdata"))
    set.counts = not_negative(config["auxdata"], size, "parameter");
  if (!is_poisson && (config.has("auxdata") || set.type == ModifierType::lumi)) {
    const std::vector<double> centers = config["auxdata"].numbers(size, "parameter");
    for (std::size_t i = 0; i < size; ++i) set.elements[i].center = centers[i];
  }
  if (!config.has("sigmas") && set.type != ModifierType::lumi) return;
  const std::vector<double> sigmas = not_negative(config["sigmas"], size, "parameter");
  for (std::size_t i = 0; i < size; ++i) {
    ParameterSettings& p = set.elements[i];
    p = sigmas[i] > 0 ? ParameterSettings{p.value, p.min, p.max, p.fixed, sigmas[i], p.center}
                      : ParameterSettings{p.value, p.min, p.max, true};
  }
}

void configure(ParameterSet& set, const JsonValue& config) {
  const std::size_t size = set.elements.size();
  if (config.has("fixed")) {
    for (ParameterSettings& p : set.elements) p.fixed = config["fixed"].boolean();
  }
  if (config.has("inits")) {
    const std::vector<double> values = config["inits"].numbers(size, "parameter");
    for (std::size_t i = 0; i < size; ++i) set.elements[i].value = values[i];
  }
  const std::vector<JsonValue> bounds =
      config.has("bounds") ? config["bounds"].items() : std::vector<JsonValue>();
  if (config.has("bounds") && bounds.size() != size)
    config["bounds"].fail(text("expected one pair of bounds for each of ", size,
                               " parameters, but found ", bounds.size()));
  for (std::size_t i = 0; i < bounds.size(); ++i) {
    const std::vector<double> pair = bounds[i].numbers(2, "end of the range");
    if (pair[0] > pair[1]) bounds[i].fail("the lower bound is above the upper one");
    ParameterSettings& p = set.elements[i];
    p.min = pair[0];
    p.max = pair[0] < pair[1] ? pair[1] : std::nextafter(pair[1], infinity);
    p.fixed |= pair[0] == pair[1];
  }
  for (std::size_t i = 0; i < size; ++i) {
    const ParameterSettings& p = set.elements[i];
    if (p.min <= p.value && p.value <= p.max) continue;
    (config.has("inits") ? config["inits"].items()[i] : bounds[i])
        .fail(text("'", set.name, "' starts at ", p.value, ", outside its bounds [", p.min, ", ",
                   p.max, "]"));
  }
  configure_constraint(set, config);
}

class Reader {
 public:
  explicit Reader(std::vector<std::string>& warnings) : warnings_(warnings) {}

  Specification read(const JsonValue& workspace, const std::string& measurement) {
    if (workspace.json().is_array() || workspace.has("patches"))
      workspace.fail("this is a patch or a patchset; give it as the patch of its workspace");
    workspace.allow_keys({"channels", "measurements", "observations", "version"});
    check_version(workspace);
    const ByName channels = by_name(workspace["channels"].at_least_one_item(), "channel");
    const ByName observations = by_name(workspace["observations"].items(), "observation");
    for (const auto& [name, channel] : channels) {
      if (!observations.contains(name)) {
        workspace["observations"].fail("no observation has the name of the channel '" + name + "'" +
                                       knode::detail::near_miss(name, keys_of(observations)));
      }
      read_channel(channel, observations.at(name));
    }
    read_measurement(workspace["measurements"], measurement);
    sort_sets();
    return std::move(result_);
  }

 private:
  // Finding a path takes a search of the document, so only the first few warnings are given.
  void warn(const JsonValue& where, const std::string& message) {
    constexpr std::size_t most = 10;
    if (warnings_.size() < most) warnings_.push_back(where.place() + ": " + message);
  }

  void read_channel(const JsonValue& source, const JsonValue& observation) {
    source.allow_keys({"name", "samples"});
    observation.allow_keys({"data", "name"});
    const std::vector<JsonValue> samples = source["samples"].at_least_one_item();
    const std::size_t bins = samples[0]["data"].at_least_one_item().size();
    Channel& channel = result_.channels.emplace_back(Channel{name_in(source)});
    std::map<std::string_view, const JsonValue*> last_of_name;
    for (const JsonValue& sample : samples) last_of_name[name_in(sample)] = &sample;
    for (const JsonValue& sample : samples) {
      if (last_of_name[name_in(sample)] == &sample) {
        channel.samples.push_back(read_sample(sample, bins));
      } else {
        warn(sample, "a later sample of this channel is also named '" + name_in(sample) +
                         "', so this one is left out, as pyhf leaves it out");
      }
    }
    channel.data = not_negative(observation["data"], bins, "bin");
  }

  Sample read_sample(const JsonValue& source, std::size_t bins) {
    source.allow_keys({"data", "modifiers", "name"});
    Sample sample{name_in(source),
                  source["data"].numbers(bins, "bin of the channel's first sample")};
    const std::vector<JsonValue> items = source["modifiers"].items();
    sample.modifiers.reserve(items.size());
    ++sample_count_;
    for (const JsonValue& item : items) {
      Modifier modifier = read_modifier(item, bins);
      if (modifier.type >= ModifierType::shapesys && std::ranges::min(modifier.high) < 0)
        warn(item, "one of its errors is negative");
      PendingSet& pending = add_to_set(item, modifier, bins);
      auto& [user, position] = pending.last_use[modifier.type == ModifierType::normsys ? 0 : 1];
      if (user == sample_count_) {
        warn(item, "the sample has this modifier twice, and only this last one counts");
        sample.modifiers[position] = std::move(modifier);
        continue;
      }
      if (user >= 0 && modifier.type == ModifierType::shapesys) {
        item["name"].fail("a shapesys belongs to one sample, but '" + pending.set.name +
                          "' is also at " + pending.first_use.place());
      }
      user = sample_count_;
      position = sample.modifiers.size();
      sample.modifiers.push_back(std::move(modifier));
    }
    for (const Modifier& modifier : sample.modifiers) {
      for (std::size_t i = 0; modifier.type >= ModifierType::shapesys && i < bins; ++i) {
        const double error = modifier.high[i];
        PendingSet& pending = sets_[modifier.set];
        pending.nominal[modifier.first + i] += sample.nominal[i];
        if (error > 0 || modifier.type == ModifierType::staterror)
          pending.variance[modifier.first + i] += error * error;
      }
    }
    return sample;
  }

  // A staterror gets further elements for each channel, but a shapefactor shares its elements.
  PendingSet& add_to_set(const JsonValue& source, Modifier& modifier, std::size_t bins) {
    const std::string& name = name_in(source);
    const auto [entry, is_new] = positions_.try_emplace(name, std::ssize(sets_));
    if (is_new) sets_.push_back({{name, modifier.type}, source});
    PendingSet& pending = sets_[modifier.set = entry->second];
    const auto family = [](ModifierType type) {
      return type == ModifierType::normsys ? ModifierType::histosys : type;
    };
    if (family(pending.set.type) != family(modifier.type)) {
      source["type"].fail(text("'", name, "' is a ", name_of(modifier.type), " here, but a ",
                               name_of(pending.set.type), " at ", pending.first_use.place(),
                               "; only a normsys and a histosys can share a name"));
    }
    pending.set.type = std::min(pending.set.type, modifier.type);
    const Index channel = std::ssize(result_.channels) - 1;
    if (is_per_bin(modifier.type) &&
        (is_new || (modifier.type != ModifierType::shapefactor && pending.channel != channel))) {
      pending.first = std::ssize(pending.nominal);
      pending.nominal.resize(pending.first + bins);
      pending.variance.resize(pending.first + bins);
    }
    if (modifier.type == ModifierType::shapefactor && pending.nominal.size() != bins) {
      source.fail(text("the shapefactor '", name, "' has ", bins, " bins here, but ",
                       pending.nominal.size(), " at ", pending.first_use.place()));
    }
    pending.channel = channel;
    modifier.first = pending.first;
    return pending;
  }

  void read_measurement(const JsonValue& list, const std::string& wanted) {
    const std::vector<JsonValue> all = list.at_least_one_item();
    std::vector<std::string> names;
    names.reserve(all.size());
    for (const JsonValue& each : all) names.push_back(each["name"].text());
    const auto found = wanted.empty() ? names.begin() : std::ranges::find(names, wanted);
    if (found == names.end())
      list.fail("no measurement is named '" + wanted + "'" + suggestion(wanted, names));
    const JsonValue& measurement = all[found - names.begin()];
    measurement.allow_keys({"config", "name"});
    const JsonValue config = measurement["config"];
    config.allow_keys({"parameters", "poi"});
    result_.measurement = *found;
    result_.poi = config["poi"].text();

    const ByName settings = by_name(config["parameters"].items(), "entry");
    for (const auto& [name, entry] : settings)
      entry.allow_keys({"auxdata", "bounds", "factors", "fixed", "inits", "name", "sigmas"});
    ByName by_lower_case;
    for (const auto& [name, entry] : settings) {
      if (!positions_.contains(name)) by_lower_case.try_emplace(lower_case(name), entry);
    }
    for (PendingSet& pending : sets_) {
      pending.set_defaults();
      if (const auto entry = settings.find(pending.set.name); entry != settings.end()) {
        configure(pending.set, entry->second);
      } else if (const auto similar = by_lower_case.find(lower_case(pending.set.name));
                 similar != by_lower_case.end() && pending.set.type != ModifierType::lumi) {
        warn(similar->second, "no modifier has this name, so the entry is ignored; did you mean '" +
                                  pending.set.name + "'?");
      } else if (pending.set.type == ModifierType::lumi) {
        config["parameters"].fail("the lumi modifier '" + pending.set.name +
                                  "' needs an entry here, with its auxdata and sigmas");
      }
    }
  }

  // Sorts the sets by type and then by name, which is the order of pyhf's parameters.
  void sort_sets() {
    std::vector<Index> order = knode::detail::first_indices(std::ssize(sets_)),
                       places(order.size());
    std::ranges::sort(order, {},
                      [&](Index k) { return std::tie(sets_[k].set.type, sets_[k].set.name); });
    for (const Index k : order) {
      places[k] = std::ssize(result_.sets);
      result_.sets.push_back(std::move(sets_[k].set));
    }
    for (Channel& channel : result_.channels) {
      for (Sample& sample : channel.samples) {
        for (Modifier& modifier : sample.modifiers) modifier.set = places[modifier.set];
      }
    }
  }

  std::vector<std::string>& warnings_;
  Specification result_;
  std::vector<PendingSet> sets_;
  std::unordered_map<std::string_view, Index> positions_;  ///< among the sets
  Index sample_count_ = 0;
};

}  // namespace

Specification read_specification(const JsonValue& workspace, const std::string& measurement,
                                 std::vector<std::string>& warnings) {
  return Reader(warnings).read(workspace, measurement);
}

void check_version(const JsonValue& document) {
  if (document.has("version") && document["version"].text() != "1.0.0")
    document["version"].fail("knode reads version 1.0.0, not " + document["version"].text());
}

}  // namespace knode::io::detail
