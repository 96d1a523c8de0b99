#pragma once

#include <stdexcept>

namespace knode {

/// The base of everything that knode throws.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// The request is wrong: a missing file, a shape that does not fit, an unknown name.
class InputError : public Error {
 public:
  using Error::Error;
};

/// The request was sound but the computation failed: an invalid value, no convergence.
class ComputeError : public Error {
 public:
  using Error::Error;
};

}  // namespace knode
