// The driver for job files, workspaces and files of data.

#include "commands/tool_flags.hpp"
#include "commands/workspace_flags.hpp"

#include <knode/nodes.hpp>

namespace {

using namespace knode;

class JobProgram : public app::Program {
 public:
  JobProgram()
      : Program("knode", "Evaluates and fits graphs of array computations, on a GPU or a CPU.") {}

  void add_options(CLI::App& command) override {
    command.add_option("JOB", file_, "The job file, or a HistFactory workspace")->required();
    app::add_list(command, "--input", inputs_, "NAME=FILE:/DATASET", "Replaces an input");
    workspace_.add_to(command);
  }

  std::unique_ptr<io::Job> load(const Split& split) const override {
    if (is_workspace()) return workspace_.load(file_);
    std::map<std::string, std::string> sources;
    for (const std::string& assignment : inputs_) {
      const auto [name, source] = app::split_assignment("--input", assignment);
      sources[name] = source;
    }
    return std::make_unique<io::Job>(file_, builtin_ops(), sources, split);
  }

  std::optional<app::SignalJobs> load_signals() const override {
    return is_workspace() ? workspace_.load_signals(file_) : std::nullopt;
  }

  std::vector<Tool> add_tools(CLI::App& app, app::JobFlags& job) override {
    return {app::add_propagate(app, job, propagate_),
            app::add_reconstruct(app, job, reconstruct_, *this),
            app::add_topk(app, job, topk_),
            app::add_knn(app, job, knn_),
            app::add_cooccur(app, job, cooccur_),
            app::add_convert(app, job, convert_)};
  }

 private:
  // Returns true if the file is a workspace. Throws if flags for the other kind of file were given.
  bool is_workspace() const {
    const bool is_one = io::is_workspace(file_);
    if (!is_one) workspace_.refuse(file_);
    detail::require(!is_one || inputs_.empty(), file_,
                    ": a workspace has no inputs for --input; change its numbers with --patch");
    return is_one;
  }

  std::string file_;
  app::WorkspaceFlags workspace_;
  std::vector<std::string> inputs_;
  app::PropagateFlags propagate_;
  app::ReconstructFlags reconstruct_;
  app::TopKFlags topk_;
  app::KnnFlags knn_;
  app::CooccurFlags cooccur_;
  app::ConvertFlags convert_;
};

}  // namespace

int main(int argc, char** argv) { return JobProgram().main(argc, argv); }
