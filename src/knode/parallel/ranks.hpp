#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <string>
#include <vector>

namespace knode {

/// Joins the processes that mpirun started, for as long as it lives. Without mpirun, or with a
/// single task, there is one rank and MPI is left alone. Make it on every rank and before the
/// Runtime, which then gives each rank its own GPU and its share of the cores. A program may also
/// initialise MPI itself first.
class Ranks {
 public:
  Ranks();
  /// Joins only the processes of one communicator, which is given as by MPI_Comm_c2f.
  explicit Ranks(int communicator_handle);
  ~Ranks();
  Ranks(const Ranks&) = delete;
  Ranks& operator=(const Ranks&) = delete;

  /// Without a Ranks object, these are 0 and 1.
  static int own();
  static int count();
  /// How many of them run on this machine.
  static int neighbours();
  /// What the user should be told: that a launcher has started several tasks which MPI does not
  /// join, so that each of them does all the work.
  static std::vector<std::string> warnings();

  /// Calls `work` on every rank. If it throws on any of them, the others stop at their next
  /// exchange, and all throw the error of the lowest rank that had one. Calls do not nest.
  static void together(const std::function<void()>& work);
};

namespace detail::parallel {

/// While it lives, this rank works on its own: it counts as the only one, and makes no exchanges.
class Alone {
 public:
  Alone();
  ~Alone();
  Alone(const Alone&) = delete;
  Alone& operator=(const Alone&) = delete;

 private:
  int own_, count_;
};

/// How many ranks may run on any of this rank's cores, counting this one.
int ranks_on_same_cores();

/// Exchanges, which every rank makes with as many values. Each leaves the same result on all.
void sum_over_ranks(std::span<double> values);
void max_over_ranks(std::span<double> values);
void take_from_first_rank(std::span<double> values);
/// An exchange too, but it only replaces the first rank's values, with those of rank `from`.
void send_to_first_rank(int from, std::span<double> values);

/// An exchange in which the sizes may differ. Every rank gets the bytes of all, in their order.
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
