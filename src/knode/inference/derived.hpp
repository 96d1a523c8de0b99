#pragma once

#include <knode/inference/fit.hpp>

namespace knode {

/// Computes a function of the parameters at the best fit, with errors by linear propagation of the
/// fit's covariance. The parameters of the value's graph are matched with those of the fit by their
/// names, and any other parameters keep their values. A blind parameter enters with its shifted
/// value.
///
/// The derivatives are central differences with steps of 0.001 sigma, which stay within the limits.
/// Throws a ComputeError if the value is invalid at the best fit or after one of those steps.
DerivedQuantity derive(const std::string& name, const Value& value, const FitResult& fit);

}  // namespace knode
