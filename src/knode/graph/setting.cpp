#include <knode/core/detail/text.hpp>
#include <knode/graph/setting.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>

namespace knode {
namespace {

[[noreturn]] void expected(const Setting& setting, std::string_view what) {
  using Kind = Setting::Kind;
  const std::string found = setting.contents             ? "an array"
                            : setting.kind == Kind::word ? "'" + setting.word + "'"
                            : setting.kind == Kind::list ? "a list"
                            : setting.kind == Kind::map  ? "a map"
                                                         : "nothing";
  setting.fail(detail::text(setting.key.empty() ? "" : "'" + setting.key + "': ", "expected ", what,
                            " but found ", found));
}

void flatten(const Setting& setting, const Shape& shape, int axis, std::vector<double>& values) {
  if (axis == shape.rank()) return values.push_back(setting.number());
  if (setting.kind != Setting::Kind::list) expected(setting, "a row of numbers");
  if (std::ssize(setting.items) != shape[axis]) {
    setting.fail(detail::text("'", setting.key, "': a row of length ", setting.items.size(),
                              " follows one of length ", shape[axis]));
  }
  for (const Setting& item : setting.items) flatten(item, shape, axis + 1, values);
}

}  // namespace

void Setting::fail(const std::string& message) const { throw SettingError(line, message); }

const std::string& Setting::text() const {
  if (kind != Kind::word) expected(*this, "a word");
  return word;
}

double Setting::number() const {
  const auto value = kind == Kind::word ? detail::parse_number(word) : std::nullopt;
  if (!value) expected(*this, "a number");
  return *value;
}

Index Setting::integer() const {
  const auto value = kind == Kind::word ? detail::parse_number(word) : std::nullopt;
  if (!value || *value != std::floor(*value) || std::abs(*value) > 0x1p53 ||
      detail::is_rounded_integer(word)) {
    expected(*this, "a whole number");
  }
  return static_cast<Index>(*value);
}

bool Setting::boolean() const {
  const std::string lower = detail::lower_case(word);
  if (lower == "true" || lower == "yes" || lower == "on") return true;
  if (lower == "false" || lower == "no" || lower == "off") return false;
  expected(*this, "true or false");
}

int Setting::choice(const std::vector<std::string>& choices) const {
  const auto found = std::ranges::find(choices, text());
  if (found == choices.end()) {
    fail("unknown " + key + " '" + word + "'" + detail::suggestion(word, choices));
  }
  return static_cast<int>(found - choices.begin());
}

HostArray Setting::array() const {
  if (contents) return contents();
  Shape shape;
  for (const Setting* first = this; first && first->kind == Kind::list;) {
    shape.push_back(std::ssize(first->items));
    first = first->items.empty() ? nullptr : first->items.data();
  }
  std::vector<double> values;
  flatten(*this, shape, 0, values);
  return {shape, std::move(values)};
}

std::span<const Setting> Setting::list() const {
  if (kind == Kind::word) return {this, 1};
  if (kind != Kind::list) expected(*this, "a list");
  return items;
}

std::vector<Index> Setting::integers() const {
  std::vector<Index> result;
  if (contents) {
    const HostArray numbers = contents();
    for (const double number : numbers.values())
      result.push_back(Setting{Kind::word, line, key, detail::text(number)}.integer());
    return result;
  }
  for (const Setting& item : list()) result.push_back(item.integer());
  return result;
}

const std::vector<Setting>& Setting::entries() const {
  if (kind != Kind::map && kind != Kind::empty) expected(*this, "a map of keys and values");
  return items;
}

const Setting* Setting::find(std::string_view name) const {
  const auto found = std::ranges::find(entries(), name, &Setting::key);
  return found == items.end() ? nullptr : &*found;
}

const Setting& Setting::operator[](std::string_view name) const {
  const Setting* found = find(name);
  if (!found) fail(detail::text("the key '", name, "' is missing"));
  return *found;
}

double Setting::number_or(std::string_view name, double fallback) const {
  const Setting* entry = find(name);
  return entry ? entry->number() : fallback;
}

Index Setting::integer_or(std::string_view name, Index fallback) const {
  const Setting* entry = find(name);
  return entry ? entry->integer() : fallback;
}

void Setting::allow_keys(const std::vector<std::string>& keys) const {
  for (const Setting& entry : entries()) {
    if (std::ranges::count(keys, entry.key) == 0) {
      entry.fail("unknown key '" + entry.key + "'" + detail::suggestion(entry.key, keys));
    }
  }
}

}  // namespace knode
