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

/// The names of a job.
class Scope {
 public:
  virtual ~Scope() = default;
  virtual bool defines(const std::string& name) const = 0;
  virtual Value resolve(const std::string& name) = 0;
  virtual std::optional<Index> unread_rows(const std::string& name) const = 0;
  virtual Value read_rows(const std::string& name, Index first, Index count) = 0;
  virtual const Field& field(const Setting& setting) = 0;
  /// The one that a node names with its keys `file`, `patch` and `measurement`.
  virtual HistFactoryModel workspace(const Setting& node) = 0;
};

}  // namespace detail::graph

/// The settings of one node of a job, and the means to turn names in them into values.
class Arguments {
 public:
  Arguments(Graph& graph, const Setting& settings, detail::graph::Scope& scope)
      : graph_(graph), settings_(settings), scope_(scope) {}

  Graph& graph() const { return graph_; }
  const Setting& settings() const { return settings_; }
  bool has(std::string_view key) const { return settings_.find(key) != nullptr; }
  const Setting& operator[](std::string_view key) const { return settings_[key]; }

  /// What the job calls by this name.
  Value resolve(const std::string& name) const { return scope_.resolve(name); }
  bool defines(const std::string& name) const { return scope_.defines(name); }
  /// When a job runs on several ranks, a column of a file is not read until it is needed. If this
  /// is one, its length; a node that shares its work out can then read only some of the rows.
  std::optional<Index> unread_rows(const std::string& name) const {
    return scope_.unread_rows(name);
  }
  Value read_rows(const std::string& name, Index first, Index count) const {
    return scope_.read_rows(name, first, count);
  }
  /// A name, a number or a literal array.
  Value resolve(const Setting& setting) const;

  /// One value; `[name]` is the same as `name`.
  Value value(std::string_view key) const;
  Value value_or(std::string_view key, double fallback) const;
  Index integer_or(std::string_view key, Index fallback) const;
  /// A magnetic field: the name of such an input, or one written out in place.
  const Field& field(std::string_view key) const { return scope_.field(settings_[key]); }
  /// A list of values; `name` is the same as `[name]`.
  std::vector<Value> values(std::string_view key) const;
  /// For knode's own use.
  detail::graph::Scope& scope() const { return scope_; }

 private:
  Graph& graph_;
  const Setting& settings_;
  detail::graph::Scope& scope_;
};

/// What a job's node offers: NAME itself, if it has a main result, and each NAME.PORT.
struct Results {
  /// An array that goes into the output file unasked, as /GROUP/NODE/PATH.
  struct Attachment {
    std::string group;
    std::vector<std::string> path;
    Value value;
  };
  /// Texts that go into the output file in the same way.
  struct Label {
    std::string group;
    std::vector<std::string> path, texts;
  };
  /// An array that only a fit writes, for pictures of the model before and after it.
  struct FitAttachment {
    /// The errors before the fit are those that the constraints give.
    enum class Quantity { prefit, prefit_errors, postfit, postfit_errors };
    /// So many of the next elements go to /GROUP/NODE/PATH.
    struct Part {
      std::vector<std::string> path;
      Shape shape;
    };

    std::string group;
    std::vector<Part> parts;
    Quantity quantity;
    Value value;
    /// Unless it is empty, it is added to the squares of the errors.
    Value variance;
  };
  /// A count that the user is told, before one of these texts, unless it is 0.
  struct Note {
    Value count;
    std::string of_one, of_several;
  };

  Value main;
  std::vector<std::pair<std::string, Value>> ports;
  /// Ports that take much memory, and are made only if the job names them.
  std::vector<std::pair<std::string, std::function<Value()>>> optional_ports;
  /// These count only if the job's outputs or its objective use the node.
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
