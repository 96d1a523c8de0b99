#pragma once

#include <knode/config.hpp>
#include <knode/core/compilation.hpp>
#include <knode/core/detail/memory.hpp>
#include <knode/core/status.hpp>

namespace knode {

class Context;

namespace detail {

/// The state that the nodes of a graph share: their scratch memory, which is used as a stack, and
/// the settings and counters for compiling fused kernels.
struct Workspace {
  Buffer memory;
  Index used = 0;
  Index peak = 0;
  bool measuring = true;  ///< true in a dry run, in which kernels only report what they need
  bool elastic = false;   ///< whether the memory grows to the peak when none of it is in use
  Compilation compilation = Compilation::automatic;
  bool compiles_small = false;  ///< whether the kernels that run now are compiled even if small
  Index compiled_kernels = 0;   ///< the number of kernels that were found worth compiling
  Index compiled_launches = 0;
};

/// Returns the context's workspace, or null if the context has neither a graph nor a pool.
Workspace* workspace_of(const Context& context);

}  // namespace detail

/// Scratch memory that is kept from one call to the next on one execution-space instance. Once the
/// pool has grown to the size that the kernels need, they neither allocate nor wait. Wait for the
/// instance before you destroy the pool.
class ScratchPool {
  friend class Context;
  detail::Workspace workspace_{.measuring = false, .elastic = true};
};

/// The first argument of every kernel. It says where the kernel runs and where it records faults.
/// An execution-space instance converts to a Context, and so do `{space, status}` and
/// `{space, pool}`.
class Context {
 public:
  Context(const ExecutionSpace& space) : space_(&space) {}
  Context(const ExecutionSpace& space, Status& status) : space_(&space), status_(&status) {}
  Context(const ExecutionSpace& space, ScratchPool& pool, Status* status = nullptr)
      : space_(&space), status_(status), workspace_(&pool.workspace_) {}

  const ExecutionSpace& space() const { return *space_; }

  /// Returns whether this is a dry run, in which an Evaluator calls each node once to find the size
  /// of the scratch memory. A node must not launch anything in a dry run. knode's own kernels skip
  /// their launches by themselves.
  bool dry_run() const { return workspace_ && workspace_->measuring; }

  /// Returns the handle with which a kernel records these messages. `batch` is that of the kernel's
  /// result. Without a Status, the handle records nothing.
  detail::FaultSink faults(Index batch, FaultMessages messages) const {
    return status_ ? status_->sink(node_, batch, messages) : detail::FaultSink{};
  }

  /// Returns a copy of this context that records its faults in `status`.
  Context with_status(Status& status) const {
    Context copy = *this;
    copy.status_ = &status;
    return copy;
  }

  /// Returns a copy of this context that records no faults. It is for kernels that compute no
  /// result of the node, such as those of a derivative.
  Context without_faults() const {
    Context copy = *this;
    copy.status_ = nullptr;
    return copy;
  }

 private:
  friend detail::Workspace* detail::workspace_of(const Context&);
  friend class detail::graph::Engine;
  friend class Scratch;

  const ExecutionSpace* space_;
  Status* status_ = nullptr;
  detail::Workspace* workspace_ = nullptr;
  int node_ = 0;
};

/// Uninitialised device memory for `size` doubles, which lasts until the end of the scope. It comes
/// from the context's graph or pool. If the context has neither, the memory is allocated, and the
/// destructor waits for the context's instance before it frees the memory.
class Scratch {
 public:
  Scratch(const Context& context, Index size);
  ~Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;

  template <class T = double>
  T* data() const {
    return static_cast<T*>(data_);
  }

 private:
  Context context_;
  detail::Buffer own_;
  void* data_ = nullptr;
  Index size_;
};

namespace detail {

constexpr Index ceil_div(Index a, Index b) { return (a + b - 1) / b; }
constexpr Index round_up(Index a, Index b) { return ceil_div(a, b) * b; }

/// Rounds a size in doubles up, so that the next array starts on a 128-byte line.
constexpr Index padded(Index size) { return round_up(size, 16); }

}  // namespace detail
}  // namespace knode
