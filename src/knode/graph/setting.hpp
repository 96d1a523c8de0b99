#pragma once

#include <knode/core/error.hpp>
#include <knode/core/host_array.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace knode {

/// A fault in a job, at a line that is known.
class SettingError : public InputError {
 public:
  SettingError(int line, const std::string& message) : InputError(message), line_(line) {}
  int line() const { return line_; }

 private:
  int line_;
};

/// A piece of a job: a word, a list or a map. What does not fit throws a SettingError.
struct Setting {
  enum class Kind { empty, word, list, map };

  Kind kind = Kind::empty;
  int line = 0;
  std::string key;  ///< its own in a map; the list's for an item of a list
  std::string word;
  std::vector<Setting> items;
  /// A word that names an array of the caller's may offer its numbers, for where a literal belongs.
  std::function<HostArray()> contents;

  const std::string& text() const;
  double number() const;
  Index integer() const;
  bool boolean() const;
  /// The position of its word among the choices.
  int choice(const std::vector<std::string>& choices) const;
  /// A number, or lists of them nested to any depth.
  HostArray array() const;
  /// Its items; a lone word counts as a list of one.
  std::span<const Setting> list() const;
  std::vector<Index> integers() const;

  /// The entries of a map; nothing at all counts as an empty map.
  const std::vector<Setting>& entries() const;
  /// Null if the map lacks the key.
  const Setting* find(std::string_view name) const;
  const Setting& operator[](std::string_view name) const;
  /// The entry of that key, or the fallback if the map lacks it.
  double number_or(std::string_view name, double fallback) const;
  Index integer_or(std::string_view name, Index fallback) const;
  /// Refuses any other key, and suggests the nearest of these.
  void allow_keys(const std::vector<std::string>& keys) const;

  [[noreturn]] void fail(const std::string& message) const;
};

}  // namespace knode
