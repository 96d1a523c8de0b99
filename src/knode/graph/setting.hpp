#pragma once

#include <knode/core/error.hpp>
#include <knode/core/host_array.hpp>

#include <functional>
#include <string>
#include <string_view>
#include <vector>

namespace knode {

/// An error in a job, at a known line.
class SettingError : public InputError {
 public:
  SettingError(int line, const std::string& message) : InputError(message), line_(line) {}
  int line() const { return line_; }

 private:
  int line_;
};

/// A piece of a job: a word, a list or a map. Its accessors throw a SettingError if the setting is
/// not of the kind that they expect.
struct Setting {
  enum class Kind { empty, word, list, map };

  Kind kind = Kind::empty;
  int line = 0;
  std::string key;  ///< its key in a map; an item of a list has the list's key
  std::string word;
  std::vector<Setting> items;
  /// If the word names one of the caller's arrays, this may return that array's numbers. The word
  /// can then stand where a literal array is expected.
  std::function<HostArray()> contents;

  const std::string& text() const;
  double number() const;
  Index integer() const;
  bool boolean() const;
  /// Returns the position of the word among the choices.
  int choice(const std::vector<std::string>& choices) const;
  /// Returns the array that a number, or lists of numbers nested to any depth, describe.
  HostArray array() const;
  /// Returns the items of a list. A single word counts as a list of one item.
  std::span<const Setting> list() const;
  std::vector<Index> integers() const;

  /// Returns the entries of a map. An empty setting counts as an empty map.
  const std::vector<Setting>& entries() const;
  /// Returns the map's entry with this key, or null if there is none.
  const Setting* find(std::string_view name) const;
  const Setting& operator[](std::string_view name) const;
  /// These return the map's entry with this key, or the fallback if there is none.
  double number_or(std::string_view name, double fallback) const;
  Index integer_or(std::string_view name, Index fallback) const;
  /// Throws if the map has any other key. The message suggests the most similar of these keys.
  void allow_keys(const std::vector<std::string>& keys) const;

  [[noreturn]] void fail(const std::string& message) const;
};

}  // namespace knode
