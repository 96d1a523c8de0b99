#include "tool_flags.hpp"

namespace knode::app {
namespace {

const CLI::App& add_table_flags(CLI::App& command, ConvertFlags& flags) {
  CLI::App& group = *command.add_option_group("For a table");
  io::TableOptions& options = flags.table;
  add_choice<std::optional<char>>(
      group, "--separator", options.separator,
      {{",", ','}, {";", ';'}, {"|", '|'}, {":", ':'}, {"*", '*'}, {"tab", '\t'}, {"space", ' '}},
      "The separator of the columns. Default: detected");
  add_choice<std::optional<char>>(
      group, "--decimal", options.decimal, {{".", '.'}, {",", ','}},
      "The decimal mark. The other mark may then separate thousands. Default: detected");
  group.add_option("--header", options.header,
                   "The line with the columns' names, or 0 if there is none");
  group.add_option("--first-row", options.first_row, "The line where the data starts");
  group.add_option("--last-row", options.last_row, "The line where the data ends");
  add_list(group, "--text-column", options.text_columns, "NAME",
           "Keeps a column as text, even if most of its cells are numbers");
  group.add_option("--matrix", flags.matrix, "Writes the numbers as one dataset, [rows, columns]")
      ->type_name("DATASET");
  return group;
}

const CLI::App& add_map_flags(CLI::App& command, ConvertFlags& flags) {
  CLI::App& group = *command.add_option_group("For a field map");
  group.add_option("--symmetry", flags.symmetry, "The map's symmetry. Default: the file's")
      ->type_name("NAME");
  group
      .add_option("--length-unit", flags.map.length_unit,
                  "The length unit of a table of nodes: um, mm, cm, m or inch. Default: the "
                  "file's, or else cm")
      ->type_name("UNIT");
  group
      .add_option(
          "--field-unit", flags.map.field_unit,
          "The field unit of a table of nodes: T, mT, uT, kG or G. Default: the file's, or else T")
      ->type_name("UNIT");
  return group;
}

}  // namespace

void add_encoding_flag(CLI::App& command, std::optional<std::string>& encoding) {
  command
      .add_option(
          "--encoding", encoding,
          "The text's encoding, such as WINDOWS-1251. Default: UTF-8, UTF-16, or else WINDOWS-1252")
      ->type_name("NAME");
}

Program::Tool add_convert(CLI::App& app, JobFlags& job, ConvertFlags& flags) {
  using Kind = ConvertFlags::Kind;
  CLI::App& command =
      *app.add_subcommand("convert", "Writes a table, a field map or the terms of a text as HDF5");
  command
      .add_option_function<std::vector<std::string>>(
          "FILE", [&](const auto& files) { flags.files.assign(files.begin(), files.end()); },
          "A CSV file, a field map of PandaRoot, CbmRoot or Opera, or text files")
      ->required();
  add_choice<std::optional<Kind>>(
      command, "--from", flags.kind,
      {{"table", Kind::table}, {"map", Kind::map}, {"text", Kind::text}},
      "The kind of input. Default: table for .csv and .tsv, text for several files or a .txt that "
      "is not a map, and otherwise map");
  command.add_option("-o,--output", job.output, "The HDF5 file to write")
      ->type_name("OUT.h5")
      ->required();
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
