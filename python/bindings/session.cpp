#include "session.hpp"

#include <knode/core/activity.hpp>
#include <knode/core/detail/interruption.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/parallel/ranks.hpp>

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <pthread.h>

#include <mutex>

namespace knode::python {
namespace {

using namespace std::chrono_literals;
using Retired = std::unique_ptr<void, void (*)(void*)>;

struct Session {
  /// Lets one thread at a time use knode. It is recursive, because Python code makes further calls
  /// within `together`.
  std::recursive_timed_mutex mutex;
  RuntimeOptions options;
  std::optional<Runtime> runtime;
  std::optional<Activity> activity;
  std::atomic<bool> has_started = false, has_ended = false, is_forked = false;

  std::mutex retired_mutex;
  std::vector<Retired> retired;

  // The GIL guards these.
  int calls = 0;
  std::optional<std::thread::id> exiting_thread;  ///< the one that shuts the interpreter down
};

// The session is never destroyed, since objects may be dropped at any point of the interpreter's
// exit.
Session& session = *new Session;
thread_local bool is_computing = false;

template <class Action>
class ScopeExit {
 public:
  explicit ScopeExit(Action action) : action_(action) {}
  ~ScopeExit() { action_(); }
  ScopeExit(const ScopeExit&) = delete;
  ScopeExit& operator=(const ScopeExit&) = delete;

 private:
  Action action_;
};

// The caller must hold `session.mutex`.
void destroy_retired() {
  while (true) {
    std::vector<Retired> objects;
    if (const std::lock_guard lock(session.retired_mutex); session.retired.empty()) {
      return;
    } else {
      objects.swap(session.retired);
    }
    std::optional<detail::DeviceScope> device;
    if (session.runtime) device.emplace();
    objects.clear();
  }
}

// Runs Python's signal handlers, and throws any exception that is pending. The caller must hold the
// GIL. While the interpreter shuts down, other threads get SystemExit, which ends a daemon thread
// silently.
void raise_pending() {
  if (session.exiting_thread && session.exiting_thread != std::this_thread::get_id())
    PyErr_SetNone(PyExc_SystemExit);
  if (PyErr_Occurred() || PyErr_CheckSignals() != 0) throw nb::python_error();
}

// Waits until all calls have left knode. The interpreter would otherwise kill a daemon thread in
// the middle of a call.
void close() {
  session.exiting_thread = std::this_thread::get_id();
  while (session.calls > 0 && !session.is_forked) {
    const nb::gil_scoped_release release;
    std::this_thread::sleep_for(1ms);
  }
}

void finalize() {
  session.has_ended = true;
  if (session.is_forked) return;
  session.activity.reset();
  session.runtime.reset();
}

// Calls `work` on all ranks of a communicator, which share the computations in it.
nb::object together(int communicator, const nb::callable& work) {
  nb::object result;
  std::exception_ptr own_error;
  try {
    exclusively([&] {
      const Ranks ranks(communicator);
      Ranks::together([&] {
        const nb::gil_scoped_acquire gil;
        try {
          result = work();
        } catch (const nb::python_error& error) {
          own_error = std::current_exception();
          const std::string message = nb::repr(error.value()).c_str();
          if (error.matches(PyExc_ValueError)) throw InputError(message);
          throw ComputeError(message);
        }
      });
    });
  } catch (const Error&) {
    if (!own_error) throw;
  }
  if (own_error) std::rethrow_exception(own_error);
  return result;
}

nb::dict info() {
  BackendInfo backend;
  compute([&] { backend = backend_info(); });
  nb::dict facts;
  facts["backend"] = backend.name;
  facts["device"] = backend.device;
  facts["threads"] = backend.threads;
  facts["kokkos"] = backend.kokkos_version;
  facts["mpi"] = has_mpi;
  facts["minuit2"] = has_minuit2;
  return facts;
}

nb::tuple stop_counting() {
  Index up = 0, down = 0, allocated = 0, launches = 0;
  compute([&] {
    if (!session.activity) return;
    up = session.activity->bytes(Event::Kind::upload);
    down = session.activity->bytes(Event::Kind::download);
    allocated = session.activity->bytes(Event::Kind::allocation);
    launches = session.activity->count(Event::Kind::launch);
    session.activity.reset();
  });
  return nb::make_tuple(up, down, allocated, launches);
}

void configure(std::optional<int> threads, std::optional<int> device) {
  exclusively([&] {
    detail::require(!session.runtime,
                    "the threads and the device must be chosen before knode first computes");
    session.options = {threads, device};
  });
}

}  // namespace

void exclusively(const Work& work) {
  if (session.is_forked) {
    throw ComputeError(
        "this process is a fork of one in which knode had already computed, and neither OpenMP nor "
        "CUDA survives that; use multiprocessing's start method 'spawn'");
  }
  if (is_computing)
    throw ComputeError("knode was called again while it computes, as from a signal handler");
  if (session.exiting_thread) raise_pending();
  ++session.calls;
  const ScopeExit leave([] { --session.calls; });
  const nb::gil_scoped_release release;
  std::unique_lock lock(session.mutex, std::try_to_lock);
  while (!lock && !lock.try_lock_for(50ms)) {
    const nb::gil_scoped_acquire gil;
    raise_pending();
  }
  const ScopeExit clean_up(destroy_retired);
  work();
}

void compute(const Work& work, const Work& tick) {
  std::exception_ptr raised;
  const auto should_stop = [&raised, &tick] {
    const nb::gil_scoped_acquire gil;
    try {
      raise_pending();
      if (tick) tick();
    } catch (...) {
      raised = std::current_exception();
    }
    return raised != nullptr;
  };
  try {
    exclusively([&] {
      if (!session.runtime) session.runtime.emplace(session.options);
      session.has_started = is_computing = true;
      const ScopeExit done([] { is_computing = false; });
      const detail::DeviceScope device;
      const detail::InterruptScope interrupts(should_stop);
      work();
    });
  } catch (...) {
    if (!raised) throw;
  }
  if (raised) std::rethrow_exception(raised);
}

void retire(Retired object) {
  // Kokkos can no longer free anything, so the memory is released when the process ends.
  if (session.has_ended || session.is_forked) {
    [[maybe_unused]] void* const abandoned = object.release();
    return;
  }
  {
    const std::lock_guard lock(session.retired_mutex);
    session.retired.push_back(std::move(object));
  }
  if (const std::unique_lock lock(session.mutex, std::try_to_lock); lock && !is_computing)
    destroy_retired();
}

void bind_session(nb::module_& module) {
  nb::module_::import_("atexit").attr("register")(nb::cpp_function(close));
  Py_AtExit(finalize);
  pthread_atfork(nullptr, nullptr,
                 [] { session.is_forked = session.calls > 0 || session.has_started; });
  module.def("configure", configure, nb::arg().none(), nb::arg().none());
  module.def("info", info);
  module.def("together", together);
  module.def("start_counting", [] {
    compute([] {
      detail::require(!session.activity, "the activity is already being counted");
      session.activity.emplace();
    });
  });
  module.def("stop_counting", stop_counting);
  module.def("device", [] {
    int number = 0;
    std::uintptr_t stream = 0;
    compute([&] {
      number = detail::device_number();
      stream = detail::stream_handle();
    });
    return nb::make_tuple(number, stream);
  });
}

}  // namespace knode::python
