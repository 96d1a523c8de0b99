#pragma once

#include <knode/io/output_file.hpp>

#include <optional>
#include <variant>

namespace knode::io {

/// What is not given is found out from the file, unless that leaves it open.
struct TableOptions {
  std::optional<char> separator;          ///< ' ' for any run of blanks
  std::optional<char> decimal;            ///< '.' or ','; the other may then set thousands apart
  std::optional<Index> header;            ///< the line of the columns' names, from 1; 0 for none
  std::optional<Index> first_row;         ///< the line where the data starts
  std::optional<Index> last_row;          ///< the line where it ends
  std::vector<std::string> text_columns;  ///< kept as texts even if most cells are numbers
  /// A name that iconv knows, such as "WINDOWS-1251". docs/files.md says what holds without one.
  std::optional<std::string> encoding;
};

struct Table {
  struct Column {
    std::string name;
    std::variant<std::vector<Index>, std::vector<double>, std::vector<std::string>> values;
    Index missing = 0;  ///< cells of numbers that were empty or said so, and are NaN
  };

  std::vector<Column> columns;
  Index rows = 0;
  Index first_row = 0;                ///< its line
  Index passed_over = 0;              ///< lines among the rows: empty, comments, or the names again
  std::vector<std::string> warnings;  ///< such as that an encoding was assumed

  /// The columns of numbers, as [rows, columns]. Throws for an integer that a double cannot hold.
  HostArray matrix() const;
};

/// Reads CSV, or columns between blanks. docs/files.md gives the rules.
Table read_table(const std::filesystem::path& file, const TableOptions& options = {});

/// A dataset for each column.
void write_table(OutputFile& file, const Table& table);

}  // namespace knode::io
