#pragma once

#include <knode/fusion/detail/launch.hpp>

#include <future>
#include <memory>
#include <string>

namespace knode::detail::fusion {

/// A kernel that was compiled from generated source for this GPU. Once it has run, it stays loaded
/// until the process ends.
class CompiledKernel : public std::enable_shared_from_this<CompiledKernel> {
 public:
  /// Starts to compile the source on another thread, unless this process or the cache already has
  /// the code.
  static std::shared_ptr<CompiledKernel> start(const std::string& source);

  /// Returns whether NVRTC comes from the toolkit that built the interpreter. The compiled and the
  /// interpreted form then have the same mathematical library, and so give the same bits.
  static bool matches_interpreter();

  /// Waits for the compilation, and launches the kernel. If the compilation has failed, it launches
  /// nothing and returns false.
  bool launch(const Context& context, const Launch& launch);
  /// Returns the reason why the compilation has failed.
  const std::string& failure() const { return failure_; }

 private:
  void load();

  std::future<std::string> code_;
  void* function_ = nullptr;
  std::string failure_;
};

}  // namespace knode::detail::fusion
