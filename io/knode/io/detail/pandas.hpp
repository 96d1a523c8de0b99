#pragma once

// What pandas's to_hdf writes. It keeps the columns of one type together in a block, which is a
// matrix in the fixed format, and a field of the dataset "table" in the table format.

#include <knode/io/detail/locate.hpp>

namespace knode::io::detail {

struct FrameColumn {
  std::string name;
  std::string dataset, field;
  Located::Column place;
  std::string coded;  ///< "categories" or "times" if its numbers only stand for such
};

/// None unless the group is a frame or a series.
std::vector<FrameColumn> frame_columns(hid_t group);
bool is_pandas(hid_t group);
bool is_series(hid_t group);
/// In the fixed format, an array without elements is written as one arbitrary number.
bool stands_for_empty(hid_t dataset);

}  // namespace knode::io::detail
