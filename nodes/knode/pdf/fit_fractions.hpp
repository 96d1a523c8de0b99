#pragma once

#include <knode/pdf/model.hpp>

namespace knode {

/// A complex amplitude. Its real and imaginary parts are computed from the symbols of observables.
struct Amplitude {
  Operand real = 0.0, imag = 0.0;
};

/// Returns a vector with the fit fraction of each amplitude. The fit fraction of A_k is the
/// integral of |A_k|^2 divided by the integral of |sum_j A_j|^2.
///
/// The integrals run over the model's observables, on its mesh or its Monte Carlo sample. The
/// model's species are not used, and no observable may be conditional. `region` multiplies all
/// integrands, and is usually a phase space that is 0 or 1.
Value fit_fractions(Graph& graph, const Model& model, const std::vector<Amplitude>& amplitudes,
                    const Operand& region = 1.0);

}  // namespace knode
