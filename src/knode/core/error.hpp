#pragma once

#include <stdexcept>

namespace knode {

/// The base class of knode's errors.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Thrown when a request is wrong, as with a missing file, a shape that does not fit or an unknown
/// name.
class InputError : public Error {
 public:
  using Error::Error;
};

/// Thrown when a valid request cannot be computed, as when a value is invalid or a fit does not
/// converge.
class ComputeError : public Error {
 public:
  using Error::Error;
};

}  // namespace knode
