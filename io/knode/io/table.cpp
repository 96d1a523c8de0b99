#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>
#include <knode/io/detail/files.hpp>
#include <knode/io/detail/number_text.hpp>
#include <knode/io/detail/table_layout.hpp>

#include <algorithm>
#include <charconv>
#include <set>

namespace knode::io {
namespace {

using detail::NumberStyle;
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

// For a message of one line.
std::string shown(std::string_view cell) {
  std::size_t end = std::min({cell.size(), cell.find_first_of("\r\n"), std::size_t{40}});
  while (end > 0 && end < cell.size() && (cell[end] & 0xC0) == 0x80) --end;
  return text("'", cell.substr(0, end), end < cell.size() ? "...'" : "'");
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
      : content_(content), layout_(detail::find_layout(content, options)) {
    name_columns(options.text_columns);
    style_ = options.decimal ? NumberStyle{*options.decimal, true} : NumberStyle{find_decimal()};
  }

  Table read() {
    for (Records records(content_, layout_.separator); records.next();) {
      if (table_.rows > 0) table_.passed_over += records.skipped();
      if (!layout_.is_row(records)) {
        table_.passed_over += records.line() >= layout_.first_row ? 1 : 0;
        continue;
      }
      if (!records.flaw().empty()) fail(records, std::string(records.flaw()));
      if (!layout_.fits(records)) {
        fail(records, text("it has ", records.cells().size(), " cells, but the table has ",
                           table_.columns.size(), " columns; --last-row leaves out a footer"));
      }
      if (table_.rows++ == 0) table_.first_row = records.line();
      for (std::size_t k = 0; k < table_.columns.size(); ++k)
        add(table_.columns[k], records.cells()[k], records);
    }
    // A separator at the start or the end of every line makes no column.
    const auto is_void = [&](std::size_t k) {
      return table_.columns.size() > 1 && layout_.header[k].empty() &&
             table_.columns[k].missing == table_.rows;
    };
    while (is_void(table_.columns.size() - 1)) table_.columns.pop_back();
    if (is_void(0)) table_.columns.erase(table_.columns.begin());
    return std::move(table_);
  }

 private:
  void name_columns(const Texts& text_columns) {
    std::set<std::string> names;
    for (std::size_t k = 0; k < layout_.header.size(); ++k) {
      Table::Column& column = table_.columns.emplace_back();
      column.name = layout_.header[k].empty() ? text("column_", k + 1) : layout_.header[k];
      if (!names.insert(column.name).second) {
        throw SettingError(
            static_cast<int>(layout_.header_line),
            text("two columns are named ", shown(column.name),
                 ": rename one, or give --header 0 --first-row ", layout_.first_row));
      }
      if (std::ranges::count(text_columns, column.name) > 0) layout_.is_numeric[k] = false;
      if (!layout_.is_numeric[k]) column.values = Texts();
    }
    for (const std::string& name : text_columns) {
      require(names.contains(name), "there is no column '", name, "'",
              knode::detail::suggestion(name, {names.begin(), names.end()}));
    }
  }

  // The first cell that leaves no doubt decides. Beside semicolons, even 1.234 leaves one.
  char find_decimal() const {
    const char* doubtful = layout_.separator == ';' ? ".," : ",";
    std::optional<std::pair<Index, std::string>> doubt;
    for (Records records(content_, layout_.separator); records.next();) {
      if (!layout_.is_row(records) || !layout_.fits(records)) continue;
      for (std::size_t k = 0; k < table_.columns.size(); ++k) {
        const std::string_view cell = layout_.is_numeric[k] ? records.cells()[k] : "";
        if (const char mark = detail::evident_decimal(cell)) return mark;
        if (!doubt && cell.find_first_of(doubtful) != std::string::npos &&
            detail::read_number(cell, {'.', true})) {
          doubt = {records.line(), shown(cell)};
        }
      }
    }
    if (!doubt) return '.';
    throw SettingError(static_cast<int>(doubt->first),
                       doubt->second + " may have decimals or thousands: give --decimal , or .");
  }

  void add(Table::Column& column, std::string_view cell, const Records& record) const {
    if (auto* texts = std::get_if<Texts>(&column.values)) {
      texts->emplace_back(cell);
      return;
    }
    const std::optional<int> truth = detail::read_truth(cell);
    if (auto* integers = std::get_if<Integers>(&column.values)) {
      const std::string_view digits =
          cell.substr(cell.starts_with('+') && cell.find('-') > 1 ? 1 : 0);
      Index value = truth.value_or(0);
      const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
      if (truth || (error == std::errc{} && end == digits.end())) return integers->push_back(value);
      column.values = Reals(integers->begin(), integers->end());
    }
    const bool is_missing = detail::is_missing(cell);
    const std::optional<double> number = is_missing ? knode::detail::not_a_number
                                         : truth    ? *truth
                                                    : detail::read_number(cell, style_);
    if (!number) {
      const bool has_other_mark =
          detail::read_number(cell, {style_.decimal == '.' ? ',' : '.', true}).has_value();
      fail(record,
           text("column ", shown(column.name), ": ", shown(cell),
                has_other_mark ? text(" does not go with the decimal mark '", style_.decimal,
                                      "'; if it has thousands, give --decimal ", style_.decimal)
                               : " is not a number; --text-column keeps a column as text"));
    }
    column.missing += is_missing ? 1 : 0;
    std::get<Reals>(column.values).push_back(*number);
  }

  std::string_view content_;
  TableLayout layout_;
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
  const std::string content =
      detail::read_text(file, detail::most_text_bytes, "a table", "convert it in parts");
  try {
    return Reader(options.last_row ? first_lines(content, *options.last_row) : content, options)
        .read();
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
