#pragma once

// HistFactory workspaces and their patches, in the JSON format of pyhf. Invalid input throws an
// InputError with the JSON path of the fault. docs/workspaces.md describes the format.

#include <knode/inference/signal_grid.hpp>
#include <knode/workspace/model.hpp>

namespace knode::io {

/// JSON that has been parsed: a workspace, a JSON Patch or a patchset. Copies share their contents.
class JsonDocument {
 public:
  /// Reads and parses a file, which may be gzipped.
  explicit JsonDocument(const std::filesystem::path& file);
  /// Parses a text. Error messages call the text `name`.
  JsonDocument(const std::string& text, const std::string& name);

  bool is_patchset() const;

 private:
  friend class Workspace;
  friend class Patchset;
  struct Contents;

  explicit JsonDocument(std::shared_ptr<const Contents> contents)
      : contents_(std::move(contents)) {}

  std::shared_ptr<const Contents> contents_;
};

/// A JSON Patch, or the patch with this name in a patchset. The name may be empty if the patchset
/// has only one patch.
struct Patch {
  JsonDocument document;
  std::string name;

  /// Reads FILE or FILE:NAME, relative to the folder.
  static Patch read(const std::string& word, const std::filesystem::path& folder = {});
  bool is_whole_patchset() const { return name.empty() && document.is_patchset(); }
};

/// A HistFactory workspace, which can be patched and then turned into a model.
class Workspace {
 public:
  explicit Workspace(const std::filesystem::path& file) : document_(file) {}
  explicit Workspace(JsonDocument document) : document_(std::move(document)) {}

  /// Returns a copy with the patch applied. If the patch comes from a patchset that was made for
  /// another workspace, the model gets a warning.
  Workspace patched(const Patch& patch) const;
  /// Checks the workspace, and returns its model for the measurement with this name. An empty name
  /// chooses the first measurement.
  HistFactoryModel model(const std::string& measurement = "") const;

 private:
  friend class Patchset;

  JsonDocument document_;
};

/// The signal points that a patchset adds to a workspace, one at a time.
class Patchset {
 public:
  Patchset(Workspace background, JsonDocument patchset);

  /// Returns the names and coordinates of the points. A coordinate that is not a number is NaN.
  const SignalPoints& points() const { return points_; }
  /// Returns a hash of all patches, by which a checkpoint recognises the patchset.
  std::string digest() const;

  /// Returns the workspace with the patch of the point at this index.
  Workspace operator[](Index point) const;
  /// Returns the index of the point with this name, or throws an InputError.
  Index find(const std::string& name) const;

 private:
  Workspace background_;
  JsonDocument document_;
  std::vector<std::string> warnings_;
  SignalPoints points_;
};

/// Returns true if a file is to be read as a workspace and not as a job. That is the case if its
/// name ends in .json.gz, or if its name ends in .json and the file does not start as a job does.
bool is_workspace(const std::filesystem::path& file);

}  // namespace knode::io
