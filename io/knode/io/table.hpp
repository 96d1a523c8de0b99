#pragma once

#include <knode/io/output_file.hpp>

#include <optional>
#include <variant>

namespace knode::io {

/// Describes the layout of a table in a text file. `read_table` detects whatever is not given here,
/// and throws if the file is ambiguous.
struct TableOptions {
  std::optional<char> separator;          ///< ' ' for any run of blanks
  std::optional<char> decimal;            ///< '.' or ','; the other may then separate thousands
  std::optional<Index> header;            ///< the line of the columns' names, from 1; 0 for none
  std::optional<Index> first_row;         ///< the line where the data starts
  std::optional<Index> last_row;          ///< the line where the data ends
  std::vector<std::string> text_columns;  ///< kept as texts even if most cells are numbers
  /// The file's encoding, by a name that iconv knows, such as "WINDOWS-1251". Without a name, the
  /// encoding is detected as docs/files.md describes.
  std::optional<std::string> encoding;
};

/// A table whose columns each hold integers, doubles or strings.
struct Table {
  struct Column {
    std::string name;
    std::variant<std::vector<Index>, std::vector<double>, std::vector<std::string>> values;
    Index missing = 0;  ///< the number of missing values, which are stored as NaN
  };

  std::vector<Column> columns;
  Index rows = 0;
  Index first_row = 0;                ///< the line of the first row, counted from 1
  Index passed_over = 0;              ///< empty lines, comments and headers among the rows
  std::vector<std::string> warnings;  ///< such as that an encoding was assumed

  /// Returns the numeric columns as a matrix [rows, columns]. Throws an InputError for an integer
  /// that a double cannot hold exactly.
  HostArray matrix() const;
};

/// Reads a CSV file, or a table whose columns are separated by blanks. docs/files.md gives the
/// rules.
Table read_table(const std::filesystem::path& file, const TableOptions& options = {});

/// Writes each column as a dataset of the root group.
void write_table(OutputFile& file, const Table& table);

}  // namespace knode::io
