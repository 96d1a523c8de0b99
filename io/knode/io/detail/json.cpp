#include <knode/core/detail/text.hpp>
#include <knode/io/detail/json.hpp>

#include <algorithm>
#include <utility>

namespace knode::io::detail {
namespace {

using knode::detail::text;

bool find_path(const Json& node, const Json& value, Json::json_pointer& path) {
  if (&node == &value) return true;
  if (!node.is_structured()) return false;
  for (const auto& item : node.items()) {
    path.push_back(item.key());
    if (find_path(item.value(), value, path)) return true;
    path.pop_back();
  }
  return false;
}

std::string place_in(const std::string& name, const std::string& path) {
  return path.empty() ? name : name + ": " + path;
}

// Builds a document from the events of nlohmann's SAX parser. Unlike that library's own builder, it
// stops at a limit and knows the path of a syntax error.
class DocumentBuilder {
 public:
  DocumentBuilder(Json& root, const std::string& name, std::vector<std::string>& warnings)
      : root_(root), name_(name), warnings_(warnings) {}

  bool null() { return add(nullptr); }
  bool boolean(bool value) { return add(value); }
  bool number_integer(Json::number_integer_t value) { return add(value); }
  bool number_unsigned(Json::number_unsigned_t value) { return add(value); }
  bool number_float(double value, const std::string& /*word*/) { return add(value); }
  bool string(const std::string& value) { return add(value); }
  static bool binary(const Json::binary_t& /*value*/) { return false; }
  bool start_object(std::size_t /*size*/) { return open(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) { return open(Json::value_t::array); }
  bool end_object() { return close(); }
  bool end_array() { return close(); }

  bool key(const std::string& name) {
    const auto [entry, is_new] = open_.back()->get_ref<Json::object_t&>().try_emplace(name);
    member_ = &entry->second;
    if (!is_new && !std::exchange(has_repeated_key_, true))
      warnings_.push_back(place() + ": this key is given twice, and only its last value counts");
    return true;
  }

  [[noreturn]] bool parse_error(std::size_t /*position*/, const std::string& token,
                                const Json::exception& error) const {
    constexpr std::size_t longest = 200;
    std::string cause = error.what();
    cause = cause.substr(cause.find("] ") + 2, longest);
    const bool is_special = token.ends_with('N') || token.ends_with('I');
    throw InputError(text(place(), ": this is not valid JSON: ", cause,
                          is_special ? "; JSON has neither NaN nor Infinity" : ""));
  }

 private:
  // Returns the place of the value that comes next.
  std::string place() const {
    if (open_.empty()) return name_;
    if (member_) return place_in(name_, path_of(root_, *member_));
    const Json& parent = *open_.back();
    return place_in(name_,
                    path_of(root_, parent) + (parent.is_array() ? text('/', parent.size()) : ""));
  }

  template <class Value>
  Json& insert(const Value& value) {
    if (++count_ > JsonLimits::values)
      throw InputError(
          text(name_, ": it holds more than the limit of ", JsonLimits::values, " values"));
    if (open_.empty()) return root_ = value;
    if (member_) return *std::exchange(member_, nullptr) = value;
    return open_.back()->get_ref<Json::array_t&>().emplace_back(value);
  }

  template <class Value>
  bool add(const Value& value) {
    insert(value);
    return true;
  }

  bool open(Json::value_t kind) {
    if (std::ssize(open_) == JsonLimits::depth)
      throw InputError(
          text(place(), ": it is nested deeper than the limit of ", JsonLimits::depth, " levels"));
    open_.push_back(&insert(kind));
    return true;
  }

  bool close() {
    open_.pop_back();
    return true;
  }

  Json& root_;
  const std::string& name_;
  std::vector<std::string>& warnings_;
  std::vector<Json*> open_;
  Json* member_ = nullptr;  ///< the member whose key has been read, but not yet its value
  Index count_ = 0;
  bool has_repeated_key_ = false;
};

}  // namespace

Json parse_json(const std::string& text, const std::string& name,
                std::vector<std::string>& warnings) {
  Json root;
  DocumentBuilder builder(root, name, warnings);
  Json::sax_parse(text.data(), text.data() + text.size(), &builder);
  return root;
}

std::string path_of(const Json& root, const Json& value) {
  Json::json_pointer path;
  find_path(root, value, path);
  return path.to_string();
}

JsonValue JsonValue::at(const Json& value) const {
  JsonValue other = *this;
  other.value_ = &value;
  return other;
}

std::string JsonValue::place() const { return place_in(*name_, path_of(*root_, *value_)); }

void JsonValue::fail(const std::string& message) const {
  throw InputError(place() + ": " + message);
}

void JsonValue::expected(const char* what) const {
  const char* found = value_->is_object()   ? "an object"
                      : value_->is_array()  ? "a list"
                      : value_->is_string() ? "a text"
                                            : nullptr;
  fail(detail::text("expected ", what, " but found ", found ? found : value_->dump()));
}

const Json& JsonValue::object() const {
  if (!value_->is_object()) expected("an object");
  return *value_;
}

const Json::array_t& JsonValue::list() const {
  if (!value_->is_array()) expected("a list");
  return value_->get_ref<const Json::array_t&>();
}

const std::string& JsonValue::text() const {
  if (!value_->is_string()) expected("a text");
  return value_->get_ref<const std::string&>();
}

double JsonValue::number() const {
  if (!value_->is_number()) expected("a number");
  return value_->get<double>();
}

bool JsonValue::boolean() const {
  if (!value_->is_boolean()) expected("true or false");
  return value_->get<bool>();
}

std::vector<double> JsonValue::numbers() const {
  std::vector<double> numbers;
  numbers.reserve(list().size());
  for (const Json& item : list()) numbers.push_back(at(item).number());
  return numbers;
}

std::vector<double> JsonValue::numbers(std::size_t count, const char* each) const {
  if (list().size() != count) {
    fail(detail::text("expected ", count, count == 1 ? " number" : " numbers", ", one for each ",
                      each, ", but found ", list().size()));
  }
  return numbers();
}

std::vector<JsonValue> JsonValue::items() const {
  std::vector<JsonValue> items;
  items.reserve(list().size());
  for (const Json& item : list()) items.push_back(at(item));
  return items;
}

std::vector<JsonValue> JsonValue::at_least_one_item() const {
  if (list().empty()) fail("this list must not be empty");
  return items();
}

JsonValue JsonValue::operator[](const char* key) const {
  const auto found = object().find(std::string_view(key));
  if (found == value_->end()) fail(detail::text("the key '", key, "' is missing"));
  return at(*found);
}

void JsonValue::allow_keys(std::initializer_list<std::string_view> keys) const {
  for (const auto& [key, value] : object().get_ref<const Json::object_t&>()) {
    if (std::ranges::find(keys, key) != keys.end()) continue;
    at(value).fail("unknown key" + knode::detail::suggestion(key, {keys.begin(), keys.end()}));
  }
}

}  // namespace knode::io::detail
