#pragma once

// The one-line forms of selection, neighbour search and co-occurrence.

#include "commands.hpp"

#include <knode/bits/tiles.hpp>
#include <knode/io/corpus.hpp>
#include <knode/search/neighbours.hpp>
#include <knode/search/top_k.hpp>

namespace knode::app {

struct TopKFlags {
  std::string source;
  std::optional<Index> k, kth;
  std::vector<double> levels;
  SelectOptions options;
};

struct KnnFlags {
  std::string points;
  std::optional<std::string> queries;
  std::optional<Index> k, kth;
  bool count = false;
  SearchOptions options;
  TreeOptions tree;
  std::optional<Index> chunk;
};

struct CooccurFlags {
  std::vector<std::string> sources;
  io::CorpusOptions corpus;
  bool has_corpus_flags = false, transposed = false;
  std::optional<std::string> with;
  std::vector<std::string> terms;
  std::optional<Index> top, min_count;
  std::optional<Score> score;
  Index memory = 0;
  CountMethod method = CountMethod::automatic;
};

void topk_command(const JobFlags& job_flags, const TopKFlags& flags);
void knn_command(const JobFlags& job_flags, const KnnFlags& flags);
void cooccur_command(const JobFlags& job_flags, const CooccurFlags& flags);

}  // namespace knode::app
