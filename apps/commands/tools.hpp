#pragma once

// The commands that work on files of data, and evaluate no graph.

#include "commands.hpp"

#include <knode/graph/setting.hpp>
#include <knode/io/corpus.hpp>
#include <knode/io/field_file.hpp>
#include <knode/io/table.hpp>
#include <knode/tracking/propagate.hpp>

namespace knode::app {

struct StreamFlags {
  std::string source;  ///< FILE or FILE:/GROUP
  /// The path of an input's dataset, for each input whose dataset does not have the input's name.
  std::map<std::string, std::string> datasets;
  Index chunk = 1 << 18;
  bool zero_copy = false;
  /// The units of the datasets that name no unit, in cm and GeV/c.
  double length_unit = 1, momentum_unit = 1;
};

struct PropagateFlags {
  StreamFlags stream;
  Setting field{.kind = Setting::Kind::map};  ///< as in a job
  PropagateOptions options;
};

struct ReconstructFlags {
  StreamFlags stream;
  /// Settings that override those of the job's nodes.
  Setting tracks{.kind = Setting::Kind::map}, vertices{.kind = Setting::Kind::map};
};

struct ConvertFlags {
  enum class Kind { table, map, text };

  std::vector<std::filesystem::path> files;
  std::optional<Kind> kind;
  std::optional<std::string> symmetry, matrix;
  io::TableOptions table;
  io::MapOptions map;
  io::CorpusOptions corpus;
  bool has_table_flags = false, has_map_flags = false, has_corpus_flags = false;
};

void propagate_command(const JobFlags& job_flags, const PropagateFlags& flags);
void reconstruct_command(const JobFlags& job_flags, const ReconstructFlags& flags);
void convert_command(const JobFlags& job_flags, const ConvertFlags& flags);

}  // namespace knode::app
