#pragma once

#include <knode/io/term_matrix.hpp>

#include <optional>

namespace knode::io {

/// Says how `read_corpus` splits text into documents and terms, and which terms it keeps.
struct CorpusOptions {
  /// If true, each file is one document. Otherwise each line that is not blank is a document.
  bool document_per_file = false;
  /// If true, terms are runs of a-z and 0-9, after ASCII lower-casing. Otherwise they are runs of
  /// Unicode's letters, marks and numbers, case-folded and composed.
  bool ascii = false;
  /// A file with one term on each line. Only its terms are kept, in the order of the file. Without
  /// a vocabulary, all terms are kept, sorted by their bytes.
  std::optional<std::filesystem::path> vocabulary;
  /// A term is kept if it occurs in at least `min_documents` documents, and in at most the fraction
  /// `max_fraction` of all documents.
  Index min_documents = 0;
  double max_fraction = 1;
  /// Of the terms that remain, at most this number are kept: those that occur in most documents.
  std::optional<Index> max_terms;
  /// The files' encoding, by a name that iconv knows, such as "WINDOWS-1251". Without a name, the
  /// encoding is detected as docs/files.md describes.
  std::optional<std::string> encoding;
};

/// Reads text files, and returns which terms occur in which documents. The files are read one after
/// another, and each is held in memory whole.
TermMatrix read_corpus(const std::vector<std::filesystem::path>& files,
                       const CorpusOptions& options = {});

/// Returns the terms in a text, spelled as `read_corpus` spells them.
std::vector<std::string> terms_of(std::string_view text, bool ascii = false);

}  // namespace knode::io
