#pragma once

#include <hdf5.h>

namespace knode::io::detail {

/// Throws unless all elements of a virtual dataset, or of a dataset with external storage, can be
/// found. HDF5 itself would read zeros for the missing ones. The files that hold the elements are
/// recorded as parts of the current input (see reached_files.hpp).
void check_sources(hid_t dataset);

}  // namespace knode::io::detail
