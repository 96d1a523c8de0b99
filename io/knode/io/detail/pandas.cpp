#include <knode/core/detail/text.hpp>
#include <knode/io/detail/pandas.hpp>

#include <utf8proc.h>

#include <charconv>

namespace knode::io::detail {
namespace {

using knode::detail::text;

// Returns a string attribute, or an empty string. Another type of attribute is no error, because
// another program may use the same name.
std::string label(hid_t object, const std::string& name) try {
  return text_attribute(object, name).value_or("");
} catch (const InputError&) {
  return "";
}

// Decodes Python's raw-unicode-escape, which is Latin-1 with \uXXXX and \UXXXXXXXX for the rest.
std::string unescaped(std::string_view raw) {
  std::string result;
  while (!raw.empty()) {
    const std::size_t digits = raw.starts_with("\\u") ? 4 : raw.starts_with("\\U") ? 8 : 0;
    const bool is_escape = digits > 0 && raw.size() >= 2 + digits;
    utf8proc_int32_t code = static_cast<unsigned char>(raw[0]);
    if (is_escape) std::from_chars(raw.data() + 2, raw.data() + 2 + digits, code, 16);
    raw.remove_prefix(is_escape ? 2 + digits : 1);
    std::array<utf8proc_uint8_t, 4> bytes{};
    result.append(bytes.begin(), bytes.begin() + utf8proc_encode_char(code, bytes.data()));
  }
  return result;
}

// Returns the strings and integers of a list in pickle's protocol 0. Returns no items if the list
// holds anything else.
std::vector<std::string> unpickled(const std::string& pickle) {
  if (!pickle.starts_with("(l")) return {};
  std::vector<std::string> items;
  std::istringstream lines(pickle.substr(2));
  for (std::string line; std::getline(lines, line);) {
    if (line.starts_with('a')) line.erase(0, 1);  // appends the item before
    if (line.starts_with('V') || line.starts_with('I')) {
      items.push_back(unescaped(std::string_view(line).substr(1)));
    } else if (!line.starts_with('p') && line != ".") {
      return {};
    }
  }
  return items;
}

std::string coded_as(const std::string& type) {
  if (type.starts_with("datetime") || type.starts_with("timedelta")) return "times";
  return type == "category" ? "categories" : "";
}

void add_block(std::vector<FrameColumn>& columns, const std::vector<std::string>& names,
               FrameColumn block) {
  for (Index k = 0; k < std::ssize(names); ++k) {
    block.name = names[k];
    block.place = {k, std::ssize(names)};
    columns.push_back(block);
  }
}

}  // namespace

std::vector<FrameColumn> frame_columns(hid_t group) {
  const std::string kind = label(group, "pandas_type");
  const auto open = [&](const std::string& name) {
    Handle object = open_object(group, name);
    return object.valid() && H5Iget_type(object) == H5I_DATASET ? std::move(object) : Handle();
  };
  const auto fixed_block = [&](const std::string& name) {
    return FrameColumn{.dataset = name, .coded = coded_as(label(open(name), "value_type"))};
  };
  std::vector<FrameColumn> columns;
  if (kind == "series") add_block(columns, {"values"}, fixed_block("values"));
  for (int k = 0; kind == "frame"; ++k) {
    const Handle items = open(text("block", k, "_items"));
    if (!items.valid()) break;
    // Names that are neither texts nor integers are pickled.
    const H5T_class_t type = H5Tget_class(Handle(H5Dget_type(items)));
    if (type == H5T_STRING || type == H5T_INTEGER)
      add_block(columns, texts_of(items), fixed_block(text("block", k, "_values")));
  }
  if (const Handle table = kind.ends_with("_table") ? open("table") : Handle(); table.valid()) {
    for (const std::string& field : unpickled(label(group, "values_cols"))) {
      const bool is_category = label(table, field + "_meta") == "category";
      add_block(columns, unpickled(label(table, field + "_kind")),
                {.dataset = "table",
                 .field = field,
                 .coded = coded_as(label(table, field + (is_category ? "_meta" : "_dtype")))});
    }
  }
  return columns;
}

bool is_pandas(hid_t group) { return !label(group, "pandas_type").empty(); }

bool is_series(hid_t group) { return label(group, "pandas_type").starts_with("series"); }

bool stands_for_empty(hid_t dataset) {
  return H5Aexists(dataset, "value_type") > 0 && label(dataset, "shape").starts_with("(I");
}

}  // namespace knode::io::detail
