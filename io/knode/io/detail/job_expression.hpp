#pragma once

// A job may have an expression wherever it has a name. These functions help to tell the two
// apart, and word the errors.

#include <string>
#include <string_view>
#include <vector>

namespace knode::io::detail {

/// Returns true if the word has only characters that an expression allows in a name.
bool is_plain(std::string_view word);

/// Returns an expression as messages show it: on one line, and cut short if it is long.
std::string abridged(const std::string& expression);

/// Throws an InputError for a word that is no formula of these names, and gives the likeliest
/// cause. `complaint` is the error that reading the word as a formula gave.
[[noreturn]] void refuse_expression(const std::string& word, std::string_view complaint,
                                    std::vector<std::string> names);

}  // namespace knode::io::detail
