// Workspaces in jobs, and the job that a workspace makes on its own.

#include <knode/core/detail/text.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/job_workspace.hpp>
#include <knode/io/job.hpp>
#include <knode/io/workspace.hpp>

#include <algorithm>

namespace knode::io {
namespace {

// A scope that provides one workspace and defines no names.
class WorkspaceScope : public knode::detail::graph::Scope {
 public:
  explicit WorkspaceScope(const HistFactoryModel& model) : model_(model) {}

  HistFactoryModel workspace(const Setting& /*node*/) override { return model_; }
  bool defines(const std::string& /*name*/) const override { return false; }
  std::optional<Index> unread_rows(const std::string& /*name*/) const override { return {}; }
  Value resolve(const std::string& name) override {
    throw InputError("nothing is named '" + name + "'");
  }
  Value read_rows(const std::string& name, Index /*first*/, Index /*count*/) override {
    return resolve(name);
  }
  const Field& field(const Setting& setting) override { setting.fail("a workspace has no field"); }

 private:
  const HistFactoryModel& model_;
};

}  // namespace

HistFactoryModel detail::read_workspace(const Setting& node, const std::filesystem::path& folder) {
  Workspace workspace(path_from(folder, node["file"].text()));
  if (const Setting* patches = node.find("patch")) {
    for (const Setting& patch : patches->list())
      workspace = workspace.patched(Patch::read(patch.text(), folder));
  }
  const Setting* measurement = node.find("measurement");
  return workspace.model(measurement ? measurement->text() : "");
}

Job::Job(const HistFactoryModel& model, const Registry& registry, bool barlow_beeston)
    : warnings_(model.origin().warnings),
      text_("# The workspace " + model.origin().description + ", and its measurement " +
            model.measurement() + (barlow_beeston ? ", with Barlow-Beeston" : "")),
      files_(model.origin().files) {
  std::ranges::replace_if(
      text_, [](unsigned char letter) { return letter < ' '; }, ' ');
  const Setting node{
      .kind = Setting::Kind::map,
      .items = {{Setting::Kind::word, 0, "barlow_beeston", barlow_beeston ? "true" : "false"}}};
  WorkspaceScope scope(model);
  const Results results = registry["histfactory"].build(Arguments(graph_, node, scope));
  graph_.label_nodes(0, "workspace", model.origin().description);
  graph_.minimize(results.main);
  for (const auto& [port, value] : results.ports) {
    if (port == "expected") add_output(port, value);
  }
  attach("workspace", results);
}

}  // namespace knode::io
