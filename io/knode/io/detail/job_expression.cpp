#include <knode/core/detail/text.hpp>
#include <knode/expression/detail/parser.hpp>
#include <knode/io/detail/job_expression.hpp>
#include <knode/io/detail/yaml.hpp>

#include <algorithm>
#include <functional>
#include <iterator>
#include <sstream>

namespace knode::io::detail {

using knode::detail::require;
using knode::detail::expression::is_name_character;

namespace {

// Returns true if the name occurs in the text, and not only as a part of a longer name.
bool mentions(const std::string& text, const std::string& name) {
  const std::size_t at = text.find(name);
  return at != std::string::npos && (at == 0 || !is_name_character(text[at - 1])) &&
         !is_name_character(text[at + name.size()]);
}

}  // namespace

bool is_plain(std::string_view word) { return std::ranges::all_of(word, is_name_character); }

std::string abridged(const std::string& expression) {
  constexpr std::size_t longest = 60;
  std::istringstream stream(expression);
  const std::string line =
      knode::detail::join({std::istream_iterator<std::string>(stream), {}}, " ");
  std::size_t end = longest;
  while (end < line.size() && (line[end] & 0xC0) == 0x80) ++end;
  return end < line.size() ? line.substr(0, end) + "..." : line;
}

void refuse_expression(const std::string& word, std::string_view complaint,
                       std::vector<std::string> names) {
  const std::string message = knode::detail::text("in '", abridged(word), "': ", complaint);
  if (const std::string hint = comma_hint(word); !hint.empty()) throw InputError(message + hint);
  // The word may be no expression at all, but 'n-peak' for 'n_peak' or 'far-hal' for
  // 'far-hall'.
  std::string joined = word;
  std::ranges::replace_if(joined, std::not_fn(is_name_character), '_');
  std::erase_if(names, [&](const std::string& name) { return is_plain(name) && name != joined; });
  for (const std::string& name : names) {
    require(!mentions(word, name), message, "; an expression cannot use the name '", name,
            "', which has characters other than letters, digits, '_' and '.'");
  }
  const std::string near = knode::detail::near_miss(word, names);
  require(near.empty(), "nothing is named '", abridged(word), "'", near);
  require(word.find('[') == std::string::npos, message,
          "; the nodes 'slice' and 'take' give elements of an array");
  require(word.find(':') == std::string::npos, message,
          "; to use a column or a dataset of a file, give it a name in 'inputs'");
  throw InputError(message);
}

}  // namespace knode::io::detail
