// Values and gradients at given points.

#include "program.hpp"
#include "progress.hpp"

#include <knode/arrays/conversion.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/graph/detail/blinding.hpp>
#include <knode/graph/graphviz.hpp>
#include <knode/inference/warnings.hpp>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>

#include <algorithm>
#include <sstream>

namespace knode::python {
namespace {

using Target = nb::ndarray<double, nb::c_contig, nb::device::cpu>;

void check(const std::vector<Fault>& faults) {
  if (!faults.empty()) throw ComputeError(faults[0].message);
}

// Returns a NumPy array or a Data, and the warnings.
nb::tuple read(const Program& program, Index number, const Doubles& point, bool to_host) {
  const Value value = program->value(number);
  detail::require(!value.graph().vertex(value.node()).node.bit_columns,
                  "this is a bit matrix, which only cooccurrence and association can use");
  const detail::arrays::Stored stored = detail::arrays::stored_form(value);
  const bool is_integer = stored.value == value && value.graph().is_integer(value);
  const NumberType type = is_integer ? NumberType::int64 : stored.type;
  std::optional<Download> download;
  Data data;
  std::vector<std::string> warnings;
  Progress progress("computing");
  const auto work = [&] {
    Evaluator& evaluator = program->evaluator(span_of(point), Purpose::values);
    check(evaluator.compute({stored.value}));
    const ConstNumberArrayRef numbers = stored.view(evaluator.device_array(stored.value));
    if (to_host) {
      download.emplace(numbers, type);
    } else {
      data = copy_on_device(numbers, type);
    }
    warnings = point_warnings(evaluator, {value});
  };
  program->run(work, progress.tick());
  return nb::make_tuple(download ? std::move(*download).to_numpy() : nb::cast(data),
                        to_list(warnings));
}

// Returns the objective. If `gradient` is given, it receives the derivative for each free
// parameter.
double objective(const Program& program, const Doubles& point,
                 const std::optional<Target>& gradient) {
  double value = 0;
  std::vector<Fault> faults;
  const auto work = [&] {
    Evaluator& evaluator =
        program->evaluator(span_of(point), gradient ? Purpose::gradients : Purpose::values);
    const Evaluation& evaluation = gradient ? evaluator.gradient() : evaluator.objective();
    faults = evaluation.faults;
    value = evaluation.objective[0];
    if (gradient && gradient->size() == evaluation.gradient.size())
      std::ranges::copy(evaluation.gradient, gradient->data());
  };
  program->run(std::ref(work));
  check(faults);
  return value;
}

// Computes the objective for each row of free parameters, and perhaps its gradient. An invalid
// point gets NaN. Returns whether any point was invalid.
bool objectives(const Program& program, const Doubles& point, const Doubles& rows,
                const Target& values, const std::optional<Target>& gradients) {
  const auto count = static_cast<Index>(values.size());
  bool has_fault = false;
  const auto work = [&] {
    Evaluator& evaluator = program->evaluator_for_rows(span_of(point), Purpose::gradients, count);
    const Index width = std::ssize(evaluator.variables());
    detail::require(std::ssize(span_of(rows)) == count * width &&
                        (!gradients || gradients->size() == rows.size()),
                    "a point must have ", width, " numbers");
    for (Index first = 0; first < count; first += evaluator.capacity()) {
      const Index batch = std::min(evaluator.capacity(), count - first);
      evaluator.set_points(span_of(rows).subspan(first * width, batch * width));
      const Evaluation& evaluation = gradients ? evaluator.gradient() : evaluator.objective();
      std::ranges::copy(evaluation.objective, values.data() + first);
      if (gradients) std::ranges::copy(evaluation.gradient, gradients->data() + first * width);
      has_fault |= !evaluation.faults.empty();
    }
  };
  program->run(std::ref(work));
  return has_fault;
}

// Writes each number of `values` to the position that its key has, and returns the other keys. A
// loop in Python would take longer than the evaluation of a small model.
nb::list assign_numbers(const Target& point, const nb::dict& positions, const nb::dict& values) {
  nb::list others;
  for (const auto [key, value] : values) {
    double number = 0;
    const bool is_plain = PyUnicode_CheckExact(key.ptr()) &&
                          (PyFloat_Check(value.ptr()) || PyLong_CheckExact(value.ptr())) &&
                          nb::try_cast(value, number);
    PyObject* const found = is_plain ? PyDict_GetItem(positions.ptr(), key.ptr()) : nullptr;
    const std::size_t position = found ? nb::cast<std::size_t>(nb::handle(found)) : point.size();
    if (position < point.size()) {
      point.data()[position] = number;
    } else {
      others.append(key);
    }
  }
  return others;
}

}  // namespace

void bind_evaluation(nb::module_& module, nb::class_<Program>& program) {
  module.def("assign_numbers", assign_numbers, nb::arg().noconvert(), nb::arg(), nb::arg());
  program.def("read", read)
      .def("objective", objective, nb::arg(), nb::arg().none().noconvert())
      .def("objectives", objectives, nb::arg(), nb::arg(), nb::arg().noconvert(),
           nb::arg().none().noconvert())
      .def("reveals_blind",
           [](const Program& p, Index number) {
             bool reveals = false;
             exclusively(
                 [&] { reveals = detail::graph::reveals_blind_parameter(p->value(number)); });
             return reveals;
           })
      .def("graphviz", [](const Program& p) {
        std::ostringstream stream;
        exclusively([&] { write_graphviz(stream, p->graph()); });
        return to_str(stream.str());
      });
}

}  // namespace knode::python
