#pragma once

// Reads the layout that pandas's to_hdf writes. pandas keeps the columns of one type together in a
// block. A block is a matrix in the fixed format, and a field of the dataset "table" in the table
// format.

#include <knode/io/detail/locate.hpp>

namespace knode::io::detail {

struct FrameColumn {
  std::string name;
  std::string dataset, field;
  Location::Column place;
  std::string coded;  ///< "categories" or "times" if the numbers are only codes for those
};

/// Returns the columns of a frame or a series, and no columns for any other group.
std::vector<FrameColumn> frame_columns(hid_t group);
bool is_pandas(hid_t group);
bool is_series(hid_t group);
/// Returns true if the dataset stands for an array without elements, which the fixed format writes
/// as one arbitrary number.
bool stands_for_empty(hid_t dataset);

}  // namespace knode::io::detail
