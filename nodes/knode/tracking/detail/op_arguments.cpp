#include <knode/core/detail/text.hpp>
#include <knode/tracking/detail/op_arguments.hpp>

namespace knode::detail::tracking {

Keys operator+(Keys keys, const Keys& more) {
  keys.insert(keys.end(), more.begin(), more.end());
  return keys;
}

Value optional_value(const Arguments& a, std::string_view key) {
  return a.has(key) ? a.value(key) : Value();
}

Value key_or_port(const Arguments& a, const std::string& key, bool is_needed) {
  if (a.has(key) || !a.has("from")) return is_needed ? a.value(key) : optional_value(a, key);
  const std::string port = a["from"].text() + "." + key;
  return is_needed || a.graph().contains(port) ? a.resolve(port) : Value();
}

namespace {

HostArray contents_of(const Value& value, const Setting& setting) {
  const graph::Vertex& vertex = value.graph().vertex(value.node());
  if (vertex.kind != graph::Vertex::Kind::input)
    setting.fail(text("'", setting.key, "' must be a literal or an input"));
  return vertex.data;
}

}  // namespace

HostArray constant(const Arguments& a, const Setting& setting) {
  return setting.contents ? setting.array() : contents_of(a.resolve(setting), setting);
}

HostArray constant(const Arguments& a, std::string_view key) {
  if (a.has(key) && a[key].contents) return a[key].array();
  const Value value = key_or_port(a, std::string(key), true);
  return contents_of(value, a[a.has(key) ? key : "from"]);
}

HostArray rows(const Arguments& a, std::string_view key, Index count, Index width) {
  const HostArray given = constant(a, key);
  const Shape shape = given.shape().squeezed();
  const bool one_row = shape == Shape{width}.squeezed() && given.shape() != Shape{count, 1};
  const bool one_column =
      shape == Shape{count}.squeezed() && (width == 1 || given.shape().rank() == 2);
  if (given.size() != 1 && !one_row && !one_column && shape != Shape{count, width}.squeezed()) {
    a[key].fail(
        text("'", key, "' has the shape ", given.shape(), ", which does not fit ",
             Shape{count, width}.squeezed(),
             shape == Shape{count} ? "; for one number in each row, write [[a], [b], ...]" : ""));
  }
  HostArray result = HostArray::zeros({count, width});
  for (Index i = 0; i < result.size(); ++i)
    result[i] = given[(one_column ? i / width : i) % given.size()];
  return result;
}

std::vector<Plane> planes_of(const Arguments& a, std::string_view key) {
  const HostArray array = constant(a, key);
  const Shape& shape = array.shape();
  if (shape != Shape{3, 3} && shape != Shape{array.size() / 9, 3, 3})
    a[key].fail(text("'", key, "' has the shape ", shape, ", but a plane is [origin, u, v]"));
  std::vector<Plane> planes;
  for (const double* p = array.data(); p < array.data() + array.size(); p += 9)
    planes.push_back({{p[0], p[1], p[2]}, {p[3], p[4], p[5]}, {p[6], p[7], p[8]}});
  return planes;
}

Results ports(std::initializer_list<std::pair<std::string, Value>> named) {
  Results results;
  for (const auto& port : named) {
    if (port.second) results.ports.push_back(port);
  }
  return results;
}

}  // namespace knode::detail::tracking
