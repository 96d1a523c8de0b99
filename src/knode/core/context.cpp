#include <knode/core/context.hpp>
#include <knode/core/error.hpp>
#include <knode/core/runtime.hpp>

#include <algorithm>

namespace knode {

Scratch::Scratch(const Context& context, Index size)
    : context_(context), size_(detail::padded(size)) {
  if (size == 0) return;
  detail::Workspace* workspace = context.workspace_;
  if (!workspace) {
    own_ = detail::Buffer("knode::scratch", size);
    data_ = own_.data();
    return;
  }
  const Index wanted = std::max(workspace->peak, size_);
  if (workspace->elastic && workspace->used == 0 && workspace->memory.size() < wanted) {
    fence(context.space());
    workspace->memory = {};
    workspace->memory = detail::Buffer("knode::scratch_pool", wanted);
  }
  if (workspace->measuring) {
    // This pointer is never dereferenced. It still has to be distinct, because kernels take a null
    // pointer to mean "not needed", and equal pointers to mean the same array.
    data_ = reinterpret_cast<double*>(workspace) + workspace->used;
  } else if (workspace->used + size_ <= workspace->memory.size()) {
    data_ = workspace->memory.data() + workspace->used;
  } else if (workspace->elastic) {
    own_ = detail::Buffer("knode::scratch", size);
    data_ = own_.data();
  } else {
    throw Error("a node asks for more scratch memory than it did in its dry run");
  }
  workspace->used += size_;
  workspace->peak = std::max(workspace->peak, workspace->used);
}

Scratch::~Scratch() {
  if (context_.workspace_) context_.workspace_->used -= size_;
  if (own_.data()) fence(context_.space());
}

detail::Workspace* detail::workspace_of(const Context& context) { return context.workspace_; }

}  // namespace knode
