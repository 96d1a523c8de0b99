#pragma once

#include <knode/graph/registry.hpp>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace knode::io {

/// A job file, read into a graph. docs/jobs.md describes the format.
class Job {
 public:
  struct Output {
    std::string name;
    std::string path;  ///< in the output file
    Value value;
  };

  /// `sources` replaces inputs of the job: each name gets a "FILE:/DATASET", with the file
  /// relative to the working directory.
  Job(const std::filesystem::path& file, const Registry& registry,
      const std::map<std::string, std::string>& sources = {});

  Graph& graph() { return graph_; }
  const Graph& graph() const { return graph_; }
  const std::vector<Output>& outputs() const { return outputs_; }
  const std::string& text() const { return text_; }
  /// The job file and its data files.
  const std::vector<std::filesystem::path>& files() const { return files_; }

 private:
  class Builder;

  Graph graph_;
  std::vector<Output> outputs_;
  std::string text_;
  std::vector<std::filesystem::path> files_;
};

}  // namespace knode::io
