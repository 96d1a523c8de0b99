#pragma once

#include <knode/config.hpp>
#include <knode/core/compilation.hpp>
#include <knode/core/detail/memory.hpp>
#include <knode/core/status.hpp>

namespace knode {

class Context;

namespace detail {

/// What the nodes of a graph share: scratch memory, which is used as a stack, and the way in which
/// fused kernels run.
struct Workspace {
  Buffer memory;
  Index used = 0;
  Index peak = 0;
  bool measuring = true;  ///< no memory yet: kernels only say how much they need
  bool elastic = false;   ///< it grows to the peak, whenever none of it is in use
  Compilation compilation = Compilation::automatic;
  bool compiles_small = false;  ///< whether the kernels that run now are compiled even if small
  Index compiled_kernels = 0;   ///< how many were found worth compiling
  Index compiled_launches = 0;
};

/// Null unless the context belongs to a graph or has a pool.
Workspace* workspace_of(const Context& context);

}  // namespace detail

/// Scratch memory that is kept from call to call on one instance. Once it has grown to what they
/// need, kernels neither allocate nor wait. Wait for the instance before it is destroyed.
class ScratchPool {
  friend class Context;
  detail::Workspace workspace_{.measuring = false, .elastic = true};
};

/// The first argument of every kernel: where to run, and where to record faults. An
/// execution-space instance converts to it, and so do `{space, status}` and `{space, pool}`.
class Context {
 public:
  Context(const ExecutionSpace& space) : space_(&space) {}
  Context(const ExecutionSpace& space, Status& status) : space_(&space), status_(&status) {}
  Context(const ExecutionSpace& space, ScratchPool& pool, Status* status = nullptr)
      : space_(&space), status_(status), workspace_(&pool.workspace_) {}

  const ExecutionSpace& space() const { return *space_; }

  /// An Evaluator calls each node once in a dry run to size the scratch memory. Launches must
  /// then be skipped, which knode's own kernels do.
  bool dry_run() const { return workspace_ && workspace_->measuring; }

  /// For a kernel whose result has this batch.
  detail::FaultSink faults(Index batch, FaultMessages messages) const {
    return status_ ? status_->sink(node_, batch, messages) : detail::FaultSink{};
  }

  /// The same, with its faults recorded there.
  Context with_status(Status& status) const {
    Context copy = *this;
    copy.status_ = &status;
    return copy;
  }

  /// For kernels that compute no result of the node, such as those of a derivative.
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

/// Uninitialised device memory until the end of the scope. It comes from a graph's workspace or
/// a pool; without one it is allocated, and freed after a wait for the context's instance.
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

/// A size in doubles, padded so that the next array starts on a 128-byte line.
constexpr Index padded(Index size) { return round_up(size, 16); }

}  // namespace detail
}  // namespace knode
