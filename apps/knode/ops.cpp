#include "commands.hpp"

#include <knode/nodes.hpp>

#include <fmt/format.h>

#include <iostream>

namespace knode::app {

void ops_command(const std::string& name) {
  const Registry registry = builtin_ops();
  for (const std::string& each : name.empty() ? registry.names() : std::vector{name}) {
    const Op& op = registry[each];
    std::cout << fmt::format("{:<15} {}\n", op.name, op.summary);
    for (const Op::Key& key : op.keys)
      std::cout << fmt::format("    {:<11} {}\n", key.name + ":", key.help);
  }
}

}  // namespace knode::app
