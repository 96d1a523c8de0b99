#include <knode/core/detail/text.hpp>
#include <knode/io/detail/job_parameters.hpp>

namespace knode::io::detail {
namespace {

// Calls assign(settings, number) for every element, if the key is there. It gives one number for
// all elements, or one for each.
template <class Assign>
void spread(const Setting& entry, std::string_view key, const Shape& shape,
            std::vector<ParameterSettings>& elements, Assign assign) {
  const Setting* setting = entry.find(key);
  if (!setting) return;
  const HostArray numbers = setting->array();
  if (numbers.shape().rank() > 0 && numbers.shape() != shape) {
    setting->fail(knode::detail::text("'", key, "' has the shape ", numbers.shape(),
                                      " but the value ", shape));
  }
  for (Index i = 0; i < shape.size(); ++i) assign(elements[i], numbers[numbers.size() > 1 ? i : 0]);
}

}  // namespace

void add_parameter(Graph& graph, const Setting& entry) {
  const bool detailed = entry.kind == Setting::Kind::map;
  if (detailed) entry.allow_keys({"value", "min", "max", "fixed", "sigma", "center"});
  const HostArray values = (detailed ? entry["value"] : entry).array();
  const Shape& shape = values.shape();
  std::vector<ParameterSettings> elements;
  for (const double value : values.values()) elements.push_back({.value = value});
  if (detailed) {
    spread(entry, "min", shape, elements, [](ParameterSettings& p, double x) { p.min = x; });
    spread(entry, "max", shape, elements, [](ParameterSettings& p, double x) { p.max = x; });
    spread(entry, "sigma", shape, elements, [](ParameterSettings& p, double x) { p.sigma = x; });
    spread(entry, "center", shape, elements, [](ParameterSettings& p, double x) { p.center = x; });
  }
  if (const Setting* fixed = detailed ? entry.find("fixed") : nullptr) {
    const std::span<const Setting> flags = fixed->list();
    if (flags.size() != 1 && flags.size() != elements.size()) {
      fixed->fail("'fixed' needs one flag, or one for each element");
    }
    for (std::size_t i = 0; i < elements.size(); ++i)
      elements[i].fixed = flags[i % flags.size()].boolean();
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
