#pragma once

#include <knode/core/host_array.hpp>
#include <knode/core/number_array_ref.hpp>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace knode::io {

/// Reads an HDF5 dataset of any numeric type as doubles. The path may go on into a field of a
/// compound dataset or to a column of a pandas frame, as in "/events/mass".
HostArray read_dataset(const std::filesystem::path& file, const std::string& path);

/// The shape that `read_dataset` would give.
Shape dataset_shape(const std::filesystem::path& file, const std::string& path);
/// The length of a dataset that has one number in each row; empty for any other shape.
std::optional<Index> column_length(const std::filesystem::path& file, const std::string& path);
/// Reads only these rows of a dataset's first axis.
HostArray read_rows(const std::filesystem::path& file, const std::string& path, Index first,
                    Index count);
/// The same into memory that has room for them.
void read_rows(const std::filesystem::path& file, const std::string& path, Index first, Index count,
               std::span<double> values);

/// The narrowest type that holds a dataset's numbers as they are.
NumberType dataset_type(const std::filesystem::path& file, const std::string& path);
/// Reads as many rows as `on_host` has, from row `first` on, as its type of number.
void read_numbers(const std::filesystem::path& file, const std::string& path, Index first,
                  const NumberArrayRef& on_host);
/// Calls use(row, column, block) for the parts of a matrix, in whatever shape the file reads best.
void read_blocks(const std::filesystem::path& file, const std::string& path,
                 const std::function<void(Index, Index, const ConstArrayRef&)>& use);
/// A dataset of texts, of fixed or variable length, or of integers in their place.
std::vector<std::string> read_texts(const std::filesystem::path& file, const std::string& path);

/// An attribute of a group or a dataset that holds one text; empty if there is none of that name.
std::optional<std::string> read_attribute(const std::filesystem::path& file,
                                          const std::string& path, const std::string& name);
/// The same for one that holds numbers.
std::optional<std::vector<double>> read_number_attribute(const std::filesystem::path& file,
                                                         const std::string& path,
                                                         const std::string& name);

/// False too if there is nothing of that name.
bool is_dataset(const std::filesystem::path& file, const std::string& path);

/// Throws if the file cannot be read at all.
bool is_hdf5(const std::filesystem::path& file);

/// The names in a group of an HDF5 file, or the columns of a pandas frame or a compound table, in
/// alphabetical order.
std::vector<std::string> list_group(const std::filesystem::path& file,
                                    const std::string& group = "/");

/// Of the library in use.
std::string hdf5_version();

}  // namespace knode::io
