#include <knode/core/detail/memory.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/io/corpus.hpp>
#include <knode/io/detail/text_file.hpp>

#include <utf8proc.h>

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <unordered_map>

namespace knode::io {
namespace {

namespace fs = std::filesystem;
using knode::detail::require;
using knode::detail::text;

const utf8proc_uint8_t* bytes_of(std::string_view text) {
  return reinterpret_cast<const utf8proc_uint8_t*>(text.data());
}

// Calls use(code point, its bytes) for each character.
template <class Use>
void for_each_character(std::string_view text, Use use) {
  for (std::size_t at = 0; at < text.size();) {
    utf8proc_int32_t code = bytes_of(text)[at];
    const auto length =
        code < 0x80 ? 1 : utf8proc_iterate(bytes_of(text) + at, std::ssize(text) - at, &code);
    require(length > 0 && code != 0, "byte ", at + 1, " of the text is not UTF-8");
    use(code, text.substr(at, length));
    at += length;
  }
}

// It also drops what is invisible, such as soft hyphens. A space of no width still parts words.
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

// Calls use(term) for each.
template <class Use>
Contents for_each_term(std::string_view line, bool ascii, Use use) {
  bool is_plain = true;
  for_each_character(line,
                     [&](utf8proc_int32_t code, std::string_view) { is_plain &= code < 0x80; });
  std::string normal, term;
  if (!is_plain && !ascii) line = normal = folded(line);
  Contents contents;
  const auto end_term = [&] {
    if (term.empty()) return;
    use(term);
    ++contents.terms;
    term.clear();
  };
  for_each_character(line, [&](utf8proc_int32_t code, std::string_view bytes) {
    const std::string_view category = utf8proc_category_string(code);
    const bool belongs =
        category[0] == 'L' || category[0] == 'N' || (category[0] == 'M' && !term.empty());
    if (belongs && code < 0x80) {
      term += static_cast<char>(utf8proc_tolower(code));
    } else if (belongs && !ascii) {
      term += bytes;
    } else {
      end_term();
      contents.symbols |= code > ' ' && code != 0xFEFF && category[0] != 'Z';
    }
  });
  end_term();
  return contents;
}

// The documents of each term.
class Postings {
 public:
  explicit Postings(const CorpusOptions& options) : options_(options) {
    if (!options.vocabulary) return;
    for_each_line(*options.vocabulary, [&](std::string_view line) {
      const Index before = found();
      const auto [terms, symbols] =
          for_each_term(line, options.ascii, [&](const std::string& term) { list_of(term); });
      require(terms <= 1 && !symbols, "'", line, "' is not one term");
      require(found() == before + terms, "'", line, "' is there twice");
    });
  }

  void read(const fs::path& file) {
    for_each_line(file, [&](std::string_view line) {
      const Contents contents = for_each_term(line, options_.ascii, [&](const std::string& term) {
        if (options_.vocabulary && !numbers_.contains(term)) return;
        std::vector<Index>& documents = list_of(term);
        if (documents.empty() || documents.back() != documents_) documents.push_back(documents_);
      });
      if (options_.document_per_file) return;
      if (contents.terms == 0 && !contents.symbols) return gaps_.push_back(documents_);
      ++documents_;
    });
    if (options_.document_per_file) ++documents_;
  }

  TermMatrix matrix() {
    const std::vector<Index> numbers = chosen();
    std::erase(gaps_, documents_);
    TermMatrix matrix{
        HostBitMatrix::sparse(std::ssize(numbers), documents_,
                              [&](Index row) { return std::move(lists_[numbers[row]]); }),
        {},
        gaps_,
        warnings_};
    for (const Index number : numbers) matrix.terms.push_back(terms_[number]);
    return matrix;
  }

  Index found() const { return std::ssize(terms_); }

 private:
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

  std::vector<Index>& list_of(const std::string& term) {
    const auto [entry, is_new] = numbers_.try_emplace(term, found());
    if (is_new) terms_.push_back(term), lists_.emplace_back();
    return lists_[entry->second];
  }

  std::vector<Index> chosen() const {
    std::vector<Index> numbers(found());
    std::iota(numbers.begin(), numbers.end(), 0);
    const auto count = [&](Index number) { return std::ssize(lists_[number]); };
    const auto in_order = [&](Index a, Index b) {
      return options_.vocabulary ? a < b : terms_[a] < terms_[b];
    };
    std::erase_if(numbers, [&](Index number) {
      return count(number) < options_.min_documents ||
             static_cast<double>(count(number)) / static_cast<double>(documents_) >
                 options_.max_fraction;
    });
    if (const Index most = options_.max_terms.value_or(found()); most < std::ssize(numbers)) {
      std::ranges::nth_element(numbers, numbers.begin() + most, [&](Index a, Index b) {
        return count(a) != count(b) ? count(a) > count(b) : in_order(a, b);
      });
      numbers.resize(most);
    }
    std::ranges::sort(numbers, in_order);
    return numbers;
  }

  const CorpusOptions& options_;
  std::unordered_map<std::string, Index> numbers_;
  std::vector<std::string> terms_;
  std::vector<std::vector<Index>> lists_;
  std::vector<Index> gaps_;
  std::vector<std::string> warnings_;
  Index documents_ = 0;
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
