#pragma once

// A job may have an expression wherever it has a name. These functions tell the two apart.

#include <string>
#include <string_view>
#include <vector>

namespace knode::io::detail {

/// Whether a name in an expression can have this character.
bool is_name_character(unsigned char c);

/// Whether an expression can use this word as a name.
bool is_plain(std::string_view word);

/// An expression as messages show it: on one line, and without its end if it is long.
std::string abridged(const std::string& expression);

/// The error for a word that is no formula of these names, with the likeliest cause. `complaint` is
/// what reading it as a formula gave.
[[noreturn]] void refuse_expression(const std::string& word, std::string_view complaint,
                                    std::vector<std::string> names);

}  // namespace knode::io::detail
