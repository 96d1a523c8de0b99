// The module knode._core. It is private: python/knode/_core.pyi describes it for the package.

#include "program.hpp"

namespace {

namespace nb = nanobind;

void set_error(const char* type, const std::exception& error) {
  PyErr_SetObject(nb::module_::import_("knode._errors").attr(type).ptr(),
                  knode::python::to_str(error.what()).ptr());
}

void translate(const std::exception_ptr& thrown, void* /*payload*/) {
  try {
    std::rethrow_exception(thrown);
  } catch (const knode::InputError& error) {
    set_error("InputError", error);
  } catch (const knode::Error& error) {
    set_error("ComputeError", error);
  }
}

}  // namespace

NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  using namespace knode::python;
  // A daemon thread or a traceback may still hold objects at the exit, which is not an error.
  nb::set_leak_warnings(false);
  nb::register_exception_translator(translate);
  module.attr("version") = KNODE_VERSION;
  module.attr("on_gpu") = knode::on_gpu;
  bind_session(module);
  bind_arrays(module);
  nb::class_<Program> program(module, "Program");
  bind_building(module, program);
  bind_evaluation(module, program);
  bind_inference(program);
  bind_workspaces(module);
}
