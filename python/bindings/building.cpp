// Turns Python's lazy arrays into the nodes of a graph. Nothing here uses the device.

#include "program.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/density/detail/shape.hpp>
#include <knode/expression/detail/parser.hpp>
#include <knode/io/detail/job_field.hpp>
#include <knode/io/workspace.hpp>
#include <knode/nodes.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

namespace knode::python {
namespace {

using detail::require;
using detail::text;

const Registry& registry() {
  static const Registry ops = builtin_ops();
  return ops;
}

struct MagneticField {
  std::shared_ptr<const Field> field;
};

// Converts a setting from Python, which gives a word as a str. An array is given as a tuple of its
// name and a function that returns its numbers.
Setting to_setting(nb::handle object, const std::string& key) {
  using Kind = Setting::Kind;
  Setting setting{.kind = Kind::word, .key = key};
  if (nb::isinstance<nb::dict>(object)) {
    setting.kind = Kind::map;
    for (const auto [name, item] : nb::borrow<nb::dict>(object))
      setting.items.push_back(to_setting(item, nb::cast<std::string>(name)));
  } else if (nb::isinstance<nb::list>(object)) {
    setting.kind = Kind::list;
    for (const nb::handle item : object) setting.items.push_back(to_setting(item, key));
  } else if (nb::isinstance<nb::tuple>(object)) {
    setting.word = nb::cast<std::string>(object[0]);
    if (const nb::object contents = object[1]; !contents.is_none())
      setting.contents = [contents] { return to_host_array(nb::cast<Doubles>(contents())); };
  } else {
    setting.word = nb::cast<std::string>(object);
  }
  return setting;
}

using Names = std::map<std::string, std::variant<Index, MagneticField, const HistFactoryModel*>>;

// Resolves the names in the settings of one call of an op.
class CallScope : public detail::graph::Scope {
 public:
  CallScope(Model& model, const Names& names) : model_(model), names_(names) {}

  bool defines(const std::string& name) const override { return names_.contains(name); }

  Value resolve(const std::string& name) override {
    require(defines(name), "expected an array but found the text '", name, "'");
    const Index* number = std::get_if<Index>(&names_.at(name));
    require(number != nullptr,
            "expected an array but found a magnetic field; check the order of the arguments, or "
            "get its values from field_at");
    return model_.value(*number);
  }

  std::optional<Index> unread_rows(const std::string& /*name*/) const override { return {}; }

  Value read_rows(const std::string& name, Index /*first*/, Index /*count*/) override {
    throw InputError("'" + name + "' is no column of a file");
  }

  const Field& field(const Setting& setting) override {
    const auto found = names_.find(setting.word);
    const auto* given =
        found == names_.end() ? nullptr : std::get_if<MagneticField>(&found->second);
    if (!given) throw InputError("'" + setting.key + "' must be a knode.Field");
    model_.keep(given->field);
    return *given->field;
  }

  HistFactoryModel workspace(const Setting& node) override {
    return *std::get<const HistFactoryModel*>(names_.at(node["file"].word));
  }

 private:
  Model& model_;
  const Names& names_;
};

// Builds an op, and returns four things: the number of the call, the number of its main result, the
// numbers of its ports, and the factor that turns a statistic into -2 ln L. That factor is 0 for
// any other op. A port that is made only on request has no number.
nb::tuple add_op(const Program& program, const std::string& name, const nb::dict& arguments,
                 const Names& names) {
  const Op& op = registry()[name];
  const Setting settings = to_setting(arguments, "");
  std::vector<std::string> keys;
  for (const Op::Key& key : op.keys) keys.push_back(key.name);
  settings.allow_keys(keys);
  Graph& graph = program->graph();
  const std::size_t observations = graph.observations().size();
  CallScope scope(*program.model, names);
  const Results& results =
      program->built().emplace_back(op.build(Arguments(graph, settings, scope)));

  nb::dict ports;
  for (const auto& [port, value] : results.ports) ports[to_str(port)] = program->number_of(value);
  for (const auto& [port, make] : results.optional_ports) ports[to_str(port)] = nb::none();
  const auto main = results.main ? std::optional(program->number_of(results.main)) : std::nullopt;
  const bool is_statistic = results.main && graph.observations().size() > observations;
  const double scale = is_statistic ? graph.vertex(results.main.node()).node.objective_scale : 0;
  return nb::make_tuple(program->built().size() - 1, main, ports, scale);
}

Index add_optional_port(const Program& program, Index node, const std::string& name) {
  for (const auto& [port, make] : program->built().at(node).optional_ports) {
    if (port == name) return program->number_of(make());
  }
  throw InputError("there is no port '" + name + "'");
}

using Unary = Value (*)(const Operand&);
using Binary = Value (*)(const Operand&, const Operand&);

// The element-wise functions, by NumPy's names.
// clang-format off
const std::map<std::string, Unary> unary_functions{
    {"negative", operator-}, {"logical_not", operator~}, {"absolute", abs}, {"sign", sign},
    {"floor", floor}, {"sqrt", sqrt}, {"expm1", expm1}, {"log", log}, {"log1p", log1p},
    {"log2", log2}, {"log10", log10}, {"sin", sin}, {"cos", cos}, {"tan", tan}, {"arcsin", asin},
    {"arccos", acos}, {"arctan", atan}, {"sinh", sinh}, {"cosh", cosh}, {"tanh", tanh},
    {"arcsinh", asinh}, {"arccosh", acosh}, {"arctanh", atanh}, {"erf", erf}, {"erfc", erfc},
    {"erfcx", erfcx}, {"lgamma", lgamma}, {"exp", [](const Operand& a) { return exp(*a.value()); }}};
const std::map<std::string, Binary> binary_functions{
    {"add", operator+}, {"subtract", operator-}, {"multiply", operator*}, {"divide", operator/},
    {"less", operator<}, {"less_equal", operator<=}, {"greater", operator>},
    {"greater_equal", operator>=}, {"logical_and", operator&}, {"logical_or", operator|},
    {"equal", equal}, {"not_equal", not_equal}, {"power", pow}, {"arctan2", atan2},
    {"hypot", hypot}, {"minimum", min}, {"maximum", max}};
// clang-format on

// Adds an element-wise function. An operand that is an int is the number of a value, and one that
// is a float is a constant.
Index add_function(const Program& program, const std::string& name,
                   const std::vector<std::variant<Index, double>>& given) {
  std::vector<Operand> in;
  for (const auto& each : given) {
    const Index* number = std::get_if<Index>(&each);
    in.push_back(number ? Operand(program->value(*number)) : Operand(std::get<double>(each)));
  }
  if (std::ranges::none_of(in, &Operand::value)) in.at(0) = in.at(0).in(program->graph());
  return program->number_of(in.size() == 1   ? unary_functions.at(name)(in[0])
                            : in.size() == 2 ? binary_functions.at(name)(in[0], in[1])
                                             : where(in[0], in[1], in[2]));
}

// The rows of `table` are the values, minima, maxima, flags for fixed, sigmas and centres. NaN
// stands for a sigma or a centre that is not given.
Index add_parameter(const Program& program, const std::string& name,
                    const std::vector<Index>& extents, const Doubles& table,
                    const std::optional<std::pair<std::string, double>>& blind) {
  const Shape shape(extents);
  require(std::ssize(span_of(table)) == 6 * shape.size(), "the settings do not fit ", shape);
  std::vector<ParameterSettings> settings;
  for (Index i = 0; i < shape.size(); ++i) {
    const auto at = [&](Index row) { return table.data()[row * shape.size() + i]; };
    ParameterSettings& each =
        settings.emplace_back(ParameterSettings{at(0), at(1), at(2), at(3) != 0});
    if (!std::isnan(at(4))) each.sigma = at(4);
    if (!std::isnan(at(5))) each.center = at(5);
    if (blind) each.blind = {blind->first, blind->second};
  }
  return program->number_of(program->graph().parameter(name, shape, settings));
}

// Graph::external needs a name. The angle brackets keep it apart from the names of parameters.
Index add_external(const Program& program, const ConstNumberArrayRef& numbers) {
  Graph& graph = program->graph();
  return program->number_of(external_numbers(graph, text("<array ", graph.size(), '>'), numbers));
}

// Returns two lists. The first has the name, the shape and the first element of each declared
// parameter. The second has the name, the value and the limits of each element, and whether the
// element is fixed and whether it is blind.
nb::tuple describe_parameters(const Program& program) {
  const Graph& graph = program->graph();
  nb::list arrays, elements;
  for (const Parameter& p : graph.parameters()) {
    const auto& vertex = graph.vertex(p.node);
    const Shape& shape = vertex.node.outputs[0];
    if (vertex.first_parameter == static_cast<Index>(elements.size())) {
      arrays.append(nb::make_tuple(to_str(vertex.name), std::vector(shape.begin(), shape.end()),
                                   vertex.first_parameter));
    }
    elements.append(
        nb::make_tuple(to_str(p.name), p.value, p.min, p.max, p.fixed, p.blind.has_value()));
  }
  return nb::make_tuple(arrays, elements);
}

Program load_job(const std::filesystem::path& file,
                 const std::map<std::string, std::string>& sources, bool shares_events) {
  Program program;
  exclusively([&] {
    program = {make_retiring<Model>(
        io::is_workspace(file) && sources.empty()
            ? std::make_unique<io::Job>(io::Workspace(file).model(), registry())
            : std::make_unique<io::Job>(file, registry(), sources,
                                        shares_events ? Split::equal() : Split()))};
  });
  return program;
}

nb::tuple make_field(const nb::dict& arguments) {
  const Setting settings = to_setting(arguments, "");
  MagneticField made;
  std::vector<std::string> warnings;
  exclusively([&] {
    made = {make_retiring<Field>(
        io::detail::make_field(settings, io::detail::field_file(settings, ""), warnings))};
  });
  return nb::make_tuple(made, to_list(warnings));
}

nb::list describe_ops() {
  nb::list ops;
  for (const std::string& name : registry().names()) {
    const Op& op = registry()[name];
    nb::dict keys;
    for (const Op::Key& key : op.keys) keys[key.name.c_str()] = key.help;
    ops.append(nb::make_tuple(name, op.summary, keys, op.takes_list));
  }
  return ops;
}

}  // namespace

void bind_building(nb::module_& module, nb::class_<Program>& program) {
  const nb::class_<MagneticField> field(module, "Field");
  module.def("make_field", make_field);
  module.def("ops", describe_ops);
  module.def("shapes", [] {
    nb::dict shapes;
    for (const auto& kind : detail::density::shape_kinds())
      shapes[kind.name.c_str()] = std::pair(kind.keys, kind.optional_keys);
    return shapes;
  });
  module.def("formula_names",
             [](const std::string& formula, const std::vector<std::string>& known) {
               const auto is_defined = [&](const std::string& name) {
                 return std::ranges::count(known, name) > 0;
               };
               return detail::expression::parse_formula(formula, is_defined).names;
             });
  module.def("suggestion", [](const std::string& word, const std::vector<std::string>& known) {
    return to_str(detail::suggestion(word, known));
  });
  module.def("new_program", [](bool shares_events) {
    return Program{
        make_retiring<Model>(std::make_unique<io::Job>(shares_events ? Split::equal() : Split()))};
  });
  module.def("load_job", load_job);

  program.def("add_op", add_op)
      .def("add_optional_port", add_optional_port)
      .def("add_function", add_function)
      .def("add_parameter", add_parameter, nb::arg(), nb::arg(), nb::arg(), nb::arg().none())
      .def("add_data",
           [](const Program& p, const Data& data) {
             p->keep(data.array);
             return add_external(p, data.array->numbers);
           })
      .def("add_constant", [](const Program& p,
                              double number) { return p->number_of(p->graph().constant(number)); })
      .def("add_symbol",
           [](const Program& p, const std::string& name) {
             return p->number_of(symbol(p->graph(), name));
           })
      .def("add_placeholder",
           [](const Program& p, const std::vector<Index>& shape) {
             return add_external(p, {nullptr, NumberType::float64, Shape(shape)});
           })
      .def("size", [](const Program& p) { return p->graph().size(); })
      .def("label",
           [](const Program& p, unsigned first, const std::string& name, const std::string& place) {
             p->graph().label_nodes(static_cast<int>(first), name, place);
           })
      .def("shape",
           [](const Program& p, Index number) {
             const Shape shape = p->value(number).shape();
             return std::vector(shape.begin(), shape.end());
           })
      .def("is_bits",
           [](const Program& p, Index number) {
             return p->graph().vertex(p->value(number).node()).node.bit_columns.has_value();
           })
      .def("find",
           [](const Program& p, const std::string& name) { return p->number_of(p->graph()[name]); })
      .def("correlate",
           [](const Program& p, const std::vector<std::string>& names, const Doubles& matrix) {
             p->graph().parameters().correlate(names, to_host_array(matrix));
           })
      .def("set", [](const Program& p, const std::string& name,
                     double value) { p->graph().parameters().set(name, value); })
      .def("fix", [](const Program& p, const std::string& name,
                     bool fixed) { p->graph().parameters().fix(name, fixed); })
      .def("minimize", [](const Program& p, Index number,
                          double weight) { p->graph().minimize(p->value(number), weight); })
      .def("add_output", [](const Program& p, const std::string& name,
                            Index number) { p->job().add_output(name, p->value(number)); })
      .def("add_derived", [](const Program& p, const std::string& name,
                             Index number) { p->job().add_derived(name, p->value(number)); })
      .def("attach", [](const Program& p, const std::string& name,
                        Index node) { p->job().attach(name, p->built().at(node)); })
      .def("attach_value",
           [](const Program& p, const std::string& group, const std::string& name,
              const std::string& key, Index number) {
             Results results;
             results.attachments.push_back({group, {key}, p->value(number)});
             p->job().attach(name, results);
           })
      .def("parameters", describe_parameters)
      .def("job", [](const Program& p) {
        nb::dict outputs;
        for (const io::Job::Output& output : p->job().outputs())
          outputs[to_str(output.name)] = p->number_of(output.value);
        return nb::make_tuple(to_str(p->job().text()), p->job().files(),
                              to_list(p->job().warnings()), outputs);
      });
}

}  // namespace knode::python
