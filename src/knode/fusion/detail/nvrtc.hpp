#pragma once

#include <string>

namespace knode::detail::fusion {

/// NVIDIA's run-time compiler. It is loaded when it is first needed, so knode runs without it.
class Nvrtc {
 public:
  /// `library` is what dlopen takes. Throws a ComputeError if it cannot be loaded.
  explicit Nvrtc(const std::string& library);

  /// Returns the version in the form of CUDA_VERSION, such as 13000 for 13.0.
  int version() const;
  /// Returns the machine code for an architecture, such as 90. If compiling fails, it throws a
  /// ComputeError with the compiler's messages. Several threads may call it at once.
  std::string compile(const std::string& source, int architecture) const;

 private:
  template <class... Arguments>
  void call(const char* name, Arguments... arguments) const;

  void* library_;  ///< It is never unloaded.
};

}  // namespace knode::detail::fusion
