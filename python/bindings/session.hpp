#pragma once

// knode as a guest in the interpreter. One thread at a time uses the device and HDF5, and it does
// so without the GIL. A thread that waits for its turn has released the GIL, so the two cannot
// deadlock.

#include <knode/core/runtime.hpp>

#include <nanobind/nanobind.h>

#include <functional>
#include <memory>

namespace knode::python {

namespace nb = nanobind;

using Work = std::function<void()>;

/// Waits for this thread's turn and calls `work` without the GIL. The caller holds the GIL.
void exclusively(const Work& work);

/// The same for work on the device, which the first such call starts. Python's signal handlers run
/// meanwhile, and so does `tick`, with the GIL. What they raise stops the work and is passed on.
void compute(const Work& work, const Work& tick = {});

/// Destroys what holds device memory: at once if no computation is running, and else after it.
void retire(std::unique_ptr<void, void (*)(void*)> object);

/// An object that `retire` destroys, so that the garbage collector may drop it at any time.
template <class T, class... Arguments>
std::shared_ptr<T> make_retiring(Arguments&&... arguments) {
  return {new T(std::forward<Arguments>(arguments)...), [](T* object) {
            retire({object, [](void* memory) { delete static_cast<T*>(memory); }});
          }};
}

void bind_session(nb::module_& module);

}  // namespace knode::python
