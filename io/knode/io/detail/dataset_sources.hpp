#pragma once

#include <hdf5.h>

namespace knode::io::detail {

/// A virtual dataset and one with external storage keep their elements elsewhere, and HDF5 reads
/// zeros for those that it does not find there. This throws unless all are there, and notes the
/// files that hold them.
void check_sources(hid_t dataset);

}  // namespace knode::io::detail
