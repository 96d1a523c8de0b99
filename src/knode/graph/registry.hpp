#pragma once

#include <knode/graph/graph.hpp>
#include <knode/graph/setting.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace knode {

class Field;
class HistFactoryModel;

namespace detail::graph {

/// Looks up the names that a job defines.
class Scope {
 public:
  virtual ~Scope() = default;
  virtual bool defines(const std::string& name) const = 0;
  virtual Value resolve(const std::string& name) = 0;
  virtual std::optional<Index> unread_rows(const std::string& name) const = 0;
  virtual Value read_rows(const std::string& name, Index first, Index count) = 0;
  virtual const Field& field(const Setting& setting) = 0;
  /// Returns the workspace that a node names with its keys `file`, `patch` and `measurement`.
  virtual HistFactoryModel workspace(const Setting& node) = 0;
};

}  // namespace detail::graph

/// The settings of one node of a job, with functions that turn the names in them into values.
class Arguments {
 public:
  Arguments(Graph& graph, const Setting& settings, detail::graph::Scope& scope)
      : graph_(graph), settings_(settings), scope_(scope) {}

  Graph& graph() const { return graph_; }
  const Setting& settings() const { return settings_; }
  bool has(std::string_view key) const { return settings_.find(key) != nullptr; }
  const Setting& operator[](std::string_view key) const { return settings_[key]; }

  /// Returns the value that has this name in the job.
  Value resolve(const std::string& name) const { return scope_.resolve(name); }
  bool defines(const std::string& name) const { return scope_.defines(name); }
  /// When a job runs on several ranks, a column of a file is not read until it is needed. If `name`
  /// is such a column, this returns its length. A node that shares out its work can then call
  /// `read_rows` for only some of the rows.
  std::optional<Index> unread_rows(const std::string& name) const {
    return scope_.unread_rows(name);
  }
  Value read_rows(const std::string& name, Index first, Index count) const {
    return scope_.read_rows(name, first, count);
  }
  /// Returns the value of a setting that is a name, a number or a literal array.
  Value resolve(const Setting& setting) const;

  /// Returns the one value that a key gives. `[name]` means the same as `name`.
  Value value(std::string_view key) const;
  Value value_or(std::string_view key, double fallback) const;
  Index integer_or(std::string_view key, Index fallback) const;
  /// Returns the magnetic field that a key gives, either as the name of such an input or written
  /// out in place.
  const Field& field(std::string_view key) const { return scope_.field(settings_[key]); }
  /// Returns the list of values that a key gives. `name` means the same as `[name]`.
  std::vector<Value> values(std::string_view key) const;
  /// For knode's own use.
  detail::graph::Scope& scope() const { return scope_; }

 private:
  Graph& graph_;
  const Setting& settings_;
  detail::graph::Scope& scope_;
};

/// The results that a job's node offers. The job refers to the main result, if there is one, as
/// NAME, and to each port as NAME.PORT.
struct Results {
  /// An array that is written to the output file as /GROUP/NODE/PATH, without being asked for.
  struct Attachment {
    std::string group;
    std::vector<std::string> path;
    Value value;
  };
  /// Texts that are written to the output file in the same way.
  struct Label {
    std::string group;
    std::vector<std::string> path, texts;
  };
  /// An array that only a fit writes, for pictures of the model before and after it.
  struct FitAttachment {
    /// The errors before the fit are those that the constraints give.
    enum class Quantity { prefit, prefit_errors, postfit, postfit_errors };
    /// The next `shape.size()` elements of the array are written to /GROUP/NODE/PATH.
    struct Part {
      std::vector<std::string> path;
      Shape shape;
    };

    std::string group;
    std::vector<Part> parts;
    Quantity quantity;
    Value value;
    /// Unless it is empty, this variance is added to the squares of the errors.
    Value variance;
  };
  /// A count that is reported to the user unless it is 0. One of the two texts follows the number.
  struct Note {
    Value count;
    std::string of_one, of_several;
  };

  Value main;
  std::vector<std::pair<std::string, Value>> ports;
  /// Ports that take much memory, and are made only if the job names them.
  std::vector<std::pair<std::string, std::function<Value()>>> optional_ports;
  /// The next four lists take effect only if the job's outputs or its objective use the node.
  std::vector<Attachment> attachments;
  std::vector<Note> notes;
  std::vector<Label> labels;
  std::vector<FitAttachment> fit_attachments;
  /// The parameter of interest, for a job that names none.
  std::string poi;

  Results(Value main = {}) : main(main) {}
};

/// A kind of node that job files can use.
struct Op {
  struct Key {
    std::string name, help;
  };

  std::string name;
  std::string summary;  ///< one line
  std::vector<Key> keys;
  std::function<Results(const Arguments&)> build;
  /// Whether its key "in" is a list of arrays, which Python's function takes as separate arguments.
  bool takes_list = false;
};

/// The ops that a job can use, by their names.
class Registry {
 public:
  void add(Op op);
  const Op& operator[](std::string_view name) const;
  /// In alphabetical order.
  std::vector<std::string> names() const;

 private:
  std::map<std::string, Op, std::less<>> ops_;
};

}  // namespace knode
