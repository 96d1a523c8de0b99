#pragma once

// Lets knode share the process with the interpreter. A lock lets one thread at a time use the
// device and HDF5, and that thread works without the GIL. A thread releases the GIL before it waits
// for the lock, so the two cannot deadlock.

#include <knode/core/runtime.hpp>

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>

namespace knode::python {

namespace nb = nanobind;

using Work = std::function<void()>;

/// Waits for the lock, and calls `work` without the GIL. The caller must hold the GIL.
void exclusively(const Work& work);

/// Like `exclusively`, for work on the device. The first call starts the device. During the work,
/// Python's signal handlers and `tick` run regularly, with the GIL. If one of them raises an
/// exception, the work stops and the exception is passed on.
void compute(const Work& work, const Work& tick = {});

/// Destroys an object that holds device memory. That happens at once if no computation is running,
/// and otherwise after the computation.
void retire(std::unique_ptr<void, void (*)(void*)> object);

/// Makes an object whose deleter calls `retire`, so that the garbage collector may drop it at any
/// time.
template <class T, class... Arguments>
std::shared_ptr<T> make_retiring(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [](T* object) {
            retire({object, [](void* memory) { delete static_cast<T*>(memory); }});
          }};
}

void bind_session(nb::module_& module);

}  // namespace knode::python
