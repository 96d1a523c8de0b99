#pragma once

// HistFactory workspaces and their patches, in the JSON format of pyhf. What is invalid throws an
// InputError with the JSON path of the fault. docs/workspaces.md describes the format.

#include <knode/inference/signal_grid.hpp>
#include <knode/workspace/model.hpp>

namespace knode::io {

/// JSON that has been parsed: a workspace, a JSON Patch or a patchset. Copies share their contents.
class JsonDocument {
 public:
  /// The file may be gzipped.
  explicit JsonDocument(const std::filesystem::path& file);
  /// `name` stands for the text in messages.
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

/// A JSON Patch, or the patch of this name in a patchset. A patchset of one patch needs no name.
struct Patch {
  JsonDocument document;
  std::string name;

  /// Reads FILE or FILE:NAME, relative to the folder.
  static Patch read(const std::string& word, const std::filesystem::path& folder = {});
  bool is_whole_patchset() const { return name.empty() && document.is_patchset(); }
};

class Workspace {
 public:
  explicit Workspace(const std::filesystem::path& file) : document_(file) {}
  explicit Workspace(JsonDocument document) : document_(std::move(document)) {}

  /// A patchset that was made for another workspace adds a warning to the model.
  Workspace patched(const Patch& patch) const;
  /// With the measurement of this name, or else the first.
  HistFactoryModel model(const std::string& measurement = "") const;

 private:
  friend class Patchset;

  JsonDocument document_;
};

/// The signal points that a patchset adds to a workspace, one at a time.
class Patchset {
 public:
  Patchset(Workspace background, JsonDocument patchset);

  /// A coordinate that is no number is NaN.
  const SignalPoints& points() const { return points_; }
  /// A hash of all patches, by which a checkpoint knows them.
  std::string digest() const;

  /// The workspace of the point at this position.
  Workspace operator[](Index point) const;
  /// The position of the point with this name.
  Index find(const std::string& name) const;

 private:
  Workspace background_;
  JsonDocument document_;
  std::vector<std::string> warnings_;
  SignalPoints points_;
};

/// Whether a file is to be read as a workspace and not as a job: its name ends in .json.gz, or it
/// ends in .json and the file does not start as a job does.
bool is_workspace(const std::filesystem::path& file);

}  // namespace knode::io
