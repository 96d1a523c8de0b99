#pragma once

#include <knode/graph/graph.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/table.hpp>

#include <filesystem>
#include <optional>
#include <set>

namespace knode::io::detail {

/// The inputs of a job that are arrays. If the graph spans ranks, a column stays in its file until
/// it is used, so that a likelihood can read only its own rank's rows.
class JobInputs {
 public:
  /// An integer that was rounded when it was converted to a double.
  struct Rounding {
    int line;
    std::string message;
    /// True if a selection or a search uses the integer, and so could find the wrong elements.
    bool is_fatal;
  };

  /// The warnings of the files that it reads are added to `warnings`.
  JobInputs(Graph& graph, std::vector<std::string>& warnings)
      : graph_(graph), warnings_(warnings) {}

  /// Adds an input that is written out in the job. Here and in `add_source`, the entry must outlive
  /// this object.
  void add_literal(const Setting& entry);
  /// Adds an input from `source`, which is FILE:/DATASET or FILE.csv:COLUMN relative to the folder.
  /// Returns the path of the file.
  std::filesystem::path add_source(const Setting& entry, const std::string& source,
                                   const std::filesystem::path& folder);

  /// Returns the length of a column that has not been read yet, and nothing for any other name.
  std::optional<Index> unread_rows(const std::string& name) const;
  /// These read all or a part of a column that has not been read yet.
  void read_whole(const std::string& name);
  Value read_rows(const std::string& name, Index first, Index count);

  /// Returns true if this is the `halves_name` of a column of 64-bit integers.
  bool has_halves(const std::string& name) const { return exact_.contains(name); }
  /// Returns the exact integers for such a name, split into halves. There is then no warning that
  /// the input is rounded.
  Value halves(const std::string& name);

  /// Returns the names of the inputs that come from files.
  const std::set<std::string>& stored() const { return stored_; }

  /// Looks for a rounded integer among the literals of the entry that made this value.
  void check_literals(const Value& value, const Setting& entry);
  /// Returns the rounded integers that must be reported. Call this once the graph is complete.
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

  void add_column(const Setting& entry, const std::filesystem::path& file, const std::string& name);
  void add_rows(const Source& source, const std::string& label, Index first, HostArray rows);

  Graph& graph_;
  std::vector<std::string>& warnings_;
  std::map<std::string, Source> unread_;
  std::set<std::string> stored_;
  std::vector<Rounded> rounded_;
  std::map<std::filesystem::path, Table> tables_;
  /// For the `halves_name` of an input, a function that reads the input's integers exactly.
  std::map<std::string, std::function<std::vector<Index>()>> exact_;
  std::set<std::string> read_exactly_;
};

}  // namespace knode::io::detail
