#include <knode/core/detail/memory.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/io/corpus.hpp>
#include <knode/io/detail/text_file.hpp>

#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <deque>
#include <unordered_map>
#include <utility>

namespace knode::io {
namespace {

namespace fs = std::filesystem;
using knode::detail::require;
using knode::detail::text;

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

bool is_plain_ascii(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return c > 0 && c < 0x80; });
}

// Calls use(code point, its bytes) for each character.
template <class Use>
void for_each_character(std::string_view text, Use use) {
  for (std::size_t at = 0; at < text.size();) {
    utf8proc_int32_t code = bytes_of(text)[at];
    const auto length =
        code < 0x80 ? 1 : utf8proc_iterate(bytes_of(text) + at, std::ssize(text) - at, &code);
    if (length <= 0 || code == 0)
      throw InputError(knode::detail::text("byte ", at + 1, " of the text is not UTF-8"));
    use(code, std::string_view(text.data() + at, length));
    at += length;
  }
}

// The lower case of each ASCII letter or digit, and 0 for every other ASCII character.
constexpr std::array<char, 0x80> ascii_in_terms = [] {
  std::array<char, 0x80> table{};
  for (char c = '0'; c <= '9'; ++c) table[c] = c;
  for (char c = 'a'; c <= 'z'; ++c) table[c] = table[c - 'a' + 'A'] = c;
  return table;
}();

// Case-folds and composes a text, and drops invisible characters such as soft hyphens. A space of
// no width still separates words.
std::string folded(std::string_view text) {
  const auto keep_space = [](utf8proc_int32_t code, void*) { return code == 0x200B ? ' ' : code; };
  const auto steps = static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE |
                                                    UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
  utf8proc_uint8_t* result = nullptr;
  const auto size =
      utf8proc_map_custom(bytes_of(text), std::ssize(text), &result, steps, keep_space, nullptr);
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(result, std::free);
  if (size < 0) throw InputError(utf8proc_errmsg(size));
  return {result, result + size};
}

struct Contents {
  Index terms = 0;
  bool symbols = false;  ///< anything but terms and spaces
};

// Calls use(term) for each term of a line.
template <class Use>
Contents for_each_term(std::string_view line, bool ascii, Use use) {
  std::string normal, term;
  if (!ascii && !is_plain_ascii(line)) {
    for_each_character(line, [](auto...) {});  // Its error names the byte, unlike that of folding.
    line = normal = folded(line);
  }
  Contents contents;
  const auto end_term = [&] {
    if (term.empty()) return;
    use(term);
    ++contents.terms;
    term.clear();
  };
  for_each_character(line, [&](utf8proc_int32_t code, std::string_view bytes) {
    if (code < 0x80) {
      if (ascii_in_terms[code] != 0) return term.push_back(ascii_in_terms[code]);
      contents.symbols |= code > ' ';
      return end_term();
    }
    const char category = utf8proc_category_string(code)[0];
    if (!ascii && (category == 'L' || category == 'N' || (category == 'M' && !term.empty()))) {
      term += bytes;
    } else {
      end_term();
      contents.symbols |= code != 0xFEFF && category != 'Z';
    }
  });
  end_term();
  return contents;
}

// Collects the terms of each document, and turns them into the documents of each term.
class Postings {
 public:
  explicit Postings(const CorpusOptions& options) : options_(options) {
    terms_.max_load_factor(0.5);
    if (!options.vocabulary) return;
    for_each_line(*options.vocabulary, [&](std::string_view line) {
      const Index before = found();
      const auto [terms, symbols] =
          for_each_term(line, options.ascii,
                        [&](const std::string& term) { terms_.try_emplace(term, Term{found()}); });
      require(terms <= 1 && !symbols, "'", line, "' is not one term");
      require(found() == before + terms, "'", line, "' is there twice");
    });
  }

  void read(const fs::path& file) {
    for_each_line(file, [&](std::string_view line) {
      const Contents contents =
          for_each_term(line, options_.ascii, [&](const std::string& term) { add(term); });
      if (options_.document_per_file) return;
      if (contents.terms == 0 && !contents.symbols) return gaps_.push_back(documents());
      ends_.push_back(std::ssize(occurrences_));
    });
    if (options_.document_per_file) ends_.push_back(std::ssize(occurrences_));
  }

  TermMatrix matrix() {
    // Each kept term gets the place of its next document among the indices.
    std::vector<Index> offsets{0}, places(found(), -1);
    std::vector<std::string> names;
    for (const Entry* entry : chosen()) {
      places[entry->second.number] = offsets.back();
      offsets.push_back(offsets.back() + entry->second.documents);
      names.push_back(entry->first);
    }
    std::vector<Index> indices(offsets.back());
    for (Index document = 0, i = 0; document < documents(); ++document) {
      for (; i < ends_[document]; ++i) {
        if (Index& place = places[occurrences_[i]]; place >= 0) indices[place++] = document;
      }
    }
    std::erase(gaps_, documents());
    return {HostBitMatrix::sparse(documents(), std::move(offsets), std::move(indices)),
            std::move(names), gaps_, warnings_};
  }

  Index found() const { return std::ssize(terms_); }

 private:
  struct Term {
    Index number;  ///< in the order in which the terms were first seen
    Index documents = 0, last_document = -1;
  };
  using Entry = std::pair<const std::string, Term>;

  Index documents() const { return std::ssize(ends_); }

  template <class Use>
  void for_each_line(const fs::path& file, Use use) {
    // The bytes, their decoded copy and the lists of documents must fit together.
    const auto limit = static_cast<std::size_t>(knode::detail::host_memory_bytes() / 3);
    const std::string content =
        detail::read_text(file, {"a text on this machine", limit, "cut it into several files"},
                          options_.encoding, warnings_);
    Index number = 0;
    try {
      for (std::string_view rest = content; !rest.empty();) {
        std::string_view line = rest.substr(0, rest.find('\n'));
        rest.remove_prefix(std::min(line.size() + 1, rest.size()));
        while (line.ends_with('\r')) line.remove_suffix(1);
        ++number;
        use(line);
      }
    } catch (const InputError& error) {
      throw InputError(text(file.string(), ":", number, ": ", error.what()));
    }
  }

  void add(const std::string& name) {
    const auto entry =
        options_.vocabulary ? terms_.find(name) : terms_.try_emplace(name, Term{found()}).first;
    if (entry == terms_.end()) return;
    Term& term = entry->second;
    if (std::exchange(term.last_document, documents()) == documents()) return;
    ++term.documents;
    occurrences_.push_back(term.number);
  }

  // Returns the terms that pass the cuts, in the order of the matrix's rows.
  std::vector<const Entry*> chosen() const {
    std::vector<const Entry*> entries;
    for (const Entry& entry : terms_) {
      const Index count = entry.second.documents;
      const bool is_dropped =
          count < options_.min_documents ||
          static_cast<double>(count) / static_cast<double>(documents()) > options_.max_fraction;
      if (!is_dropped) entries.push_back(&entry);
    }
    const auto in_order = [&](const Entry* a, const Entry* b) {
      return options_.vocabulary ? a->second.number < b->second.number : a->first < b->first;
    };
    if (const Index most = options_.max_terms.value_or(found()); most < std::ssize(entries)) {
      std::ranges::nth_element(entries, entries.begin() + most,
                               [&](const Entry* a, const Entry* b) {
                                 const Index lead = a->second.documents - b->second.documents;
                                 return lead != 0 ? lead > 0 : in_order(a, b);
                               });
      entries.resize(most);
    }
    std::ranges::sort(entries, in_order);
    return entries;
  }

  const CorpusOptions& options_;
  std::unordered_map<std::string, Term> terms_;
  std::deque<Index> occurrences_;  ///< the numbers of the terms of each document in turn
  std::vector<Index> ends_;        ///< where each document's occurrences end
  std::vector<Index> gaps_;
  std::vector<std::string> warnings_;
};

}  // namespace

std::vector<std::string> terms_of(std::string_view text, bool ascii) {
  std::vector<std::string> terms;
  for_each_term(text, ascii, [&](const std::string& term) { terms.push_back(term); });
  return terms;
}

TermMatrix read_corpus(const std::vector<fs::path>& files, const CorpusOptions& options) {
  require(!files.empty(), "a corpus needs at least one file");
  require(options.max_fraction > 0 && options.max_fraction <= 1,
          "the greatest fraction of the documents must be above 0 and at most 1, not ",
          options.max_fraction);
  require(options.max_terms.value_or(1) > 0, "at least one term must be kept");
  Postings postings(options);
  for (const fs::path& file : files) postings.read(file);
  require(postings.found() > 0, options.vocabulary.value_or(files[0]).string(),
          ": it holds no terms");
  TermMatrix matrix = postings.matrix();
  require(!matrix.terms.empty(), files[0].string(), ": none of its ", postings.found(),
          " terms passes the cuts");
  return matrix;
}

}  // namespace knode::io
