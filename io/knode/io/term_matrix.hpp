#pragma once

#include <knode/core/host_bit_matrix.hpp>
#include <knode/io/output_file.hpp>

namespace knode::io {

/// Which terms are in which documents.
struct TermMatrix {
  HostBitMatrix bits;              ///< [terms, documents]
  std::vector<std::string> terms;  ///< empty if they have no names
  /// For each blank line of a text that a document follows, the number of that document.
  std::vector<Index> blank_lines;
  std::vector<std::string> warnings;  ///< such as that the encoding of a text was assumed
};

/// Reads a dense dataset, or a group that holds a sparse matrix; docs/cooccurrence.md describes
/// them. A `transposed` one is [documents, terms].
TermMatrix read_term_matrix(const std::filesystem::path& file, const std::string& path = "/",
                            bool transposed = false);

/// As compressed rows, in the root group.
void write_term_matrix(OutputFile& file, const TermMatrix& matrix);

}  // namespace knode::io
