#pragma once

#include <hdf5.h>

namespace knode::io::detail {

/// Lets HDF5 read this dataset if h5py has compressed it with LZF, unless HDF5 already has that
/// filter. h5py brings its own, so its users seldom have the plug-in. Call it before each read.
void offer_lzf(hid_t dataset);

}  // namespace knode::io::detail
