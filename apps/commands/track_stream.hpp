#pragma once

#include "tool_output.hpp"
#include "tools.hpp"

#include <knode/io/detail/units.hpp>
#include <knode/parallel/detail/pipeline.hpp>

namespace knode::app {

/// Reads the tracks of a file one chunk at a time, runs kernels on each chunk, and writes the
/// results to the output file.
class TrackStream {
 public:
  enum class Need { required, optional };
  enum class Per { track, event };

  /// A chunk's arrays by their names. The array for a name that was not added is null.
  class Arrays {
   public:
    ArrayRef operator[](const std::string& name) const;

   private:
    friend class TrackStream;
    std::map<std::string, ArrayRef> arrays_;
  };
  using Compute = std::function<void(const Context&, const Arrays& inputs, const Arrays& results)>;

  /// The output must not replace the `other_inputs`.
  TrackStream(const JobFlags& job_flags, const StreamFlags& flags,
              std::vector<std::filesystem::path> other_inputs);

  /// Adds an input whose rows must have the shape `wanted`, if that is given. Returns the shape of
  /// its rows, or nothing if an optional dataset is missing. The first input sets the number of
  /// tracks.
  std::optional<Shape> add_input(const std::string& name, Need need,
                                 const std::optional<Shape>& wanted = {});
  /// Adds a required input with three numbers in each row. Its flag may name three columns, as in
  /// "px,py,pz".
  void add_vectors(const std::string& name);
  /// Adds an input like `add_input`, and returns true if it exists. This input may also hold a
  /// single row for all tracks, or its flag may give a number.
  bool add_shared_input(const std::string& name, Need need, const Shape& row);
  /// Converts the input that was added last from the unit that its dataset names, or else from the
  /// unit `usual`. Returns the size of that unit.
  double convert(const io::detail::Units& units, double usual);
  /// Adds the input "offsets" and returns true, if the file has it. Chunks then hold whole events.
  bool add_events();

  /// Adds the result /outputs/NAME. If the name ends in "/status", the summary counts how often
  /// each status occurs.
  void add_result(const std::string& name, Per per, const Shape& row);
  /// Adds a result that is a copy of the input that was added last.
  void add_copy(const std::string& name);

  /// Calls `compute` for each chunk, and then prints and saves the results.
  void run(const Compute& compute);

 private:
  struct Input {
    std::string name, path;
    Shape row;
    std::optional<HostArray> shared;
    double unit = 1;
    std::vector<std::string> columns;  ///< the paths of its columns, if it is not one dataset
  };
  struct Result {
    std::string name;
    Per per;
    Shape row;
    std::vector<Index> status_counts;
  };
  /// Numbers of tracks and events: those in a chunk, or those before a boundary between chunks.
  struct Counts {
    Index track, event;

    Index operator[](Per per) const { return per == Per::track ? track : event; }
  };

  std::string path_of(const std::string& dataset) const;
  std::optional<std::string> find(const std::string& name, Need need) const;
  void require(bool condition, const std::string& path, const std::string& message) const;
  void split_into_chunks();
  Counts size(Index chunk) const;
  detail::parallel::Pipeline::Shapes shapes(Index chunk) const;
  void read_rows(const Input& input, Index first, Index count, std::span<double> values) const;
  void read(Index chunk, const detail::parallel::Pipeline::Arrays& arrays) const;
  void write(Index chunk, const detail::parallel::Pipeline::Arrays& arrays);
  void write_copies();
  void count_statuses();

  const StreamFlags& flags_;
  DataSource group_;
  std::vector<std::string> names_;  ///< the names of the datasets in the group
  ToolOutput output_;
  std::vector<Input> inputs_;
  std::vector<Result> results_;
  std::map<std::string, Input> copies_;  ///< by the results' names
  Index tracks_ = 0;
  std::vector<double> offsets_;
  std::vector<Counts> boundaries_;  ///< the start of each chunk, and the end of the last
};

}  // namespace knode::app
