#include "tool_flags.hpp"

namespace knode::app {
namespace {

const CLI::App& add_table_flags(CLI::App& command, ConvertFlags& flags) {
  CLI::App& group = *command.add_option_group("For a table");
  io::TableOptions& options = flags.table;
  add_choice<std::optional<char>>(
      group, "--separator", options.separator,
      {{",", ','}, {";", ';'}, {"|", '|'}, {":", ':'}, {"*", '*'}, {"tab", '\t'}, {"space", ' '}},
      "(found out)");
  add_choice<std::optional<char>>(group, "--decimal", options.decimal, {{".", '.'}, {",", ','}},
                                  "The other may then set thousands apart (found out)");
  group.add_option("--header", options.header, "The line of the columns' names; 0 for none");
  group.add_option("--first-row", options.first_row, "The line where the data starts");
  group.add_option("--last-row", options.last_row, "The line where it ends");
  add_list(group, "--text-column", options.text_columns, "NAME", "Keeps a column as texts");
  group.add_option("--matrix", flags.matrix, "Writes the numbers as one dataset, [rows, columns]")
      ->type_name("DATASET");
  return group;
}

const CLI::App& add_map_flags(CLI::App& command, ConvertFlags& flags) {
  CLI::App& group = *command.add_option_group("For a field map");
  group.add_option("--symmetry", flags.symmetry, "In place of the file's")->type_name("NAME");
  group
      .add_option("--length-unit", flags.map.length_unit,
                  "Of a table of nodes: um, mm, cm, m or inch (the file's, or else cm)")
      ->type_name("UNIT");
  group
      .add_option("--field-unit", flags.map.field_unit,
                  "Of a table of nodes: T, mT, uT, kG or G (the file's, or else T)")
      ->type_name("UNIT");
  return group;
}

}  // namespace

void add_encoding_flag(CLI::App& command, std::optional<std::string>& encoding) {
  command
      .add_option("--encoding", encoding,
                  "Of the text, such as WINDOWS-1251 (UTF-8, UTF-16, or else WINDOWS-1252)")
      ->type_name("NAME");
}

Program::Tool add_convert(CLI::App& app, JobFlags& job, ConvertFlags& flags) {
  using Kind = ConvertFlags::Kind;
  CLI::App& command =
      *app.add_subcommand("convert", "Writes a table, a field map or the terms of a text as HDF5");
  command
      .add_option_function<std::vector<std::string>>(
          "FILE", [&](const auto& files) { flags.files.assign(files.begin(), files.end()); },
          "CSV, a map of PandaRoot, CbmRoot or Opera, or text files")
      ->required();
  add_choice<std::optional<Kind>>(
      command, "--from", flags.kind,
      {{"table", Kind::table}, {"map", Kind::map}, {"text", Kind::text}},
      "(table for .csv and .tsv; text for several files, or a .txt that is no map)");
  command.add_option("-o,--output", job.output, "The HDF5 file")->type_name("OUT.h5")->required();
  add_encoding_flag(command, flags.table.encoding);
  const CLI::App& map = add_map_flags(command, flags);
  const CLI::App& table = add_table_flags(command, flags);
  const CLI::App& corpus = add_corpus_flags(command, flags.corpus);
  command.add_flag("-q,--quiet", job.quiet, "Prints nothing");
  return {.command = &command,
          .run =
              [&] {
                flags.map.encoding = flags.corpus.encoding = flags.table.encoding;
                flags.has_map_flags = map.count_all() > 0;
                flags.has_table_flags = table.count_all() > 0;
                flags.has_corpus_flags = corpus.count_all() > 0;
                convert_command(job, flags);
              },
          .needs_device = false};
}

}  // namespace knode::app
