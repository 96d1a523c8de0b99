#include "commands.hpp"

#include <knode/nodes.hpp>

#include <fmt/format.h>

#include <iostream>
#include <sstream>

namespace knode::app {

void ops_command(const std::string& name) {
  const Registry registry = builtin_ops();
  for (const std::string& each : name.empty() ? registry.names() : std::vector{name}) {
    const Op& op = registry[each];
    std::cout << fmt::format("{:<15} {}\n", op.name, op.summary);
    for (const Op::Key& key : op.keys) {
      std::string label = key.name + ":";
      std::istringstream help(key.help);
      for (std::string line; std::getline(help, line); label.clear()) {
        std::cout << fmt::format("    {:<12} {}\n", label, line);
      }
    }
  }
}

}  // namespace knode::app
