#include <knode/core/detail/text.hpp>
#include <knode/expression/detail/parser.hpp>
#include <knode/graph/detail/traversal.hpp>
#include <knode/io/detail/broadcast_column.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/job_expression.hpp>
#include <knode/io/detail/job_field.hpp>
#include <knode/io/detail/job_inputs.hpp>
#include <knode/io/detail/job_parameters.hpp>
#include <knode/io/detail/job_workspace.hpp>
#include <knode/io/detail/yaml.hpp>
#include <knode/io/job.hpp>
#include <knode/io/output_file.hpp>

#include <algorithm>
#include <iterator>
#include <utility>

namespace knode::io {

namespace fs = std::filesystem;
using detail::abridged;
using detail::is_plain;
using knode::detail::join;
using knode::detail::keys_of;
using knode::detail::near_miss;
using knode::detail::require;
using knode::detail::suggestion;
using knode::detail::expression::is_name_character;

namespace {

// An error that already names its place.
class PlacedError : public InputError {
 public:
  using InputError::InputError;
};

std::span<const Setting> section(const Setting& job, std::string_view key) {
  const Setting* found = job.find(key);
  return found ? found->entries() : std::span<const Setting>();
}

std::span<const Setting> list(const Setting& job, std::string_view key) {
  const Setting* found = job.find(key);
  return found && found->kind != Setting::Kind::empty ? found->list() : std::span<const Setting>();
}

}  // namespace

// Nodes are built when they are first named, so that a job can list them in any order.
class Job::Builder : public knode::detail::graph::Scope {
 public:
  Builder(Job& job, fs::path file, const Registry& registry)
      : job_(job), graph_(job.graph_), file_(std::move(file)), registry_(registry) {}

  void build(const std::map<std::string, std::string>& sources) {
    Setting job;
    with_place(job, "", [&] {
      job = detail::parse_yaml(job_.text_);
      build_sections(job, sources);
    });
  }

  bool defines(const std::string& name) const override {
    return declared_.contains(name) || inputs_.has_halves(name);
  }

  Value resolve(const std::string& name) override {
    if (!declared_.contains(name) && inputs_.has_halves(name)) return inputs_.halves(name);
    if (is_expression(name)) return build_expression(name);
    const std::string owner = owner_of(name);
    require(!job_.fields_.contains(owner), "'", owner,
            "' is a magnetic field, not an array; 'field_at' gives its values");
    Declaration& declaration = declared_.at(owner);
    if (declaration.is_node()) build_node(*declaration.entry);
    if (unread_rows(owner)) with_place_of_input(owner, [&] { inputs_.read_whole(owner); });
    if (graph_.contains(name)) return graph_[name];

    std::vector<std::string> ports;
    for (const auto& [port, value] : declaration.results.ports) ports.push_back(port);
    for (const auto& [port, make] : declaration.results.optional_ports) {
      ports.push_back(port);
      if (name != join({owner, port}, ".")) continue;
      const int first = graph_.size();
      const Value value = declaration.results.ports.emplace_back(port, make()).second;
      graph_.label_nodes(first, name, place(declaration.entry->line));
      return value.named(name);
    }
    require(name != owner, "'", name, "' has several results: name one of its ports (", join(ports),
            ")");
    const std::string port = name.substr(owner.size() + 1);
    throw InputError("'" + owner + "' has no port '" + port + "'" + suggestion(port, ports));
  }

  std::optional<Index> unread_rows(const std::string& name) const override {
    return inputs_.unread_rows(name);
  }

  Value read_rows(const std::string& name, Index first, Index count) override {
    require(unread_rows(name).has_value(), "'", name, "' is no column that is still in its file");
    Value rows;
    with_place_of_input(name, [&] { rows = inputs_.read_rows(name, first, count); });
    return rows;
  }

  const Field& field(const Setting& setting) override {
    if (setting.kind != Setting::Kind::map) return job_.field(setting.text());
    return fields_in_place_.emplace_back(read_field(setting, nullptr));
  }

  HistFactoryModel workspace(const Setting& node) override {
    HistFactoryModel model = detail::read_workspace(node, file_.parent_path());
    std::ranges::copy(model.origin().files, std::back_inserter(job_.files_));
    std::ranges::copy(model.origin().warnings, std::back_inserter(job_.warnings_));
    return model;
  }

 private:
  struct Declaration {
    const Setting* entry;
    std::string_view section;
    bool built = false;
    Results results;

    bool is_node() const { return section == "nodes"; }
  };

  std::string place(int line) const { return file_.string() + ":" + std::to_string(line); }

  // Runs the action, and puts the file and the line of this setting in front of any InputError. An
  // error that already has a more precise place keeps it.
  template <class Action>
  void with_place(const Setting& setting, const std::string& what, Action action) const {
    try {
      action();
    } catch (const PlacedError&) {
      throw;
    } catch (const InputError& error) {
      const auto* precise = dynamic_cast<const SettingError*>(&error);
      const std::string_view message = error.what();
      throw PlacedError(knode::detail::text(place(precise ? precise->line() : setting.line), ": ",
                                            message.starts_with(what) ? "" : what + ": ", message));
    }
  }

  template <class Action>
  void with_place_of_input(const std::string& name, Action action) const {
    with_place(*declared_.at(name).entry, "input '" + name + "'", action);
  }

  void build_sections(const Setting& job, const std::map<std::string, std::string>& sources) {
    job.allow_keys({"version", "inputs", "parameters", "correlations", "nodes", "outputs",
                    "minimize", "derived", "poi"});
    if (const Setting* version = job.find("version"); version && version->integer() != 1) {
      version->fail("this knode reads jobs of version 1, not " + version->word);
    }
    for (const char* key : {"inputs", "parameters", "nodes"}) {
      for (const Setting& entry : section(job, key)) declare(entry, key);
    }
    add_inputs(section(job, "inputs"), sources);
    for (const Setting& entry : section(job, "parameters")) {
      with_place(entry, "parameter '" + entry.key + "'", [&] {
        detail::add_parameter(graph_, entry, [&](const Setting& s) { return read_numbers(s); });
      });
    }
    for (const Setting& item : list(job, "correlations")) {
      with_place(item, "correlations", [&] { detail::add_correlation(graph_, item); });
    }
    for (const Setting& entry : section(job, "nodes")) build_node(entry);
    if (const Setting* poi = job.find("poi")) {
      with_place(*poi, "poi", [&] { graph_.parameters().find(job_.poi_ = poi->text()); });
    }
    for (const Setting& item : list(job, "outputs")) {
      item_line_ = item.line;
      with_place(item, "outputs", [&] { add_output(item.text()); });
    }
    for (const Setting& item : list(job, "minimize")) {
      item_line_ = item.line;
      with_place(item, "minimize", [&] { graph_.minimize(resolve(item.text())); });
    }
    if (const Setting* derived = job.find("derived")) add_derived(*derived);
    add_attachments(section(job, "nodes"));
    for (const auto& [line, message, is_fatal] : inputs_.roundings()) {
      if (is_fatal) throw PlacedError(place(line) + ": " + message);
      job_.warnings_.push_back(place(line) + ": " + message);
    }
  }

  void declare(const Setting& entry, std::string_view section) {
    if (knode::detail::is_numeral(entry.key))
      entry.fail("the number " + entry.key + " cannot be a name");
    const auto [earlier, is_new] = declared_.try_emplace(entry.key, Declaration{&entry, section});
    if (!is_new) {
      entry.fail(knode::detail::text("the name '", entry.key, "' is already used in line ",
                                     earlier->second.entry->line));
    }
  }

  void add_inputs(std::span<const Setting> inputs,
                  const std::map<std::string, std::string>& sources) {
    std::vector<std::string> names;
    for (const Setting& entry : inputs) names.push_back(entry.key);
    for (const auto& [name, source] : sources) {
      if (std::ranges::count(names, name) == 0) {
        throw PlacedError(file_.string() + ": it has no input '" + name + "'" +
                          suggestion(name, names));
      }
    }
    for (const Setting& entry : inputs) {
      with_place_of_input(entry.key, [&] {
        const std::string* source = sources.contains(entry.key) ? &sources.at(entry.key) : nullptr;
        if (detail::is_field(entry)) {
          job_.fields_.emplace(entry.key, read_field(entry, source));
        } else if (source) {
          job_.files_.push_back(inputs_.add_source(entry, *source, ""));
        } else if (entry.kind == Setting::Kind::word && !knode::detail::parse_number(entry.word)) {
          job_.files_.push_back(inputs_.add_source(entry, entry.word, file_.parent_path()));
        } else {
          inputs_.add_literal(entry);
        }
      });
    }
  }

  Field read_field(const Setting& setting, const std::string* source) {
    const fs::path file =
        source ? fs::path(*source) : detail::field_file(setting, file_.parent_path());
    if (!file.empty()) job_.files_.push_back(file);
    return detail::make_field(setting, file, job_.warnings_);
  }

  // Returns the number or the literal array in a setting, or the contents of the input it names.
  HostArray read_numbers(const Setting& setting) {
    const std::string& word = setting.word;
    if (setting.kind != Setting::Kind::word || knode::detail::parse_number(word))
      return setting.array();
    if (declared_.contains(word) && declared_.at(word).section == "inputs")
      return graph_.vertex(resolve(word).node()).data;
    std::vector<std::string> inputs;
    for (const auto& [name, declaration] : declared_) {
      if (declaration.section == "inputs") inputs.push_back(name);
    }
    setting.fail("'" + setting.key + "': expected a number but found '" + word +
                 "', which names no input" + near_miss(word, inputs));
  }

  // Returns the declaration that a name belongs to: the name itself, or NODE for NODE.PORT.
  std::string owner_of(const std::string& name) const {
    std::string owner = declared_.contains(name) ? name : name.substr(0, name.rfind('.'));
    if (declared_.contains(owner)) return owner;
    const bool is_number = name == "inf" || name == "nan";
    throw InputError("nothing is named '" + name + "'" +
                     (is_number ? "; YAML writes that number as ." + name
                                : suggestion(name, keys_of(declared_))));
  }

  // Returns true if the word is to be read as an expression. An existing name or port is never an
  // expression, whatever its characters are. A plain word counts as a name even if nothing has that
  // name.
  bool is_expression(const std::string& word) {
    if (defines(word) || knode::detail::is_numeral(word)) return false;
    if (is_plain(word)) return word == "pi";
    const std::size_t dot = word.rfind('.');
    const auto owner = declared_.find(word.substr(0, dot));
    if (owner == declared_.end() || !owner->second.is_node()) return true;
    const auto end = std::find_if_not(word.begin() + dot, word.end(), is_name_character);
    if (end == word.end()) return false;
    // If 'a.b' is declared, then 'a.b * 2' must not build the node 'a', which may be the node that
    // uses this expression.
    if (defines({word.begin(), end}) && !owner->second.built) return true;
    build_node(*owner->second.entry);
    return !graph_.contains(word);
  }

  // Throws unless the word is a formula of the job's names. The error gives the likeliest cause.
  void check_expression(const std::string& word) const {
    try {
      const auto is_defined = [&](const std::string& name) { return defines(name); };
      for (const std::string& name :
           knode::detail::expression::parse_formula(word, is_defined).names)
        owner_of(name);
    } catch (const InputError& error) {
      detail::refuse_expression(word, error.what(), keys_of(declared_));
    }
  }

  // Adds a formula without a name of its own. Faults call it "USER: EXPRESSION".
  Value build_expression(const std::string& word) {
    check_expression(word);
    const bool in_node = !building_.empty();
    const int line = in_node ? declared_.at(building_.back()).entry->line : item_line_;
    const Setting entry{.kind = Setting::Kind::map,
                        .line = line,
                        .key = (in_node ? building_.back() + ": " : "") + abridged(word),
                        .items = {{Setting::Kind::word, line, "formula", word}}};
    try {
      const int first = graph_.size();
      const Value value = registry_["formula"].build(Arguments(graph_, entry, *this)).main;
      graph_.label_nodes(first, entry.key, place(line));
      warn_of_broadcast_column(value, entry);
      return value;
    } catch (const PlacedError&) {
      throw;
    } catch (const InputError& error) {
      throw InputError("in '" + abridged(word) + "': " + error.what());
    }
  }

  void build_node(const Setting& entry) {
    Declaration& declaration = declared_.at(entry.key);
    if (declaration.built) return;
    if (const auto again = std::ranges::find(building_, entry.key); again != building_.end()) {
      throw InputError("the nodes form a cycle: " + join({again, building_.end()}, " -> ") +
                       " -> " + entry.key);
    }
    require(std::ssize(building_) < detail::JobLimits::forward_references, "more than ",
            detail::JobLimits::forward_references,
            " nodes in a row are used before they are defined");
    building_.push_back(entry.key);
    with_place(entry, "node '" + entry.key + "'", [&] {
      const Op& op = registry_[entry["op"].text()];
      std::vector<std::string> keys{"op"};
      for (const Op::Key& key : op.keys) keys.push_back(key.name);
      entry.allow_keys(keys);
      const int first = graph_.size();
      const Results& results = declaration.results = op.build(Arguments(graph_, entry, *this));
      graph_.label_nodes(first, entry.key, place(entry.line));
      if (graph_.size() > first) inputs_.check_literals(graph_.value(graph_.size() - 1), entry);
      if (results.main) graph_.name(results.main, entry.key);
      if (results.main) warn_of_broadcast_column(results.main, entry);
      for (const auto& [port, value] : results.ports) graph_.name(value, entry.key + "." + port);
    });
    building_.pop_back();
    declaration.built = true;
  }

  void warn_of_broadcast_column(const Value& value, const Setting& entry) {
    if (const auto warning = detail::broadcast_column(graph_, value, inputs_.stored()))
      job_.warnings_.push_back(place(entry.line) + ": node '" + entry.key + "' " + *warning);
  }

  void add_output(const std::string& name) {
    const auto add = [&](const std::string& full_name, const std::string& path) {
      const bool known = std::ranges::count(job_.outputs_, path, &Output::path) > 0;
      const Value value = numbers(full_name);
      if (!known) job_.outputs_.push_back({full_name, path, value});
    };
    const std::string path = "/outputs/" + path_part(name);
    if (!declared_.contains(name) || !declared_.at(name).is_node() || graph_.contains(name))
      return add(name, path);
    for (const auto& [port, value] : declared_.at(name).results.ports) {
      add(join({name, port}, "."), join({path, path_part(port)}, "/"));
    }
  }

  // Adds the derived quantities. A map gives each quantity a name. In a list, the text of an item
  // is its name.
  void add_derived(const Setting& section) {
    const bool is_list = section.kind == Setting::Kind::list || section.kind == Setting::Kind::word;
    for (const Setting& item : is_list ? section.list() : section.entries()) {
      item_line_ = item.line;
      with_place(item, "derived",
                 [&] { job_.add_derived(is_list ? item.text() : item.key, numbers(item.text())); });
    }
  }

  Value numbers(const std::string& name) {
    const Value value = resolve(name);
    require(!graph_.vertex(value.node()).node.bit_columns, "'", name,
            "' is a bit matrix, which only other nodes can use");
    return value;
  }

  void add_attachments(std::span<const Setting> nodes) {
    std::vector<Value> wanted = knode::detail::graph::term_values(graph_);
    for (const Output& output : job_.outputs_) wanted.push_back(output.value);
    const std::vector<bool> used = knode::detail::graph::ancestors(graph_, wanted);
    for (const Setting& entry : nodes) {
      const Results& results = declared_.at(entry.key).results;
      const auto is_used = [&](const auto& port) { return used[port.second.node()]; };
      if ((results.main && used[results.main.node()]) ||
          std::ranges::any_of(results.ports, is_used))
        job_.attach(entry.key, results);
    }
  }

  Job& job_;
  Graph& graph_;
  fs::path file_;
  const Registry& registry_;
  std::map<std::string, Declaration> declared_;
  detail::JobInputs inputs_{graph_, job_.warnings_};
  std::deque<Field> fields_in_place_;
  std::vector<std::string> building_;  ///< the nodes being built, each needed by the one before
  int item_line_ = 0;  ///< the line of the current item of a section such as `outputs`
};

Job::Job(const fs::path& file, const Registry& registry,
         const std::map<std::string, std::string>& sources, const Split& split)
    : graph_(split), text_(detail::read_job_text(file, warnings_)), files_{file} {
  Builder(*this, file, registry).build(sources);
}

const Field& Job::field(const std::string& name) const {
  if (const auto found = fields_.find(name); found != fields_.end()) return found->second;
  throw InputError("no input is a magnetic field named '" + name + "'" +
                   suggestion(name, keys_of(fields_)));
}

Job::Job(std::string text, std::vector<fs::path> files,
         const std::function<std::vector<std::string>(Graph&)>& build)
    : text_(std::move(text)), files_(std::move(files)) {
  for (const std::string& name : build(graph_)) add_output(name, graph_[name]);
}

std::string Job::tested_parameter(const std::string& given) const {
  if (!given.empty() || poi_.empty()) return given;
  for (const std::string& other : offered_pois_) {
    require(other == poi_, "the workspaces have different parameters of interest, '", poi_,
            "' and '", other, "'; let them share one, or name the one to test");
  }
  const auto is_poi = [&](const Parameter& p) { return p.name == poi_; };
  require(graph_.contains(poi_) || std::ranges::any_of(graph_.parameters(), is_poi),
          "the workspace's parameter of interest '", poi_,
          "' belongs to no modifier; add the patch of a signal, or name another parameter");
  return poi_;
}

void Job::add_output(const std::string& name, const Value& value) {
  outputs_.push_back({name, "/outputs/" + path_part(name), value});
}

void Job::add_derived(const std::string& name, const Value& value) {
  require(std::ranges::count(derived_, name, &Output::name) == 0, "'", name, "' is listed twice");
  derived_.push_back({name, "/fit/derived/" + path_part(name), value});
}

void Job::attach(const std::string& name, const Results& results) {
  const auto path_in = [&](const std::string& group, const std::vector<std::string>& parts) {
    std::vector<std::string> path{"", group, path_part(name)};
    std::ranges::transform(parts, std::back_inserter(path), path_part);
    return join(path, "/");
  };
  const auto path_of = [&](const auto& item) { return path_in(item.group, item.path); };
  for (const FitAttachment& item : results.fit_attachments) {
    for (FitAttachment::Part& part : fit_attachments_.emplace_back(item).parts)
      part.path = {path_in(item.group, part.path)};
  }
  if (!results.poi.empty() && (poi_.empty() || !offered_pois_.empty())) {
    offered_pois_.push_back(results.poi);
    poi_ = offered_pois_.front();
  }
  for (const Results::Attachment& item : results.attachments)
    attachments_.push_back({path_of(item), path_of(item), item.value});
  for (const Results::Label& label : results.labels) labels_[path_of(label)] = label.texts;
  const std::string where = " in '" + name + "'";
  for (const Results::Note& note : results.notes)
    notes_.push_back({note.count, note.of_one + where, note.of_several + where});
}

}  // namespace knode::io
