#pragma once

#include <hdf5.h>

namespace knode::io::detail {

/// Registers a decoder for h5py's LZF compression unless HDF5 already has that filter, and prepares
/// it for this dataset. h5py brings its own filter, so its users seldom have the plug-in. Call this
/// before each read.
void register_lzf(hid_t dataset);

}  // namespace knode::io::detail
