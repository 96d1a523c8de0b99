#pragma once

#include <knode/io/term_matrix.hpp>

#include <optional>

namespace knode::io {

struct CorpusOptions {
  /// Otherwise each line that is not blank is a document.
  bool document_per_file = false;
  /// Terms are runs of a-z and 0-9, after ASCII lower-casing. Otherwise they are runs of Unicode's
  /// letters, marks and numbers, case-folded and composed.
  bool ascii = false;
  /// A file with a term on each line: only these, in its order. Otherwise all, in that of their
  /// bytes.
  std::optional<std::filesystem::path> vocabulary;
  /// Keeps the terms that are in at least so many documents, and in at most this share of them.
  Index min_documents = 0;
  double max_fraction = 1;
  /// Then keeps only those in the most documents.
  std::optional<Index> max_terms;
  /// A name that iconv knows, such as "WINDOWS-1251". docs/files.md says what holds without one.
  std::optional<std::string> encoding;
};

/// Each file is read whole, one after another.
TermMatrix read_corpus(const std::vector<std::filesystem::path>& files,
                       const CorpusOptions& options = {});

/// The terms in a text, as `read_corpus` spells them.
std::vector<std::string> terms_of(std::string_view text, bool ascii = false);

}  // namespace knode::io
