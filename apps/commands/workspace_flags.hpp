#pragma once

#include "program.hpp"

#include <knode/io/workspace.hpp>

namespace knode::app {

/// The flags of a command whose job is a HistFactory workspace.
class WorkspaceFlags {
 public:
  void add_to(CLI::App& command);
  /// Throws if any of these flags was given. Call this if the file is a job and not a workspace.
  void refuse(const std::string& file) const;

  std::unique_ptr<io::Job> load(const std::string& file) const;
  /// Returns nothing unless the last patch is a whole patchset.
  std::optional<SignalJobs> load_signals(const std::string& file) const;

 private:
  /// The files of the patches are read once, when they are first needed.
  const std::vector<io::Patch>& patches() const;
  std::unique_ptr<io::Job> job_of(const io::Workspace& workspace) const;

  std::vector<std::string> words_;
  std::string measurement_;
  bool barlow_beeston_ = false;
  mutable std::vector<io::Patch> patches_;
};

}  // namespace knode::app
