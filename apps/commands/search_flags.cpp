#include "tool_flags.hpp"

namespace knode::app {
namespace {

const CLI::Range at_least_one(Index{1}, Shape::max_size, "1 or more");

}  // namespace

const CLI::App& add_corpus_flags(CLI::App& command, io::CorpusOptions& options) {
  CLI::App& group = *command.add_option_group("For text");
  add_choice<bool>(group, "--document", options.document_per_file,
                   {{"line", false}, {"file", true}},
                   "Whether each line or each file is a document. Default: line");
  group.add_flag("--ascii", options.ascii, "Terms are runs of a-z and 0-9, not of any letters");
  group
      .add_option_function<std::string>(
          "--vocabulary", [&](const std::string& file) { options.vocabulary = file; },
          "Keeps only the terms of this file, which has one on each line")
      ->type_name("FILE");
  group
      .add_option("--min-documents", options.min_documents,
                  "Drops the terms that are in fewer documents than this")
      ->check(at_least_one);
  group.add_option("--max-fraction", options.max_fraction,
                   "Drops the terms that are in a greater share of the documents than this");
  group
      .add_option("--max-terms", options.max_terms,
                  "Then keeps this many terms, namely those in the most documents")
      ->check(at_least_one);
  return group;
}

Program::Tool add_topk(CLI::App& app, JobFlags& job, TopKFlags& flags) {
  CLI::App& command = *app.add_subcommand("topk", "Selects along the last axis of a dataset");
  command.add_option("VALUES", flags.source, "FILE.h5:/DATASET")->required();
  CLI::App& goal = *command.add_option_group("Goal")->require_option(1);
  goal.add_option("-k,--k", flags.k, "Finds this many of the largest values, best first");
  goal.add_option("--kth", flags.kth, "Finds only the k-th largest value, counted from 1");
  CLI::Option* levels =
      goal.add_option("--quantile", flags.levels, "Finds the quantiles at these levels from 0 to 1")
          ->type_name("LEVEL,...")
          ->delimiter(',')
          ->allow_extra_args(false);
  command
      .add_flag_callback(
          "--smallest", [&] { flags.options.largest = false; },
          "Selects the smallest values instead of the largest")
      ->excludes(levels);
  add_result_flags(command, job);
  return {&command, [&] { topk_command(job, flags); }};
}

Program::Tool add_knn(CLI::App& app, JobFlags& job, KnnFlags& flags) {
  CLI::App& command = *app.add_subcommand("knn", "Finds the neighbours of points");
  command.add_option("POINTS", flags.points, "[n, d] in FILE.h5:/DATASET, or in FILE.h5:/points")
      ->required();
  command
      .add_option("--queries", flags.queries,
                  "The [m, d] positions to search from. Default: the points themselves")
      ->type_name("FILE.h5:/DATASET");
  CLI::Option* k = command.add_option("-k,--k", flags.k, "Finds this many of the nearest points");
  CLI::Option* kth =
      command.add_option("--kth", flags.kth, "Finds only the distance to the k-th nearest point")
          ->excludes(k);
  command.add_option("--radius", flags.options.radius,
                     "Only the points within this distance count. By itself, it lists them all");
  command
      .add_flag("--count", flags.count,
                "Counts the points within the radius instead of listing them")
      ->excludes(k)
      ->excludes(kth);
  add_choice<Metric>(command, "--metric", flags.options.metric,
                     {{"euclidean", Metric::euclidean}, {"manhattan", Metric::manhattan}},
                     "How distances are measured. Default: euclidean");
  command
      .add_option("--box", flags.tree.box,
                  "Makes space periodic with these lengths. Give inf for an open axis")
      ->type_name("L1,...,Ld")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_choice<SearchMethod>(command, "--method", flags.tree.method,
                           {{"automatic", SearchMethod::automatic},
                            {"tree", SearchMethod::tree},
                            {"morton", SearchMethod::morton},
                            {"brute_force", SearchMethod::brute_force}},
                           "How to search. It changes no result. Default: automatic");
  command
      .add_option("--chunk", flags.chunk, "The number of queries that each rank takes at a time")
      ->check(at_least_one);
  add_result_flags(command, job);
  return {&command, [&] { knn_command(job, flags); }};
}

Program::Tool add_cooccur(CLI::App& app, JobFlags& job, CooccurFlags& flags) {
  CLI::App& command = *app.add_subcommand("cooccur", "Counts the documents that terms share");
  command
      .add_option("MATRIX", flags.sources, "Text files, or [terms, documents] in FILE.h5[:/PATH]")
      ->required();
  command
      .add_option("--with", flags.with,
                  "Pairs the terms with those of a second matrix of the same documents")
      ->type_name("MATRIX");
  command.add_flag("--transposed", flags.transposed, "The matrices are [documents, terms]");
  add_list(command, "--term", flags.terms, "TERM",
           "Computes only the row of this term. It may be repeated");
  command
      .add_option("--top", flags.top, "Keeps only this many of each term's strongest associations")
      ->check(at_least_one);
  add_choice<std::optional<Score>>(
      command, "--score", flags.score,
      {{"count", Score::count},
       {"jaccard", Score::jaccard},
       {"cosine", Score::cosine},
       {"pmi", Score::pmi}},
      "How a pair is scored. Default: jaccard with --top, otherwise count");
  command
      .add_option(
          "--min-count", flags.min_count,
          "Leaves out pairs with fewer documents in common. Default: 1 with --top, otherwise 0")
      ->check(CLI::Range(Index{0}, Shape::max_size, "0 or more"));
  add_choice<CountMethod>(command, "--method", flags.method,
                          {{"automatic", CountMethod::automatic},
                           {"dense", CountMethod::dense},
                           {"sparse", CountMethod::sparse}},
                          "How pairs are counted. It changes no result. Default: automatic");
  const std::map<std::string, double> units{{"B", 1},       {"kB", 1e3},     {"MB", 1e6},
                                            {"GB", 1e9},    {"KiB", 0x1p10}, {"MiB", 0x1p20},
                                            {"GiB", 0x1p30}};
  command
      .add_option_function<double>(
          "--memory", [&](double bytes) { flags.memory = static_cast<Index>(bytes); },
          "The memory that the tiles may take on each device, such as 1.5GB")
      ->transform(CLI::AsNumberWithUnit(units))
      ->check(CLI::Range(1.0, 1e18, "1 KiB or more"));
  const CLI::App& corpus = add_corpus_flags(command, flags.corpus);
  add_encoding_flag(command, flags.corpus.encoding);
  add_split_flags(command, job, "tiles");
  add_result_flags(command, job);
  return {&command, [&] {
            flags.has_corpus_flags = corpus.count_all() > 0;
            cooccur_command(job, flags);
          }};
}

}  // namespace knode::app
