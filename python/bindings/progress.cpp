#include "progress.hpp"

namespace knode::python {
namespace {

nb::module_ console() { return nb::module_::import_("knode._console"); }

void write(const std::string& text) {
  const nb::gil_scoped_acquire gil;
  console().attr("write_progress")(text.c_str());
}

}  // namespace

Progress::Progress(const char* activity)
    : activity_(activity), meter_(write, nb::cast<bool>(console().attr("is_terminal")())) {}

Progress::~Progress() {
  try {
    meter_.clear();
  } catch (const std::exception&) {
    // The call's own result or error matters more than a progress line that was not cleared.
  }
}

}  // namespace knode::python
