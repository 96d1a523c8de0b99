#pragma once

#include <knode/inference/fit.hpp>

namespace knode {

/// A function of the parameters at the best fit, with errors by linear propagation of the fit's
/// covariance. The parameters of the value's graph are matched with those of the fit by their
/// names, and any others keep their values. A blind parameter enters with its shifted value.
///
/// The derivatives are central differences over 0.001 sigma, which stay within the limits. A value
/// that is invalid at one of those points throws a ComputeError.
DerivedQuantity derive(const std::string& name, const Value& value, const FitResult& fit);

}  // namespace knode
