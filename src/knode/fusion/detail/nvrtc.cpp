#include <knode/core/detail/text.hpp>
#include <knode/fusion/detail/nvrtc.hpp>

#include <dlfcn.h>

namespace knode::detail::fusion {

Nvrtc::Nvrtc(const std::string& library) : library_(dlopen(library.c_str(), RTLD_LAZY)) {
  if (!library_) throw ComputeError(text("NVRTC cannot be loaded: ", dlerror()));
}

// Each of NVRTC's functions returns 0 or the number of an error.
template <class... Arguments>
void Nvrtc::call(const char* name, Arguments... arguments) const {
  const auto function = reinterpret_cast<int (*)(Arguments...)>(dlsym(library_, name));
  if (!function) throw ComputeError(text("NVRTC has no function ", name));
  if (const int error = function(arguments...); error != 0)
    throw ComputeError(text(name, " failed with error ", error));
}

int Nvrtc::version() const {
  int major = 0, minor = 0;
  call("nvrtcVersion", &major, &minor);
  return 1000 * major + 10 * minor;
}

std::string Nvrtc::compile(const std::string& source, int architecture) const {
  const char* const* no_headers = nullptr;
  void* program = nullptr;
  call("nvrtcCreateProgram", &program, source.c_str(), "knode_fused.cu", 0, no_headers, no_headers);
  const auto fetch = [&](const char* size_function, const char* function) {
    std::size_t size = 0;
    call(size_function, program, &size);
    std::string bytes(size, '\0');
    call(function, program, bytes.data());
    return bytes;
  };
  const std::string target = text("--gpu-architecture=sm_", architecture);
  const char* const options[] = {target.c_str(), "--std=c++17"};
  std::string code, failure;
  try {
    call("nvrtcCompileProgram", program, static_cast<int>(std::size(options)), std::data(options));
    code = fetch("nvrtcGetCUBINSize", "nvrtcGetCUBIN");
  } catch (const ComputeError& error) {
    const std::string log = fetch("nvrtcGetProgramLogSize", "nvrtcGetProgramLog");
    failure = text(error.what(), ": ", log.substr(0, log.find('\0')));
  }
  call("nvrtcDestroyProgram", &program);
  if (!failure.empty()) throw ComputeError(failure);
  return code;
}

}  // namespace knode::detail::fusion
