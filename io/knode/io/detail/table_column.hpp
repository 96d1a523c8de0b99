#pragma once

#include <knode/io/detail/number_text.hpp>
#include <knode/io/detail/text_file.hpp>
#include <knode/io/table.hpp>

namespace knode::io::detail {

/// A cell in quotes, cut short for a message of one line.
std::string shown(std::string_view cell);

/// Turns the cells of one column into its values. Errors are SettingErrors, for their line.
class ColumnReader {
 public:
  ColumnReader(std::string name, bool is_numeric);

  const std::string& name() const { return column_.name; }
  void add(std::string_view cell, Index line, NumberStyle style);
  /// Throws if the column as a whole leaves the meaning of a cell open.
  Table::Column finish(std::vector<LineWarning>& warnings);

 private:
  struct Doubt {
    Index line = 0;
    std::string cell;

    void note(Index at, std::string_view text);
  };

  bool add_integer(std::string_view cell, Index line);
  void add_real(std::string_view cell, Index line, NumberStyle style);
  std::string about(std::string_view cell) const;
  [[noreturn]] void fail(Index line, std::string_view cell, const std::string& message) const;

  Table::Column column_;
  Doubt rounded_, range_;  ///< the first such cells
  bool has_fraction_ = false, has_exponent_ = false;
};

}  // namespace knode::io::detail
