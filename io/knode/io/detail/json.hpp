#pragma once

// JSON documents, with messages that name the path of a fault.

#include <knode/core/shape.hpp>

#include <nlohmann/json.hpp>

#include <string>
#include <vector>

namespace knode::io::detail {

using Json = nlohmann::json;

struct JsonLimits {
  /// The size of the text after it has been unpacked.
  static constexpr std::size_t bytes = std::size_t{256} << 20;
  /// The count of numbers, strings, lists and objects together.
  static constexpr Index values = Index{1} << 24;
  static constexpr Index depth = 32;
};

/// Parses a text. Throws an InputError that starts with `name` if the text is not JSON or exceeds a
/// limit.
Json parse_json(const std::string& text, const std::string& name,
                std::vector<std::string>& warnings);

/// Returns the JSON Pointer from a document's root to one of its values. This searches the whole
/// document.
std::string path_of(const Json& root, const Json& value);

/// A value within a document. If the value is not what an accessor expects, the accessor throws an
/// InputError with the document's name and the value's path.
class JsonValue {
 public:
  /// The root and the name must outlive this object.
  JsonValue(const Json& root, const std::string& name)
      : root_(&root), name_(&name), value_(&root) {}

  const Json& json() const { return *value_; }
  const std::string& text() const;
  double number() const;
  bool boolean() const;
  std::vector<double> numbers() const;
  /// Reads a list of exactly `count` numbers. `each` is a word for the error, such as "bin".
  std::vector<double> numbers(std::size_t count, const char* each) const;
  std::vector<JsonValue> items() const;
  std::vector<JsonValue> at_least_one_item() const;

  bool has(const char* key) const { return object().contains(key); }
  JsonValue operator[](const char* key) const;
  /// Throws if the object has any other key, and suggests the nearest of these keys.
  void allow_keys(std::initializer_list<std::string_view> keys) const;

  /// Returns the document's name and the value's path, such as "file.json: /channels/0/name".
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
