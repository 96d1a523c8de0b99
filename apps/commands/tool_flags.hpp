#pragma once

// Each of these functions adds a command to the program. The command's flags fill the given struct.

#include "program.hpp"
#include "search_tools.hpp"
#include "tools.hpp"

namespace knode::app {

Program::Tool add_propagate(CLI::App& app, JobFlags& job, PropagateFlags& flags);
/// `program` adds the options that choose the job.
Program::Tool add_reconstruct(CLI::App& app, JobFlags& job, ReconstructFlags& flags,
                              Program& program);
Program::Tool add_topk(CLI::App& app, JobFlags& job, TopKFlags& flags);
Program::Tool add_knn(CLI::App& app, JobFlags& job, KnnFlags& flags);
Program::Tool add_cooccur(CLI::App& app, JobFlags& job, CooccurFlags& flags);
Program::Tool add_convert(CLI::App& app, JobFlags& job, ConvertFlags& flags);

void add_encoding_flag(CLI::App& command, std::optional<std::string>& encoding);
/// Adds the flags for reading text, and returns their option group.
const CLI::App& add_corpus_flags(CLI::App& command, io::CorpusOptions& options);

}  // namespace knode::app
