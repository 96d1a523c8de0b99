#include "commands.hpp"

#include <knode/core/runtime.hpp>
#include <knode/io/input_file.hpp>

#include <iostream>

namespace knode::app {

void info_command() {
  const BackendInfo backend = backend_info();
  std::cout << "knode:    " << KNODE_VERSION << "\nback end: " << backend.name
            << "\ndevice:   " << backend.device << "\nthreads:  " << backend.threads
            << "\nKokkos:   " << backend.kokkos_version << "\nHDF5:     " << io::hdf5_version()
            << '\n';
}

}  // namespace knode::app
