#include "tool_flags.hpp"

namespace knode::app {
namespace {

const CLI::Range at_least_one(Index{1}, Shape::max_size, "1 or more");

}  // namespace

const CLI::App& add_corpus_flags(CLI::App& command, io::CorpusOptions& options) {
  CLI::App& group = *command.add_option_group("For text");
  add_choice<bool>(group, "--document", options.document_per_file,
                   {{"line", false}, {"file", true}}, "What one is (line)");
  group.add_flag("--ascii", options.ascii, "Terms are runs of a-z and 0-9, not of any letters");
  group
      .add_option_function<std::string>(
          "--vocabulary", [&](const std::string& file) { options.vocabulary = file; },
          "Only these terms, one a line")
      ->type_name("FILE");
  group.add_option("--min-documents", options.min_documents, "Drops the terms that are in fewer")
      ->check(at_least_one);
  group.add_option("--max-fraction", options.max_fraction,
                   "Drops those in a greater share of the documents");
  group.add_option("--max-terms", options.max_terms, "Then keeps so many, those in the most")
      ->check(at_least_one);
  return group;
}

Program::Tool add_topk(CLI::App& app, JobFlags& job, TopKFlags& flags) {
  CLI::App& command = *app.add_subcommand("topk", "Selects along the last axis of a dataset");
  command.add_option("VALUES", flags.source, "FILE.h5:/DATASET")->required();
  CLI::App& goal = *command.add_option_group("Goal")->require_option(1);
  goal.add_option("-k,--k", flags.k, "So many of the largest, best first");
  goal.add_option("--kth", flags.kth, "Only the last of so many");
  CLI::Option* levels = goal.add_option("--quantile", flags.levels, "From 0 to 1")
                            ->type_name("LEVEL,...")
                            ->delimiter(',')
                            ->allow_extra_args(false);
  command
      .add_flag_callback(
          "--smallest", [&] { flags.options.largest = false; }, "Not the largest")
      ->excludes(levels);
  add_result_flags(command, job);
  return {&command, [&] { topk_command(job, flags); }};
}

Program::Tool add_knn(CLI::App& app, JobFlags& job, KnnFlags& flags) {
  CLI::App& command = *app.add_subcommand("knn", "Finds the neighbours of points");
  command.add_option("POINTS", flags.points, "[n, d] in FILE.h5:/DATASET, or in FILE.h5:/points")
      ->required();
  command.add_option("--queries", flags.queries, "[m, d] (the points)")
      ->type_name("FILE.h5:/DATASET");
  CLI::Option* k = command.add_option("-k,--k", flags.k, "So many of the nearest");
  CLI::Option* kth =
      command.add_option("--kth", flags.kth, "Only the distance to the last of so many")
          ->excludes(k);
  command.add_option("--radius", flags.options.radius,
                     "Only points within it; by itself, all of them");
  command.add_flag("--count", flags.count, "Only their number")->excludes(k)->excludes(kth);
  add_choice<Metric>(command, "--metric", flags.options.metric,
                     {{"euclidean", Metric::euclidean}, {"manhattan", Metric::manhattan}},
                     "(euclidean)");
  command.add_option("--box", flags.tree.box, "Makes space periodic; inf for an open axis")
      ->type_name("L1,...,Ld")
      ->delimiter(',')
      ->allow_extra_args(false);
  add_choice<SearchMethod>(command, "--method", flags.tree.method,
                           {{"automatic", SearchMethod::automatic},
                            {"tree", SearchMethod::tree},
                            {"morton", SearchMethod::morton},
                            {"brute_force", SearchMethod::brute_force}},
                           "(automatic)");
  command.add_option("--chunk", flags.chunk, "Queries at a time on each rank")->check(at_least_one);
  add_result_flags(command, job);
  return {&command, [&] { knn_command(job, flags); }};
}

Program::Tool add_cooccur(CLI::App& app, JobFlags& job, CooccurFlags& flags) {
  CLI::App& command = *app.add_subcommand("cooccur", "Counts the documents that terms share");
  command
      .add_option("MATRIX", flags.sources, "Text files, or [terms, documents] in FILE.h5[:/PATH]")
      ->required();
  command.add_option("--with", flags.with, "Other terms in the same documents")
      ->type_name("MATRIX");
  command.add_flag("--transposed", flags.transposed, "The matrices are [documents, terms]");
  add_list(command, "--term", flags.terms, "TERM", "Only its row; may be repeated");
  command.add_option("--top", flags.top, "Only each term's strongest associations")
      ->check(at_least_one);
  add_choice<std::optional<Score>>(command, "--score", flags.score,
                                   {{"count", Score::count},
                                    {"jaccard", Score::jaccard},
                                    {"cosine", Score::cosine},
                                    {"pmi", Score::pmi}},
                                   "(jaccard with --top, otherwise count)");
  command
      .add_option("--min-count", flags.min_count,
                  "Leaves out pairs with fewer documents in common (1 with --top)")
      ->check(CLI::Range(Index{0}, Shape::max_size, "0 or more"));
  add_choice<CountMethod>(command, "--method", flags.method,
                          {{"automatic", CountMethod::automatic},
                           {"dense", CountMethod::dense},
                           {"sparse", CountMethod::sparse}},
                          "How pairs are counted; it changes no result (automatic)");
  const std::map<std::string, double> units{{"B", 1},       {"kB", 1e3},     {"MB", 1e6},
                                            {"GB", 1e9},    {"KiB", 0x1p10}, {"MiB", 0x1p20},
                                            {"GiB", 0x1p30}};
  command
      .add_option_function<double>(
          "--memory", [&](double bytes) { flags.memory = static_cast<Index>(bytes); },
          "For the tiles on each device, such as 1.5GB")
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
