#pragma once

#include <knode/graph/graph.hpp>

namespace knode::detail::graph {

/// Makes results that depend on `subject` give these warnings on this occasion, whatever the values
/// of the parameters are.
inline void add_warnings(const Value& subject, Caution::Occasion occasion,
                         std::vector<std::string> warnings) {
  if (warnings.empty()) return;
  subject.graph().caution(
      {subject, occasion, [warnings = std::move(warnings)](const HostArray&) { return warnings; }});
}

}  // namespace knode::detail::graph
