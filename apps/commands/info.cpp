#include "commands.hpp"

#include <knode/core/detail/text.hpp>
#include <knode/core/runtime.hpp>
#include <knode/io/input_file.hpp>
#include <knode/parallel/ranks.hpp>

#include <iostream>

namespace knode::app {

void info_command() {
  const BackendInfo backend = backend_info();
  std::cout << "knode:    " << KNODE_VERSION << "\nback end: " << backend.name
            << "\ndevice:   " << backend.device << "\nthreads:  " << backend.threads
            << "\nKokkos:   " << backend.kokkos_version << "\nHDF5:     " << io::hdf5_version()
            << "\nMPI:      " << (has_mpi ? detail::text("yes, ranks: ", Ranks::count()) : "no")
            << "\nMinuit2:  " << (has_minuit2 ? "yes" : "no") << '\n';
}

}  // namespace knode::app
