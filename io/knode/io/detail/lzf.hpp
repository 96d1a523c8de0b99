#pragma once

namespace knode::io::detail {

/// Lets HDF5 read what h5py has compressed with LZF, unless it already has that filter. h5py brings
/// its own, so its users seldom have the plug-in.
void offer_lzf();

}  // namespace knode::io::detail
