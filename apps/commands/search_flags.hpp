#pragma once

#include "program.hpp"
#include "search_tools.hpp"

namespace knode::app {

/// Each adds its command, whose flags go into the last two arguments.
Program::Tool add_topk(CLI::App& app, JobFlags& job, TopKFlags& flags);
Program::Tool add_knn(CLI::App& app, JobFlags& job, KnnFlags& flags);
Program::Tool add_cooccur(CLI::App& app, JobFlags& job, CooccurFlags& flags);

/// Returns the group of these flags.
const CLI::App& add_corpus_flags(CLI::App& command, io::CorpusOptions& options);

}  // namespace knode::app
