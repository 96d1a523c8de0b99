#pragma once

#include <knode/pdf/model.hpp>

namespace knode {

/// A complex amplitude, whose two parts are computed from the symbols of observables.
struct Amplitude {
  Operand real = 0.0, imag = 0.0;
};

/// For each amplitude, the integral of its squared magnitude over that of their sum's. The
/// integrals run over the model's observables, as those of its PDFs would. Its species are not
/// used. If a `region` is given, it multiplies all integrands, as a phase space that is 0 or 1
/// does.
Value fit_fractions(Graph& graph, const Model& model, const std::vector<Amplitude>& amplitudes,
                    const Operand& region = 1.0);

}  // namespace knode
