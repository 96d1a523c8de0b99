#pragma once

// JSON documents, with messages that name the path of a fault.

#include <knode/core/shape.hpp>

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

namespace knode::io::detail {

using Json = nlohmann::json;

struct JsonLimits {
  /// Of the unpacked text.
  static constexpr std::size_t bytes = std::size_t{256} << 20;
  /// Numbers, texts, lists and objects, all counted alike.
  static constexpr Index values = Index{1} << 24;
  static constexpr Index depth = 32;
};

/// Throws an InputError that starts with `name` if the text is no JSON or passes a limit.
Json parse_json(const std::string& text, const std::string& name,
                std::vector<std::string>& warnings);

/// The JSON Pointer from a document's root to one of its values. It searches the whole document.
std::string path_of(const Json& root, const Json& value);

/// A value within a document. What does not fit throws an InputError with the document's name and
/// the value's path.
class JsonValue {
 public:
  /// Both must outlive it.
  JsonValue(const Json& root, const std::string& name)
      : root_(&root), name_(&name), value_(&root) {}

  const Json& json() const { return *value_; }
  const std::string& text() const;
  double number() const;
  bool boolean() const;
  std::vector<double> numbers() const;
  /// The same for a list that must have so many; `each` is a word such as "bin".
  std::vector<double> numbers(std::size_t count, const char* each) const;
  std::vector<JsonValue> items() const;
  std::vector<JsonValue> at_least_one_item() const;

  bool has(const char* key) const { return object().contains(key); }
  JsonValue operator[](const char* key) const;
  /// Refuses any other key, and suggests the nearest of these.
  void allow_keys(std::initializer_list<std::string_view> keys) const;

  /// Such as "file.json: /channels/0/name".
  std::string place() const;
  [[noreturn]] void fail(const std::string& message) const;

 private:
  JsonValue at(const Json& value) const;
  const Json& object() const;
  const Json::array_t& list() const;
  [[noreturn]] void expected(const char* what) const;

  const Json* root_;
  const std::string* name_;
  const Json* value_;
};

}  // namespace knode::io::detail
