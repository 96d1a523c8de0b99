#pragma once

#include <knode/fusion/detail/launch.hpp>

#include <future>
#include <memory>
#include <string>

namespace knode::detail::fusion {

/// Printed source, compiled for this GPU. Once it has run, it stays loaded until the process ends.
class CompiledKernel : public std::enable_shared_from_this<CompiledKernel> {
 public:
  /// Begins to compile on another thread, unless this process or the cache has the code already.
  static std::shared_ptr<CompiledKernel> start(const std::string& source);

  /// Whether NVRTC is that of the toolkit which built the interpreter. Both forms then have the
  /// same mathematical library, and so give the same bits.
  static bool matches_interpreter();

  /// Waits for the code. Returns false, and does nothing, if there is none.
  bool launch(const Context& context, const Launch& launch);
  /// Why there is none.
  const std::string& failure() const { return failure_; }

 private:
  void load();

  std::future<std::string> code_;
  void* function_ = nullptr;
  std::string failure_;
};

}  // namespace knode::detail::fusion
