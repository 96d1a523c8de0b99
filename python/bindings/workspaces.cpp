// HistFactory workspaces and patchsets.

#include "program.hpp"

#include <knode/io/workspace.hpp>
#include <knode/nodes.hpp>
#include <knode/templates/detail/barlow_beeston.hpp>

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/map.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/set.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

namespace knode::python {
namespace {

namespace fs = std::filesystem;
using namespace detail::workspace;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

// Returns the name and the table of each parameter that is neither `replaced` nor solved for. The
// rows of a table are those of Program.add_parameter.
nb::list own_parameters(const HistFactoryModel& model, bool barlow_beeston,
                        const std::set<std::string>& replaced) {
  const Specification& specification = model.specification();
  std::vector<bool> kept, is_left_out;
  for (const ParameterSet& set : specification.sets) {
    is_left_out.push_back(replaced.contains(set.name));
    kept.push_back(is_left_out.back() || set.name == specification.poi);
  }
  if (barlow_beeston) {
    for (const Index set : detail::templates::sets_to_solve(specification, kept))
      if (set >= 0) is_left_out[set] = true;
  }
  nb::list parameters;
  for (std::size_t k = 0; k < specification.sets.size(); ++k) {
    if (is_left_out[k]) continue;
    const ParameterSet& set = specification.sets[k];
    HostArray table = HostArray::zeros(set.shape().batched(6));
    for (Index i = 0, size = std::ssize(set.elements); i < size; ++i) {
      const ParameterSettings& p = set.elements[i];
      Index row = 0;
      for (const double number :
           {p.value, p.min, p.max, p.fixed ? 1.0 : 0.0, p.sigma.value_or(detail::not_a_number),
            p.center.value_or(detail::not_a_number)})
        table[row++ * size + i] = number;
    }
    parameters.append(nb::make_tuple(to_str(set.name), to_numpy(std::move(table))));
  }
  return parameters;
}

// Returns the name, the number of bins and the names of the samples of each channel.
nb::list describe_channels(const HistFactoryModel& model) {
  nb::list channels;
  for (const Channel& channel : model.specification().channels) {
    nb::list samples;
    for (const Sample& sample : channel.samples) samples.append(to_str(sample.name));
    channels.append(nb::make_tuple(to_str(channel.name), channel.data.size(), samples));
  }
  return channels;
}

// Returns the program of the first point, which can also build the graphs of all other points.
Program load_patchset(const io::Patchset& patchset, const std::string& measurement,
                      bool barlow_beeston, const std::map<std::string, double>& values,
                      const std::vector<std::pair<std::string, bool>>& fixed) {
  const auto load = [=, registry = builtin_ops()](Index point) {
    auto job =
        std::make_unique<io::Job>(patchset[point].model(measurement), registry, barlow_beeston);
    for (const auto& [name, value] : values) job->graph().parameters().set(name, value);
    for (const auto& [name, is_fixed] : fixed) job->graph().parameters().fix(name, is_fixed);
    return job;
  };
  Program program{make_retiring<Model>(load(0))};
  program->signal_grid() = {patchset.points(), [load](Index point) {
                              const std::shared_ptr<io::Job> job = load(point);
                              return std::shared_ptr<const Graph>(job, &job->graph());
                            }};
  return program;
}

}  // namespace

void bind_workspaces(nb::module_& module) {
  nb::class_<io::JsonDocument>(module, "JsonDocument")
      .def(nb::init<const fs::path&>(), WithoutGil())
      .def(nb::init<const std::string&, const std::string&>(), WithoutGil());
  nb::class_<io::Patch>(module, "Patch")
      .def(nb::init<io::JsonDocument, std::string>())
      .def_static(
          "read", [](const fs::path& word) { return io::Patch::read(word); }, WithoutGil());
  nb::class_<io::Workspace>(module, "Workspace")
      .def(nb::init<io::JsonDocument>())
      .def("patched", &io::Workspace::patched, WithoutGil())
      .def("model", &io::Workspace::model, WithoutGil());
  nb::class_<io::Patchset>(module, "Patchset")
      .def(nb::init<io::Workspace, io::JsonDocument>(), WithoutGil())
      .def("points",
           [](const io::Patchset& all) {
             const SignalPoints& points = all.points();
             return nb::make_tuple(to_list(points.names), to_list(points.labels),
                                   to_numpy(points.values));
           })
      .def("digest", &io::Patchset::digest)
      .def("workspace",
           [](const io::Patchset& all, const std::string& name) { return all[all.find(name)]; })
      .def("load", load_patchset);
  nb::class_<HistFactoryModel>(module, "HistFactoryModel")
      .def("parameters", own_parameters)
      .def("channels", describe_channels)
      .def("describe", [](const HistFactoryModel& model) {
        const auto& [description, files, warnings] = model.origin();
        return nb::make_tuple(to_str(description), files, to_list(warnings),
                              to_str(model.measurement()), to_str(model.poi()),
                              fingerprint(model.specification()));
      });
}

}  // namespace knode::python
