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
  /// A value that is saved in the output file.
  struct Output {
    std::string name;
    std::string path;  ///< in the output file
    Value value;
  };

  /// An array that only a fit writes. In a job, the `path` of each of its parts has one element,
  /// which is the full path in the output file.
  using FitAttachment = Results::FitAttachment;

  /// Reads a job file. `sources` replaces inputs of the job: it maps an input's name to a
  /// "FILE:/DATASET", or a magnetic field's name to a "FILE". Those files are relative to the
  /// working directory. If the split spans ranks and only unbinned likelihoods use a column, each
  /// rank reads only its own rows of that column, and the graph does not have the column's name.
  Job(const std::filesystem::path& file, const Registry& registry,
      const std::map<std::string, std::string>& sources = {}, const Split& split = {});
  /// Makes a job without a file. `build` fills the graph and returns the names of the outputs.
  /// `text` describes the job, and `files` are the files that it was made from.
  Job(std::string text, std::vector<std::filesystem::path> files,
      const std::function<std::vector<std::string>(Graph&)>& build);
  /// Makes the job of a single workspace. Its node is called "workspace", and its output "expected"
  /// has the yield of each bin.
  Job(const HistFactoryModel& model, const Registry& registry, bool barlow_beeston = false);
  /// Makes an empty job, to be filled through `graph`, `add_output`, `add_derived` and `attach`.
  explicit Job(const Split& split) : graph_(split) {}
  /// Copies the job `real` with Asimov data (see inference/asimov.hpp) in place of its data. The
  /// Asimov data is the expectation at `truth`, which has a value for each parameter, and is
  /// attached as /asimov/NAME. Anything that would still read the real data is left out. `real`
  /// must outlive the copy.
  Job(const Job& real, const std::vector<double>& truth);

  /// Adds an output, which is saved as /outputs/NAME.
  void add_output(const std::string& name, const Value& value);
  /// Adds a derived quantity, which a fit saves under /fit/derived/NAME.
  void add_derived(const std::string& name, const Value& value);
  /// Adds the attachments, labels and notes of the node with this name.
  void attach(const std::string& name, const Results& results);

  Graph& graph() { return graph_; }
  const Graph& graph() const { return graph_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  /// Returns the arrays that nodes add to the output file. A node adds them only if the objective
  /// or an output depends on that node.
  const std::vector<Output>& attachments() const { return attachments_; }
  /// Returns the arrays that those nodes add only to the output file of a fit.
  const std::vector<FitAttachment>& fit_attachments() const { return fit_attachments_; }
  /// Returns the counts that those nodes report to the user, such as the events outside a range.
  const std::vector<Results::Note>& notes() const { return notes_; }
  /// Returns the lists of strings that those nodes add to the output file, by their paths.
  const std::map<std::string, std::vector<std::string>>& labels() const { return labels_; }
  /// Returns the quantities that a fit reports with their errors: see inference/derived.hpp.
  const std::vector<Output>& derived() const { return derived_; }
  /// Returns the warnings about things that the job may do but probably does not intend.
  const std::vector<std::string>& warnings() const { return warnings_; }
  /// Returns the parameter of interest for hypothesis tests, or an empty name if the job has none.
  const std::string& poi() const { return poi_; }
  /// Returns `given`, or `poi()` if `given` is empty. In the second case it throws if a workspace
  /// names a parameter of interest that it does not have, or if two workspaces name different ones.
  std::string tested_parameter(const std::string& given) const;
  void set_poi(std::string name) {
    poi_ = std::move(name);
    offered_pois_.clear();
  }
  /// Returns the input of this name that is a magnetic field, or throws an InputError.
  const Field& field(const std::string& name) const;
  /// Returns the text of the job file, or the description of a job without a file.
  const std::string& text() const { return text_; }
  /// Returns the paths of the job file and of its data files.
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
  std::vector<std::string> offered_pois_;  ///< named by nodes, if the job itself names none
};

}  // namespace knode::io
