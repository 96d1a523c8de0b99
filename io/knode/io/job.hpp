#pragma once

#include <knode/field/field.hpp>
#include <knode/graph/registry.hpp>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace knode::io {

/// A job file or a workspace, read into a graph. docs/jobs.md describes the format.
class Job {
 public:
  struct Output {
    std::string name;
    std::string path;  ///< in the output file
    Value value;
  };

  /// An array that only a fit writes. Each of its parts has a single path, which is whole.
  using FitAttachment = Results::FitAttachment;

  /// `sources` replaces inputs of the job: each name gets a "FILE:/DATASET", or a field's
  /// "FILE", relative to the working directory. If the split spans ranks, a column that only
  /// unbinned likelihoods use is read only in this rank's rows, and the graph does not know it by
  /// its name.
  Job(const std::filesystem::path& file, const Registry& registry,
      const std::map<std::string, std::string>& sources = {}, const Split& split = {});
  /// A job without a file: `build` fills the graph, and returns the names of the outputs. `text`
  /// describes it, and `files` are what it was read from.
  Job(std::string text, std::vector<std::filesystem::path> files,
      const std::function<std::vector<std::string>(Graph&)>& build);
  /// The job of a workspace on its own. Its node is called "workspace", and its output "expected"
  /// has the yield of each bin.
  Job(const HistFactoryModel& model, const Registry& registry, bool barlow_beeston = false);
  /// An empty job, to be filled through `graph` and the three functions below.
  explicit Job(const Split& split) : graph_(split) {}
  /// The same job with Asimov data (see inference/asimov.hpp), which is the expectation at `truth`,
  /// a value for each parameter. `real` must outlive it. What would still read the real data is
  /// left out, and the Asimov data is attached as /asimov/NAME.
  Job(const Job& real, const std::vector<double>& truth);

  /// It goes to /outputs/NAME.
  void add_output(const std::string& name, const Value& value);
  void add_derived(const std::string& name, const Value& value);
  /// Adds the attachments, labels and notes of the node with this name.
  void attach(const std::string& name, const Results& results);

  Graph& graph() { return graph_; }
  const Graph& graph() const { return graph_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  /// What the nodes in use add to the output file, and the counts that they want the user told.
  const std::vector<Output>& attachments() const { return attachments_; }
  const std::vector<FitAttachment>& fit_attachments() const { return fit_attachments_; }
  const std::vector<Results::Note>& notes() const { return notes_; }
  /// Texts for the output file, by their paths.
  const std::map<std::string, std::vector<std::string>>& labels() const { return labels_; }
  /// The quantities that a fit reports with their errors: see inference/derived.hpp.
  const std::vector<Output>& derived() const { return derived_; }
  /// What is allowed but may not be meant, with its place.
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// The parameter of interest of its hypothesis tests. It is empty if the job names none.
  const std::string& poi() const { return poi_; }
  /// The given name, or else that one. It throws if a workspace names one that it does not have, or
  /// if two workspaces name different ones.
  std::string tested_parameter(const std::string& given) const;
  void set_poi(std::string name) {
    poi_ = std::move(name);
    offered_pois_.clear();
  }
  /// An input that is a magnetic field.
  const Field& field(const std::string& name) const;
  const std::string& text() const { return text_; }
  /// The job file and its data files.
  const std::vector<std::filesystem::path>& files() const { return files_; }

 private:
  class Builder;

  Graph graph_;
  std::vector<Output> outputs_, attachments_, derived_;
  std::map<std::string, std::vector<std::string>> labels_;
  std::vector<FitAttachment> fit_attachments_;
  std::vector<Results::Note> notes_;
  std::vector<std::string> warnings_;
  std::map<std::string, Field> fields_;
  std::string text_;
  std::vector<std::filesystem::path> files_;
  std::string poi_;
  std::vector<std::string> offered_pois_;  ///< by the nodes, if the job itself names none
};

}  // namespace knode::io
