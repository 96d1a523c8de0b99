#pragma once

#include "model.hpp"

namespace knode::dayabay {

/// Adds all parameters, in shapes that broadcast against [detector, period, bin] or
/// [reactor, isotope].
void add_parameters(Graph& graph, const Release& release, const Analysis& analysis);

}  // namespace knode::dayabay
