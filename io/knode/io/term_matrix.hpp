#pragma once

#include <knode/core/host_bit_matrix.hpp>
#include <knode/io/output_file.hpp>

namespace knode::io {

/// A bit matrix that says which terms occur in which documents.
struct TermMatrix {
  HostBitMatrix bits;              ///< [terms, documents]
  std::vector<std::string> terms;  ///< the terms' names, or empty if they have none
  /// For each blank line of a text, the index of the document that follows it. Blank lines after
  /// the last document are left out.
  std::vector<Index> blank_lines;
  std::vector<std::string> warnings;  ///< such as that the encoding of a text was assumed
};

/// Reads a dense dataset, or a group that holds a sparse matrix. docs/cooccurrence.md describes
/// both layouts. If `transposed` is true, the file's matrix is [documents, terms].
TermMatrix read_term_matrix(const std::filesystem::path& file, const std::string& path = "/",
                            bool transposed = false);

/// Writes the matrix into the root group, in the compressed sparse row (CSR) format.
void write_term_matrix(OutputFile& file, const TermMatrix& matrix);

}  // namespace knode::io
