#pragma once

// Functions that read HDF5 files. If a read fails, they throw an InputError that names the file.

#include <knode/core/host_array.hpp>
#include <knode/core/number_array_ref.hpp>

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace knode::io {

/// Reads an HDF5 dataset of any numeric type as doubles. The path may continue into a field of a
/// compound dataset or a column of a pandas frame, as in "/events/mass".
HostArray read_dataset(const std::filesystem::path& file, const std::string& path);

/// Returns the shape of the array that `read_dataset` would return, without reading the data.
Shape dataset_shape(const std::filesystem::path& file, const std::string& path);
/// Returns the number of rows of a dataset that has one number in each row, such as [n] or [n, 1].
/// Returns nothing for any other shape.
std::optional<Index> column_length(const std::filesystem::path& file, const std::string& path);
/// Reads `count` rows of a dataset's first axis, starting at row `first`.
HostArray read_rows(const std::filesystem::path& file, const std::string& path, Index first,
                    Index count);
/// Reads those rows into `values`, which must have exactly their size.
void read_rows(const std::filesystem::path& file, const std::string& path, Index first, Index count,
               std::span<double> values);

/// Returns the narrowest type that holds a dataset's numbers without changing them.
NumberType dataset_type(const std::filesystem::path& file, const std::string& path);
/// Fills `on_host` with a dataset's rows, starting at row `first`. The numbers are converted to the
/// type of `on_host`.
void read_numbers(const std::filesystem::path& file, const std::string& path, Index first,
                  const NumberArrayRef& on_host);
/// Reads a matrix in blocks, and calls use(row, column, block) with each block and the position of
/// its first element. The blocks have the shape in which the file is read fastest.
void read_blocks(const std::filesystem::path& file, const std::string& path,
                 const std::function<void(Index, Index, const ConstArrayRef&)>& use);
/// Reads a dataset of strings of fixed or variable length. A dataset of integers is returned as
/// their decimal digits.
std::vector<std::string> read_texts(const std::filesystem::path& file, const std::string& path);

/// Reads an attribute of a group or a dataset that holds one string. Returns nothing if there is no
/// attribute of that name.
std::optional<std::string> read_attribute(const std::filesystem::path& file,
                                          const std::string& path, const std::string& name);
/// Reads an attribute that holds numbers. Returns nothing if there is no attribute of that name.
std::optional<std::vector<double>> read_number_attribute(const std::filesystem::path& file,
                                                         const std::string& path,
                                                         const std::string& name);

/// Returns true if the path names a dataset, and false if it names a group or nothing at all.
bool is_dataset(const std::filesystem::path& file, const std::string& path);

/// Returns true if the file is in HDF5's format. Throws if the file cannot be read at all.
bool is_hdf5(const std::filesystem::path& file);

/// Returns the names in a group of an HDF5 file, or the columns of a pandas frame or a compound
/// table, in alphabetical order.
std::vector<std::string> list_group(const std::filesystem::path& file,
                                    const std::string& group = "/");

/// Returns the version of the HDF5 library in use, such as "1.10.8".
std::string hdf5_version();

}  // namespace knode::io
