#include <knode/arrays/axes.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/density/detail/shape.hpp>
#include <knode/pdf/detail/model_reader.hpp>

#include <algorithm>

namespace knode::detail::pdf {
namespace {

using Kind = Setting::Kind;

// Returns whether a shape needs the numbers of this setting while the shape is built.
bool is_constant(const std::string& key) {
  return key == "knots" || key == "points" || key == "degree" || key == "true_range";
}

bool is_flag(const std::string& key) {
  return key == "adaptive" || key == "mirror" || key == "two_sided";
}

std::vector<std::string> texts_of(const Setting& setting) {
  std::vector<std::string> texts;
  for (const Setting& item : setting.list()) texts.push_back(item.text());
  return texts;
}

}  // namespace

Interval read_interval(const Setting& setting) {
  if (setting.kind != Kind::list || setting.items.size() != 2)
    setting.fail("'" + setting.key + "': expected [low, high]");
  return {setting.items[0].number(), setting.items[1].number()};
}

ModelReader::ModelReader(const Arguments& arguments) : a_(arguments) {
  model_.extended = !a_.has("extended") || a_["extended"].boolean();
  model_.fineness = a_.settings().number_or("fineness", 1);
  for (const Setting& entry : a_["observables"].entries()) read_observable(entry);
  if (a_.has("sample")) read_sample(a_["sample"]);
  if (!a_.has("define")) return;
  for (const Setting& entry : a_["define"].entries()) {
    if (is_observable(entry.key) || a_.defines(entry.key))
      entry.fail("the name '" + entry.key + "' is used twice");
    definitions_[entry.key] = entry.text();
  }
}

void ModelReader::read_observable(const Setting& entry) {
  if (entry.kind != Kind::map)
    return model_.observables.push_back({entry.key, read_interval(entry)});
  entry.allow_keys({"range", "categories", "conditional", "label", "unit"});
  if (const Setting* conditional = entry.find("conditional"); conditional && conditional->boolean())
    model_.conditional.push_back(entry.key);
  if (!entry.find("categories"))
    return model_.observables.push_back({entry.key, read_interval(entry["range"])});
  if (entry.find("range"))
    entry.fail("'" + entry.key + "' needs either a range or categories, not both");
  model_.observables.push_back({entry.key});
  model_.categories[entry.key] = entry["categories"].array().values();
}

void ModelReader::read_sample(const Setting& setting) {
  for (const Setting& entry : setting.entries()) {
    const bool is_weight = entry.key == "weights" && !is_observable(entry.key);
    (is_weight ? model_.sample.weights : model_.sample.columns[entry.key]) =
        at_line(entry, [&] { return a_.resolve(entry); });
  }
}

bool ModelReader::is_observable(const std::string& name) const {
  return std::ranges::count(model_.observables, name, &Observable::name) > 0;
}

bool ModelReader::uses_observables(const std::string& word) const {
  if (!is_observable(word) && a_.defines(word)) return false;
  for (auto first = word.begin(); first != word.end();) {
    const auto end = std::find_if_not(first, word.end(), expression::is_name_character);
    if (const std::string name(first, end); is_observable(name) || definitions_.contains(name))
      return true;
    first = end == word.end() ? end : end + 1;
  }
  return false;
}

Value ModelReader::parsed(const std::string& text, Value* imaginary) {
  const auto is_defined = [&](const std::string& name) {
    return is_observable(name) || a_.defines(name);
  };
  Expression imag;
  const auto [real, names] =
      expression::parse_long_formula(text, is_defined, definitions_, imaginary ? &imag : nullptr);
  std::vector<Value> inputs;
  Shape shape;
  for (const std::string& name : names) {
    inputs.push_back(is_observable(name) ? symbol(a_.graph(), name) : a_.resolve(name));
    require(inputs.back().shape().size() == 1, "'", name,
            "' must be one number, but it has the shape ", inputs.back().shape(),
            "; a column of the data must be declared as an observable");
  }
  const auto node = [&](const Expression& part) {
    return a_.graph().add({.op = "formula",
                           .inputs = inputs,
                           .outputs = {shape},
                           .description = Description{part, shape}});
  };
  if (imaginary) *imaginary = node(imag);
  return node(real);
}

Value ModelReader::value(const Setting& setting) {
  return at_line(setting, [&] {
    if (setting.kind == Kind::word && uses_observables(setting.word)) return parsed(setting.word);
    if (setting.kind != Kind::map) return a_.resolve(setting);
    require(setting.items.size() == 1 && model_.categories.contains(setting.items[0].key), "'",
            setting.key,
            "': a map here must have one key, a discrete observable, with a value for each of its "
            "categories");
    const Setting& entry = setting.items[0];
    std::vector<Value> choices;
    for (const Setting& item : entry.list()) {
      const Value choice = value(item);
      choices.push_back(reshape(choice, {choice.shape().size()}));
    }
    return by_category(symbol(a_.graph(), entry.key), model_.categories.at(entry.key),
                       concatenate(choices));
  });
}

Amplitude ModelReader::amplitude(const Setting& setting) {
  if (setting.kind == Kind::list && setting.items.size() == 2)
    return {value(setting.items[0]), value(setting.items[1])};
  Value imag;
  const Value real = at_line(setting, [&] { return parsed(setting.text(), &imag); });
  return {real, imag};
}

Operands ModelReader::read_operands(const Setting& setting) {
  if (is_flag(setting.key)) return setting.boolean() ? 1 : 0;
  if (is_constant(setting.key)) return a_.graph().constant(setting.array());
  if (setting.kind == Kind::map) return value(setting);
  Operands operands;
  for (const Setting& item : setting.list()) {
    // The rows of a table of coefficients may hold names.
    const bool is_row = setting.key == "coefficients" || setting.key == "peaks";
    for (const Setting& each : is_row ? item.list() : std::span(&item, 1))
      operands.items.emplace_back(value(each));
  }
  return operands;
}

Factor ModelReader::read_factor(const Setting& setting, bool is_component) {
  Factor factor{setting["pdf"].text()};
  const density::ShapeKind kind =
      at_line(setting["pdf"], [&] { return density::shape_named(factor.pdf); });
  std::vector<std::string> keys = kind.job_keys();
  if (factor.pdf == "formula") keys.emplace_back("integral");
  keys.insert(keys.end(), {"pdf", "of"});
  setting.allow_keys(keys);

  std::vector<std::string> of;
  for (const Observable& observable : model_.observables) {
    if (std::ranges::count(model_.conditional, observable.name) == 0) of.push_back(observable.name);
  }
  if (setting.find("of") || (!is_component && of.size() != 1 && !setting.find("formula"))) {
    of = texts_of(setting["of"]);
  } else if (is_component || of.size() != 1) {
    of.clear();
  }
  if (of.size() == 1) factor.of = of[0];
  if (of.size() > 1) factor.observables = of;

  for (const Setting& entry : setting.entries()) {
    if (entry.key == "components") {
      for (const Setting& item : entry.list()) factor.components.push_back(read_factor(item, true));
    } else if (entry.key == "formula" && entry.kind != Kind::map) {
      const std::string& text = entry.text();
      factor.settings[entry.key] = at_line(entry, [&] {
        return a_.defines(text) && !is_observable(text) ? a_.resolve(text) : parsed(text);
      });
    } else if (entry.key == "integral") {
      factor.integral = value(entry);
    } else if (entry.key != "pdf" && entry.key != "of") {
      factor.settings[entry.key] = read_operands(entry);
    }
  }
  return factor;
}

Model ModelReader::read() {
  Model model = model_;
  for (const Setting& item : a_["species"].list()) {
    item.allow_keys({"yield", "factors", "name"});
    Species& species = model.species.emplace_back();
    if (const Setting* yield = item.find("yield")) species.yield = value(*yield);
    for (const Setting& factor : item["factors"].list())
      species.factors.push_back(read_factor(factor, false));
  }
  return model;
}

}  // namespace knode::detail::pdf
