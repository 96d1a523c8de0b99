#pragma once

// Reads a Model from the settings of a job.

#include <knode/expression/detail/parser.hpp>
#include <knode/graph/registry.hpp>
#include <knode/pdf/fit_fractions.hpp>

namespace knode::detail::pdf {

/// Calls `action`, and adds the line of this setting to an InputError that `action` throws.
template <class Action>
auto at_line(const Setting& setting, Action action) {
  try {
    return action();
  } catch (const InputError& error) {
    // A derived error, such as a SettingError or another node's error, has its place already.
    if (typeid(error) != typeid(InputError)) throw;
    setting.fail(error.what());
  }
}

Interval read_interval(const Setting& setting);

class ModelReader {
 public:
  /// Reads the observables, the definitions and the sample.
  explicit ModelReader(const Arguments& arguments);

  const Model& without_species() const { return model_; }
  /// Reads the species, and returns the whole model.
  Model read();
  /// Reads a number, a name, an expression that may use the observables, or a map with a value for
  /// each category.
  Value value(const Setting& setting);
  /// Reads an expression that may be complex, or a list of the real and the imaginary part.
  Amplitude amplitude(const Setting& setting);

 private:
  void read_observable(const Setting& entry);
  void read_sample(const Setting& setting);
  bool is_observable(const std::string& name) const;
  bool uses_observables(const std::string& word) const;
  Value parsed(const std::string& text, Value* imaginary = nullptr);
  Operands read_operands(const Setting& setting);
  Factor read_factor(const Setting& setting, bool is_component);

  const Arguments& a_;
  Model model_;
  expression::Definitions definitions_;
};

}  // namespace knode::detail::pdf
