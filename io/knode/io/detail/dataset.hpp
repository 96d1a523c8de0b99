#pragma once

#include <knode/io/detail/locate.hpp>

#include <functional>

namespace knode::io::detail {

/// The numbers at a path of an HDF5 file: a dataset, a field of one, or a column of pandas.
class Dataset {
 public:
  explicit Dataset(Located found);

  const Shape& shape() const { return shape_; }
  /// The narrowest type that holds the numbers as they are.
  NumberType type() const { return narrowest_; }
  /// False for a scalar, even if that is an array.
  bool has_rows() const { return stored_.rank() > 0; }
  /// Throws unless it has those rows.
  Shape shape_of_rows(Index first, Index count) const;

  void read(double* values) const;
  void read_rows(NumberType wanted, Index first, Index count, void* values) const;
  void read_blocks(const std::function<void(Index, Index, const ConstArrayRef&)>& use) const;

 private:
  /// From the stored type towards the numbers: into a field, or into an array.
  struct Step {
    std::string field;
    std::vector<hsize_t> extents;
  };

  void describe(hid_t type, std::span<const std::string> fields);
  Handle memory_type(hid_t number) const;
  void read_part(NumberType wanted, Index row, Index column, const Shape& part, void* values) const;

  Located found_;
  std::vector<Step> steps_;
  Shape stored_;  ///< of the dataset
  Shape whole_;   ///< with the axes of its arrays
  Shape shape_;   ///< without the block's other columns
  NumberType narrowest_ = NumberType::float64;
  bool is_bitfield_ = false;
};

}  // namespace knode::io::detail
