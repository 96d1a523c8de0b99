#include "console.hpp"
#include "tools.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/io/detail/ascii_map.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/text_file.hpp>
#include <knode/io/field_file.hpp>
#include <knode/parallel/ranks.hpp>

#include <cctype>
#include <cmath>
#include <iostream>

namespace knode::app {
namespace {

using detail::require;
using detail::text;
using Kind = ConvertFlags::Kind;

// A file that starts with mostly digits is more likely a faulty field map than a text.
bool starts_with_mostly_digits(const std::filesystem::path& file) {
  const std::string start = io::detail::read_start(file, 1 << 12);
  return std::ranges::count_if(start, [](unsigned char c) { return std::isdigit(c) != 0; }) >
         std::ranges::count_if(start,
                               [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; });
}

Kind kind_of(const ConvertFlags& flags) {
  if (flags.kind) return *flags.kind;
  if (flags.has_table_flags) return Kind::table;
  const std::filesystem::path& file = flags.files[0];
  const bool is_csv = io::detail::is_named_csv(file);
  if (flags.has_corpus_flags || (flags.files.size() > 1 && !is_csv)) return Kind::text;
  if (flags.has_map_flags || io::detail::starts_like_ascii_map(file)) return Kind::map;
  if (is_csv) return Kind::table;
  const bool named_so =
      std::ranges::count(std::array{".txt", ".TXT", ".text", ".md"}, file.extension()) > 0;
  return named_so && !starts_with_mostly_digits(file) ? Kind::text : Kind::map;
}

void check_flags(const ConvertFlags& flags, Kind kind) {
  require(kind == Kind::text || flags.files.size() == 1,
          "a table or a field map is one file; for several texts, add --from text");
  require(kind == Kind::map || !flags.has_map_flags,
          "--symmetry, --length-unit and --field-unit are only for a field map");
  require(kind == Kind::text || !flags.has_corpus_flags, "the options for text need --from text");
  require(kind == Kind::table || !flags.has_table_flags,
          "the options for a table need --from table");
}

// Prints a reader's warnings, and returns the line of the summary for an assumed encoding, if any.
std::string report(const std::vector<std::string>& warnings) {
  using io::detail::assumed_encoding;
  warn(warnings);
  const auto names_it = [](const std::string& w) { return w.find(assumed_encoding) != w.npos; };
  if (std::ranges::none_of(warnings, names_it)) return "";
  return text("\nThe encoding was assumed to be ", assumed_encoding, "; --encoding names another");
}

// Each of the converters returns a summary of what it has written.
std::string convert_table(io::OutputFile& output, const ConvertFlags& flags) {
  const io::Table table = io::read_table(flags.files[0], flags.table);
  std::string summary = text("A table of ", table.rows, table.rows == 1 ? " row" : " rows");
  if (table.rows > 0) summary += text(", from line ", table.first_row, " on");
  if (table.passed_over > 0)
    summary += text("; lines passed over as empty, comments or names: ", table.passed_over);
  for (const io::Table::Column& column : table.columns) {
    const std::array kinds{"integers", "numbers", "texts"};
    summary += text("\n  ", column.name, ": ", kinds[column.values.index()]);
    if (column.missing > 0) summary += text(", ", column.missing, " of them missing (NaN)");
  }
  summary += report(table.warnings);
  if (!flags.matrix) {
    io::write_table(output, table);
    return summary;
  }
  const HostArray matrix = table.matrix();
  output.write("/" + *flags.matrix, matrix);
  return text(summary, "\nWritten as ", *flags.matrix, ' ', matrix.shape(), ", without any texts");
}

std::string convert_corpus(io::OutputFile& output, const ConvertFlags& flags) {
  const io::TermMatrix matrix = io::read_corpus(flags.files, flags.corpus);
  io::write_term_matrix(output, matrix);
  Index bits = 0;
  for (Index term = 0; term < matrix.bits.rows(); ++term) bits += matrix.bits.count(term);
  return text(matrix.bits.rows(), " terms in ", matrix.bits.columns(), " documents, with ", bits,
              " bits set", report(matrix.warnings));
}

std::string convert_map(io::OutputFile& output, const ConvertFlags& flags) {
  FieldMap map;
  std::vector<std::string> warnings;
  try {
    map = io::read_field_map(flags.files[0], flags.map, warnings);
  } catch (const InputError& error) {
    if (flags.kind || !std::filesystem::is_regular_file(flags.files[0])) throw;
    throw InputError(
        text(error.what(), " (if it is no field map, add --from table or --from text)"));
  }
  warn(warnings);
  if (flags.symmetry) map.symmetry = parse_symmetry(*flags.symmetry);
  io::write_field_map(output, map);
  std::string summary = text("A field map of ", map.b.shape(), " numbers, with the symmetry ",
                             symmetry_name(map.symmetry));
  for (const auto& [name, axis] :
       {std::pair{"x", &map.x}, {"y", &map.y}, {"r", &map.r}, {"z", &map.z}}) {
    if (!axis->empty())
      summary += text("\n  ", name, " from ", axis->front(), " to ", axis->back(), " cm");
  }
  const auto magnitude = [](double b) { return std::abs(b); };
  return text(summary, "\n  components of up to ",
              magnitude(std::ranges::max(map.b.values(), {}, magnitude)), " T");
}

}  // namespace

void convert_command(const JobFlags& job_flags, const ConvertFlags& flags) {
  if (Ranks::own() > 0) return;
  std::vector<std::filesystem::path> inputs = flags.files;
  inputs.push_back(flags.corpus.vocabulary.value_or(""));
  io::OutputFile output(job_flags.output.value_or(""), inputs);
  const std::string foreign = io::detail::foreign_format(flags.files[0]);
  require(foreign.empty(), flags.files[0].string(), ": ", foreign);
  const Kind kind = kind_of(flags);
  check_flags(flags, kind);
  const std::array converters{convert_table, convert_map, convert_corpus};
  const std::string summary = converters[static_cast<int>(kind)](output, flags);
  output.set_attribute("command_line", job_flags.command_line);
  output.commit();
  if (!job_flags.quiet) std::cout << summary << '\n';
}

}  // namespace knode::app
