#pragma once

#include <knode/graph/graph.hpp>
#include <knode/graph/setting.hpp>

#include <filesystem>
#include <optional>
#include <set>

namespace knode::io::detail {

/// The inputs of a job that are arrays. If the graph spans ranks, a column stays in its file until
/// it is used, so that a likelihood can read only its own rank's rows.
class JobInputs {
 public:
  /// An integer that changed on its way into a double.
  struct Rounding {
    int line;
    std::string message;
    /// Whether a selection or a search uses it, and so could find the wrong elements.
    bool is_fatal;
  };

  explicit JobInputs(Graph& graph) : graph_(graph) {}

  /// The entries of the job that these two take must outlive this.
  void add_literal(const Setting& entry);
  /// `source` is FILE:/DATASET, relative to the folder. Returns the file.
  std::filesystem::path add_source(const Setting& entry, const std::string& source,
                                   const std::filesystem::path& folder);

  /// The length of a column that is still in its file.
  std::optional<Index> unread_rows(const std::string& name) const;
  /// These take such a column.
  void read_whole(const std::string& name);
  Value read_rows(const std::string& name, Index first, Index count);

  /// The names of the inputs that come from files.
  const std::set<std::string>& stored() const { return stored_; }

  /// Looks for a rounded integer among the literals of the entry that made this value.
  void check_literals(const Value& value, const Setting& entry);
  /// For when the graph is complete.
  std::vector<Rounding> roundings() const;

 private:
  struct Source {
    const Setting* entry;
    std::filesystem::path file;
    std::string path;
    std::optional<Index> length;
  };

  struct Rounded {
    Value value;
    const Setting* entry;
    std::string integer;
  };

  void add_rows(const Source& source, const std::string& label, Index first, HostArray rows);

  Graph& graph_;
  std::map<std::string, Source> unread_;
  std::set<std::string> stored_;
  std::vector<Rounded> rounded_;
};

}  // namespace knode::io::detail
