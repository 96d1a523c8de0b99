#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/table_breaks.hpp>
#include <knode/io/detail/table_column.hpp>
#include <knode/io/detail/text_file.hpp>

#include <algorithm>
#include <set>

namespace knode::io {
namespace {

using detail::NumberStyle;
using detail::quoted_cell;
using detail::Records;
using detail::TableLayout;
using knode::detail::require;
using knode::detail::text;
using Integers = std::vector<Index>;
using Reals = std::vector<double>;
using Texts = std::vector<std::string>;

[[noreturn]] void fail(const Records& record, const std::string& message) {
  throw SettingError(static_cast<int>(record.line()), message);
}

std::string_view first_lines(std::string_view content, Index count) {
  std::size_t end = 0;
  for (; count > 0 && end < content.size(); --count)
    end = std::min(content.find('\n', end), content.size() - 1) + 1;
  return content.substr(0, end);
}

class Reader {
 public:
  Reader(std::string_view content, const TableOptions& options)
      : content_(content),
        layout_(detail::find_layout(content, options)),
        breaks_(layout_, options.last_row.has_value()) {
    name_columns(options.text_columns);
    style_ = options.decimal ? NumberStyle{*options.decimal, true} : NumberStyle{find_decimal()};
  }

  Table read() {
    for (Records records(content_, layout_.separator); records.next();) {
      if (table_.rows > 0) table_.passed_over += records.skipped();
      if (layout_.is_row(records)) {
        add_row(records);
      } else {
        table_.passed_over += records.line() >= layout_.first_row ? 1 : 0;
        breaks_.skip(records);
      }
    }
    for (detail::ColumnReader& column : columns_)
      table_.columns.push_back(column.finish(warnings_));
    // A separator at the start or the end of every line makes no column.
    const auto is_void = [&](std::size_t k) {
      return table_.columns.size() > 1 && layout_.header[k].empty() &&
             table_.columns[k].missing == table_.rows;
    };
    while (is_void(table_.columns.size() - 1)) table_.columns.pop_back();
    if (is_void(0)) table_.columns.erase(table_.columns.begin());
    return std::move(table_);
  }

  const std::vector<detail::LineWarning>& warnings() const { return warnings_; }

 private:
  void add_row(const Records& record) try {
    if (!record.flaw().empty()) fail(record, std::string(record.flaw()));
    if (!layout_.fits(record)) {
      fail(record, text("it has ", record.cells().size(), " cells, but the table has ",
                        columns_.size(), " columns; ",
                        table_.rows > 0 ? "--last-row leaves out a footer"
                                        : "--header LINE says which line names them"));
    }
    for (std::size_t k = 0; k < columns_.size(); ++k)
      columns_[k].add(record.cells()[k], record.line(), style_);
    if (table_.rows++ == 0) table_.first_row = record.line();
    breaks_.add_row(record, warnings_);
  } catch (const SettingError& error) {
    breaks_.explain(record, error.what());
    throw;
  }

  void name_columns(const Texts& text_columns) {
    std::set<std::string> names;
    for (std::size_t k = 0; k < layout_.header.size(); ++k) {
      const std::string name =
          layout_.header[k].empty() ? text("column_", k + 1) : layout_.header[k];
      if (!names.insert(name).second) {
        throw SettingError(
            static_cast<int>(layout_.header_line),
            text("two columns are named ", quoted_cell(name),
                 ": rename one, or give --header 0 --first-row ", layout_.first_row));
      }
      if (std::ranges::count(text_columns, name) > 0) layout_.is_numeric[k] = false;
      columns_.emplace_back(name, layout_.is_numeric[k]);
    }
    for (const std::string& name : text_columns) {
      require(names.contains(name), "there is no column '", name, "'",
              knode::detail::suggestion(name, {names.begin(), names.end()}));
    }
  }

  // Returns the decimal mark, which the first unambiguous cell decides. Between semicolons, even
  // 1.234 is ambiguous.
  char find_decimal() const {
    const char* ambiguous_marks = layout_.separator == ';' ? ".," : ",";
    std::optional<std::pair<Index, std::string>> ambiguous_cell;
    for (Records records(content_, layout_.separator); records.next();) {
      if (!layout_.is_row(records) || !layout_.fits(records)) continue;
      for (std::size_t k = 0; k < columns_.size(); ++k) {
        const std::string_view cell = layout_.is_numeric[k] ? records.cells()[k] : "";
        if (const char mark = detail::evident_decimal(cell)) return mark;
        if (!ambiguous_cell && cell.find_first_of(ambiguous_marks) != std::string::npos &&
            detail::read_number(cell, {'.', true})) {
          ambiguous_cell = {records.line(), quoted_cell(cell)};
        }
      }
    }
    if (!ambiguous_cell) return '.';
    throw SettingError(
        static_cast<int>(ambiguous_cell->first),
        ambiguous_cell->second + " may have decimals or thousands: give --decimal , or .");
  }

  std::string_view content_;
  TableLayout layout_;
  detail::TableBreaks breaks_;
  std::vector<detail::ColumnReader> columns_;
  std::vector<detail::LineWarning> warnings_;
  NumberStyle style_;
  Table table_;
};

}  // namespace

HostArray Table::matrix() const {
  const auto is_numeric = [](const Column& c) { return !std::holds_alternative<Texts>(c.values); };
  const Index width = std::ranges::count_if(columns, is_numeric);
  HostArray result = HostArray::zeros({rows, width});
  Index next = 0;
  const auto take = [&](const auto* values) {
    if (!values) return;
    for (Index i = 0; i < rows; ++i) result[i * width + next] = static_cast<double>(values->at(i));
    ++next;
  };
  for (const Column& column : columns) {
    if (const auto* integers = std::get_if<Integers>(&column.values)) {
      for (const Index integer : *integers) {
        require(std::abs(static_cast<double>(integer)) < 0x1p53 ||
                    !knode::detail::is_rounded_integer(std::to_string(integer)),
                "the column '", column.name, "' has the integer ", integer,
                ", which a matrix of doubles cannot hold exactly; --text-column leaves it out");
      }
    }
    take(std::get_if<Integers>(&column.values));
    take(std::get_if<Reals>(&column.values));
  }
  return result;
}

Table read_table(const std::filesystem::path& file, const TableOptions& options) {
  require(!options.decimal || options.decimal == '.' || options.decimal == ',',
          "the decimal mark must be '.' or ','");
  require(options.header.value_or(0) >= 0 &&
              options.first_row.value_or(Shape::max_size) > options.header.value_or(0),
          "the header's line must be 0 or more, and before the first row's");
  require(options.last_row.value_or(Shape::max_size) >= options.first_row.value_or(1),
          "the last row's line must not be before the first row's");
  std::vector<std::string> warnings;
  const std::string content =
      detail::read_text(file, {"a table", detail::most_text_bytes, "convert it in parts"},
                        options.encoding, warnings);
  try {
    Reader reader(options.last_row ? first_lines(content, *options.last_row) : content, options);
    Table table = reader.read();
    table.warnings = std::move(warnings);
    for (const auto& warning : reader.warnings()) table.warnings.push_back(warning.in(file));
    return table;
  } catch (const SettingError& error) {
    throw InputError(text(file.string(), ":", error.line(), ": ", error.what()));
  } catch (const InputError& error) {
    throw InputError(text(file.string(), ": ", error.what()));
  }
}

void write_table(OutputFile& file, const Table& table) {
  for (const Table::Column& column : table.columns) {
    const std::string path = text("/", path_part(column.name));
    if (const auto* texts = std::get_if<Texts>(&column.values)) {
      file.write_texts(path, *texts);
    } else if (const auto* integers = std::get_if<Integers>(&column.values)) {
      file.write_integers(path, {table.rows}, *integers);
    } else {
      const auto& reals = std::get<Reals>(column.values);
      file.write_numbers(path, ConstArrayRef(reals.data(), {std::ssize(reals)}));
    }
  }
}

}  // namespace knode::io
