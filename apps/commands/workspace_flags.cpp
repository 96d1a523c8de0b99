#include "workspace_flags.hpp"

#include <knode/nodes.hpp>

namespace knode::app {
namespace {

io::Workspace patched(const std::string& file, std::span<const io::Patch> patches) {
  io::Workspace workspace{std::filesystem::path(file)};
  for (const io::Patch& patch : patches) workspace = workspace.patched(patch);
  return workspace;
}

}  // namespace

void WorkspaceFlags::add_to(CLI::App& command) {
  add_list(command, "--patch", words_, "FILE[:NAME]",
           "Patches a workspace. 'cls' and 'limit' also take a whole patchset");
  command
      .add_option("--measurement", measurement_,
                  "Chooses a workspace's measurement. Default: the first")
      ->type_name("NAME");
  command.add_flag("--barlow-beeston", barlow_beeston_,
                   "Solves for one of a workspace's per-bin factors in each bin");
}

void WorkspaceFlags::refuse(const std::string& file) const {
  detail::require(words_.empty() && measurement_.empty() && !barlow_beeston_, file,
                  ": --patch, --measurement and --barlow-beeston are for a workspace, whose name "
                  "ends in .json or .json.gz; a job gives them as keys of its node 'histfactory'");
}

const std::vector<io::Patch>& WorkspaceFlags::patches() const {
  while (patches_.size() < words_.size())
    patches_.push_back(io::Patch::read(words_[patches_.size()]));
  return patches_;
}

std::unique_ptr<io::Job> WorkspaceFlags::job_of(const io::Workspace& workspace) const {
  static const Registry ops = builtin_ops();
  return std::make_unique<io::Job>(workspace.model(measurement_), ops, barlow_beeston_);
}

std::unique_ptr<io::Job> WorkspaceFlags::load(const std::string& file) const {
  return job_of(patched(file, patches()));
}

std::optional<SignalJobs> WorkspaceFlags::load_signals(const std::string& file) const {
  if (patches().empty() || !patches().back().is_whole_patchset()) return {};
  const io::Patchset all(patched(file, std::span(patches()).first(patches().size() - 1)),
                         patches().back().document);
  return SignalJobs{all.points(), [this, all](Index point) { return job_of(all[point]); },
                    all.digest()};
}

}  // namespace knode::app
