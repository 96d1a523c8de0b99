#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace knode {

/// Connects the processes that mpirun has started, for as long as it exists. Without mpirun, or
/// with a single task, there is one rank and MPI is not started. Make a Ranks object on every rank
/// before the Runtime, which then gives each rank its own GPU and its share of the cores. A program
/// may also initialise MPI itself first.
class Ranks {
 public:
  Ranks();
  /// Connects only the processes of one communicator. The handle is what MPI_Comm_c2f returns.
  explicit Ranks(int communicator_handle);
  ~Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  /// These return the number of this rank and the count of ranks. Without a Ranks object, they are
  /// 0 and 1.
  static int own();
  static int count();
  /// Returns the number of ranks on this machine, including this one.
  static int neighbours();
  /// Returns a warning for the user if a launcher has started several tasks that MPI does not
  /// connect, so that each of them does all the work.
  static std::vector<std::string> warnings();

  /// Calls `work` on every rank. If `work` throws on any rank, the other ranks stop at their next
  /// exchange. All ranks then throw the error of the lowest rank that had one. Calls must not be
  /// nested.
  static void together(const std::function<void()>& work);
};

namespace detail::parallel {

/// While an Alone exists, this rank works on its own. It counts as the only rank, and makes no
/// exchanges.
class Alone {
 public:
  Alone();
  ~Alone();
  Alone(const Alone&) = delete;
  Alone& operator=(const Alone&) = delete;

 private:
  int own_, count_;
};

/// Returns the number of ranks that may run on any of this rank's cores, including this one.
int ranks_on_same_cores();

/// These are exchanges (collective operations), so every rank must call them with the same number
/// of values. Each leaves the same result on all ranks.
void sum_over_ranks(std::span<double> values);
void max_over_ranks(std::span<double> values);
void take_from_first_rank(std::span<double> values);
/// This is an exchange too, but it only replaces the first rank's values by those of rank `from`.
void send_to_first_rank(int from, std::span<double> values);

/// In this exchange, the sizes may differ. Every rank gets the bytes of all ranks, in the order of
/// the ranks.
std::vector<std::byte> gather_from_ranks(std::span<const std::byte> own);

template <class T>
std::vector<T> gather_from_ranks(const std::vector<T>& own) {
  const std::vector<std::byte> bytes = gather_from_ranks(std::as_bytes(std::span(own)));
  std::vector<T> all(bytes.size() / sizeof(T));
  std::ranges::copy(bytes, std::as_writable_bytes(std::span(all)).begin());
  return all;
}

}  // namespace detail::parallel
}  // namespace knode
