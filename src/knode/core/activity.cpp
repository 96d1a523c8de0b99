#include <knode/core/activity.hpp>
#include <knode/core/detail/memory.hpp>
#include <knode/core/detail/text.hpp>

#include <Kokkos_Core.hpp>

#include <cstring>

namespace knode {

namespace tools = Kokkos::Tools::Experimental;
using Kokkos::Tools::SpaceHandle;

struct Activity::Callbacks {
  static inline Activity* current = nullptr;
  static inline tools::EventSet loaded;
  // A kernel or a copy inside a copy is a part of that copy, and does not count as another event.
  static inline int open_copies = 0;

  static void note(Event::Kind kind, const char* label, std::uint64_t bytes) {
    Total& total = current->totals_[static_cast<int>(kind)];
    ++total.count;
    total.bytes += static_cast<Index>(bytes);
    if (current->keep_events_) current->events_.push_back({kind, label, static_cast<Index>(bytes)});
  }

  // Calls the callback of the tool that was loaded before, if that has one.
  template <class Callback, class... Arguments>
  static void pass_on(Callback callback, Arguments... arguments) {
    if (callback) callback(arguments...);
  }

  template <auto begin>
  static void launch(const char* label, std::uint32_t device, std::uint64_t* kernel) {
    if (open_copies == 0) note(Event::Kind::launch, label, 0);
    pass_on(loaded.*begin, label, device, kernel);
  }

  // A CPU has only one memory space, so there only knode's label tells the direction of a copy.
  static void copy(SpaceHandle to, const char* label, const void* target, SpaceHandle from,
                   const char* source_label, const void* source, std::uint64_t bytes) {
    pass_on(loaded.begin_deep_copy, to, label, target, from, source_label, source, bytes);
    if (open_copies++ > 0) return;
    const bool down = on_gpu ? std::strstr(to.name, "Host") != nullptr
                             : std::strcmp(label, detail::download_label) == 0;
    note(down ? Event::Kind::download : Event::Kind::upload, label, bytes);
  }

  static void end_copy() {
    --open_copies;
    pass_on(loaded.end_deep_copy);
  }

  // Every CUDA team launch asks for its global scratch, which for knode is 0 bytes.
  static void allocate(SpaceHandle space, const char* label, const void* memory,
                       std::uint64_t bytes) {
    if (bytes > 0) note(Event::Kind::allocation, label, bytes);
    pass_on(loaded.allocate_data, space, label, memory, bytes);
  }
};

Activity::Activity(bool keep_events) : keep_events_(keep_events) {
  detail::require(!Callbacks::current, "only one knode::Activity can exist at a time");
  Callbacks::current = this;
  Callbacks::loaded = tools::get_callbacks();
  tools::EventSet callbacks = Callbacks::loaded;
  callbacks.begin_parallel_for = Callbacks::launch<&tools::EventSet::begin_parallel_for>;
  callbacks.begin_parallel_reduce = Callbacks::launch<&tools::EventSet::begin_parallel_reduce>;
  callbacks.begin_parallel_scan = Callbacks::launch<&tools::EventSet::begin_parallel_scan>;
  callbacks.begin_deep_copy = Callbacks::copy;
  callbacks.end_deep_copy = Callbacks::end_copy;
  callbacks.allocate_data = Callbacks::allocate;
  tools::set_callbacks(callbacks);
}

Activity::~Activity() {
  tools::set_callbacks(Callbacks::loaded);
  Callbacks::current = nullptr;
}

}  // namespace knode
