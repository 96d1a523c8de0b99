#include "targets.hpp"

#include <knode/expression/detail/parser.hpp>
#include <knode/graph/graphviz.hpp>
#include <knode/io/field_file.hpp>
#include <knode/io/job.hpp>
#include <knode/io/table.hpp>
#include <knode/io/workspace.hpp>
#include <knode/nodes.hpp>

#include <fstream>
#include <sstream>

namespace knode::test {
namespace {

void expect(bool condition, const char* what) {
  if (!condition) throw std::logic_error(what);
}

// The node also works out the derivatives.
void feed_formula(const std::string& bytes) {
  Graph graph;
  const auto is_defined = [](const std::string&) { return false; };
  for (const std::string& name : detail::expression::parse_formula(bytes, is_defined).names)
    graph.parameter(name, 1);
  expect(formula(graph, bytes).shape().size() == 1, "a formula of scalars is no scalar");
}

void feed_job(const std::filesystem::path& file) {
  static const Registry registry = builtin_ops();
  std::ostringstream picture;
  write_graphviz(picture, io::Job(file, registry).graph());
}

// A workspace on the first line, and its patch on the second.
void feed_workspace(const std::string& bytes) {
  const std::size_t end = std::min(bytes.find('\n'), bytes.size());
  const io::Workspace workspace(io::JsonDocument(bytes.substr(0, end), "workspace"));
  const HistFactoryModel model = workspace.patched({{bytes.substr(end), "patch"}}).model();
  for (const bool barlow_beeston : {false, true}) {
    Graph graph;
    histfactory(graph, model, {barlow_beeston});
  }
}

void feed_table(const std::filesystem::path& file) {
  const io::Table table = io::read_table(file);
  for (const io::Table::Column& column : table.columns) {
    const auto length = [](const auto& values) { return std::ssize(values); };
    expect(std::visit(length, column.values) == table.rows, "a column has another length");
    expect(!column.name.empty(), "a column has no name");
  }
  table.matrix();
}

}  // namespace

bool feed_parser(const std::string& parser, const std::string& bytes,
                 const std::filesystem::path& scratch) try {
  if (parser == "formula") {
    feed_formula(bytes);
    return true;
  }
  if (parser == "workspace") {
    feed_workspace(bytes);
    return true;
  }
  std::filesystem::remove(scratch);
  std::ofstream(scratch, std::ios::binary) << bytes;
  if (parser == "job") {
    feed_job(scratch);
  } else if (parser == "table") {
    feed_table(scratch);
  } else {
    expect(parser == "map", "there is no such parser");
    io::read_field_map(scratch);
  }
  return true;
} catch (const InputError& error) {
  expect(*error.what() != '\0', "an error has no message");
  return false;
}

}  // namespace knode::test
