#include <knode/core/detail/text.hpp>
#include <knode/io/detail/job_parameters.hpp>
#include <knode/io/detail/yaml.hpp>

namespace knode::io::detail {
namespace {

using knode::detail::text;

Shape shape_of(const Setting& setting, const Shape& of_value) {
  const Shape shape(setting.integers());
  if (of_value.rank() > 0 && of_value != shape)
    setting.fail(text("'shape' is ", shape, " but the value has the shape ", of_value));
  return shape;
}

// Reads the key `blind`, which is a phrase or a map with a phrase and a scale. Every spelling of
// `true` stands for the phrase "true".
std::optional<Blinding> blinding_of(const Setting& setting) {
  if (setting.kind == Setting::Kind::map) {
    setting.allow_keys({"phrase", "scale"});
    return Blinding{setting["phrase"].text(), setting.number_or("scale", Blinding().scale)};
  }
  const std::string& phrase = setting.text();
  try {
    return setting.boolean() ? std::optional(Blinding{"true"}) : std::nullopt;
  } catch (const SettingError&) {
    return Blinding{phrase};
  }
}

}  // namespace

void add_parameter(Graph& graph, const Setting& entry, const ReadNumbers& read) {
  const bool detailed = entry.kind == Setting::Kind::map;
  if (detailed)
    entry.allow_keys({"value", "shape", "min", "max", "fixed", "sigma", "center", "blind"});
  const auto find = [&](std::string_view key) { return detailed ? entry.find(key) : nullptr; };
  const Setting& value = detailed ? entry["value"] : entry;
  const HostArray values = read(value);
  const Shape shape = find("shape") ? shape_of(entry["shape"], values.shape()) : values.shape();
  const Index total = graph.parameters().size() + shape.size();
  if (value.kind == Setting::Kind::word && shape.rank() > 0 && total > JobLimits::parameters) {
    entry.fail(text("with the shape ", shape, " the job has ", total,
                    " parameters, and the limit is ", JobLimits::parameters));
  }

  std::vector<ParameterSettings> elements(shape.size());
  const auto assign = [&](auto member, const HostArray& numbers) {
    for (Index i = 0; i < shape.size(); ++i)
      elements[i].*member = numbers[numbers.size() > 1 ? i : 0];
  };
  // A key gives one number for all elements, or one for each.
  const auto spread = [&](std::string_view key, auto member) {
    const Setting* setting = find(key);
    if (!setting) return;
    const HostArray numbers = read(*setting);
    if (numbers.shape().rank() > 0 && numbers.shape() != shape)
      setting->fail(text("'", key, "' has the shape ", numbers.shape(), " but the value ", shape));
    assign(member, numbers);
  };
  assign(&ParameterSettings::value, values);
  spread("min", &ParameterSettings::min);
  spread("max", &ParameterSettings::max);
  spread("sigma", &ParameterSettings::sigma);
  spread("center", &ParameterSettings::center);
  if (const Setting* fixed = find("fixed")) {
    const std::span<const Setting> flags = fixed->list();
    if (flags.size() != 1 && flags.size() != elements.size()) {
      fixed->fail("'fixed' needs one flag, or one for each element");
    }
    for (std::size_t i = 0; i < elements.size(); ++i)
      elements[i].fixed = flags[i % flags.size()].boolean();
  }
  if (const Setting* blind = find("blind")) {
    const std::optional<Blinding> blinding = blinding_of(*blind);
    for (ParameterSettings& element : elements) element.blind = blinding;
  }
  graph.parameter(entry.key, shape, elements);
}

void add_correlation(Graph& graph, const Setting& item) {
  item.allow_keys({"parameters", "matrix"});
  std::vector<std::string> names;
  for (const Setting& name : item["parameters"].list()) names.push_back(name.text());
  const Setting& matrix = item["matrix"];
  if (matrix.kind != Setting::Kind::word)
    return graph.parameters().correlate(names, matrix.array());
  const knode::detail::graph::Vertex& input = graph.vertex(graph[matrix.word].node());
  if (input.kind != knode::detail::graph::Vertex::Kind::input)
    matrix.fail("'matrix' must be a literal or an input");
  graph.parameters().correlate(names, input.data);
}

}  // namespace knode::io::detail
