#include "tools.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/io/detail/ascii_map.hpp>
#include <knode/io/field_file.hpp>
#include <knode/parallel/ranks.hpp>

#include <cctype>
#include <fstream>
#include <iostream>

namespace knode::app {
namespace {

using detail::text;

// Such a file is more likely a faulty map than a text.
bool starts_with_mostly_digits(const std::filesystem::path& file) {
  std::string start(1 << 12, '\0');
  std::ifstream(file, std::ios::binary).read(start.data(), std::ssize(start));
  return std::ranges::count_if(start, [](unsigned char c) { return std::isdigit(c) != 0; }) >
         std::ranges::count_if(start,
                               [](unsigned char c) { return std::isalpha(c) != 0 || c >= 0x80; });
}

bool is_corpus(const ConvertFlags& flags) {
  if (flags.is_text) return *flags.is_text;
  if (flags.has_corpus_flags || flags.files.size() > 1) return true;
  const std::filesystem::path& file = flags.files[0];
  const bool named_so =
      std::ranges::count(std::array{".txt", ".TXT", ".text", ".md"}, file.extension()) > 0;
  return named_so && !flags.symmetry && !io::detail::starts_like_ascii_map(file) &&
         !starts_with_mostly_digits(file);
}

// These return what they have written, in words.
std::string convert_corpus(io::OutputFile& output, const ConvertFlags& flags) {
  detail::require(!flags.symmetry, "--symmetry is for a field map, not for text");
  const io::TermMatrix matrix = io::read_corpus(flags.files, flags.corpus);
  io::write_term_matrix(output, matrix);
  Index bits = 0;
  for (Index term = 0; term < matrix.bits.rows(); ++term) bits += matrix.bits.count(term);
  return text(matrix.bits.rows(), " terms in ", matrix.bits.columns(), " documents, with ", bits,
              " bits set");
}

std::string convert_map(io::OutputFile& output, const ConvertFlags& flags) {
  detail::require(flags.files.size() == 1 && !flags.has_corpus_flags,
                  "a field map is one file, and takes no options for text");
  FieldMap map;
  try {
    map = io::read_field_map(flags.files[0]);
  } catch (const InputError& error) {
    if (flags.is_text || !std::filesystem::is_regular_file(flags.files[0])) throw;
    throw InputError(text(error.what(), " (if it is no field map, add --from text)"));
  }
  if (flags.symmetry) map.symmetry = parse_symmetry(*flags.symmetry);
  io::write_field_map(output, map);
  return text("A field map of ", map.b.shape(), " numbers, with the symmetry ",
              symmetry_name(map.symmetry));
}

}  // namespace

void convert_command(const JobFlags& job_flags, const ConvertFlags& flags) {
  if (Ranks::own() > 0) return;
  std::vector<std::filesystem::path> inputs = flags.files;
  inputs.push_back(flags.corpus.vocabulary.value_or(""));
  io::OutputFile output(job_flags.output.value_or(""), inputs);
  const std::string summary =
      is_corpus(flags) ? convert_corpus(output, flags) : convert_map(output, flags);
  output.set_attribute("command_line", job_flags.command_line);
  output.commit();
  if (!job_flags.quiet) std::cout << summary << '\n';
}

}  // namespace knode::app
