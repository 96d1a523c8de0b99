#include <knode/config.hpp>
#include <knode/core/detail/process.hpp>
#include <knode/core/detail/text.hpp>
#include <knode/parallel/ranks.hpp>

#if KNODE_ENABLE_MPI
#include <mpi.h>
#include <sched.h>
#endif

#include <algorithm>
#include <cstdlib>
#include <exception>
#include <utility>

namespace knode {
namespace {

struct World {
  int own = 0, count = 1, neighbours = 1, on_same_cores = 1;
  std::string launcher_variable;
} world;

std::optional<double> number_in(const char* variable) {
  const char* value = std::getenv(variable);
  return value ? detail::parse_number(value) : std::nullopt;
}

// The number of tasks that the launcher has started, if its environment variables say so. mpirun
// itself may run under srun, so Slurm's variable is tried last.
struct TaskCount {
  const char* variable = nullptr;
  double tasks = 0;

  TaskCount() {
    for (const char* name : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS"}) {
      if (variable || !number_in(name)) continue;
      variable = name;
      tasks = number_in(name).value_or(0);
    }
  }
};

// Returns "NAME=value" for an environment variable which shows that this is one of several tasks,
// or an empty text. Call it before MPI starts, because MPI sets some of these variables itself.
std::string launcher_variable() {
  const TaskCount launched;
  const char* variable = launched.tasks > 1 ? launched.variable : nullptr;
  for (const char* rank : {"PMIX_RANK", "PMI_RANK", "SLURM_PROCID"}) {
    if (!launched.variable && number_in(rank) > 0) variable = rank;
  }
  return variable ? detail::text(variable, "=", std::getenv(variable)) : "";
}

}  // namespace

int Ranks::own() { return world.own; }
int Ranks::count() { return world.count; }
int Ranks::neighbours() { return world.neighbours; }
int detail::parallel::ranks_on_same_cores() { return world.on_same_cores; }

detail::parallel::Alone::Alone()
    : own_(std::exchange(world.own, 0)), count_(std::exchange(world.count, 1)) {}

detail::parallel::Alone::~Alone() {
  world.own = own_;
  world.count = count_;
}

std::vector<std::string> Ranks::warnings() {
  if (world.count > 1 || world.launcher_variable.empty()) return {};
  return {detail::text(
      world.launcher_variable,
      " says that several tasks were started, but they are separate runs, and each repeats the "
      "whole job; to share the work, ",
      has_mpi ? "start them with the mpirun of knode's MPI library, or with srun --mpi=pmix"
              : "configure knode with KNODE_ENABLE_MPI")};
}

#if KNODE_ENABLE_MPI

namespace {

MPI_Comm communicator = MPI_COMM_NULL;
bool initialised_here = false;
std::exception_ptr shared_error;

struct Failure {
  std::string message;
  int bad_input = 0;
};

// Asks whether any rank has failed, and if so throws that rank's error on all ranks. Every exchange
// starts with this one. A rank that has failed can therefore join the next exchange of the others,
// without knowing what it is. `values` is the size of that exchange, which must be the same on all
// ranks.
void check_for_failures(const std::optional<Failure>& own, long values) {
  if (shared_error) std::rethrow_exception(shared_error);
  long least[] = {own ? world.own : world.count, values, -values};
  MPI_Allreduce(MPI_IN_PLACE, least, 3, MPI_LONG, MPI_MIN, communicator);
  const int first = static_cast<int>(least[0]);
  if (first == world.count) {
    if (least[1] == -least[2]) return;
    shared_error = std::make_exception_ptr(
        ComputeError("the ranks are out of step: all must make the same requests"));
    std::rethrow_exception(shared_error);
  }

  auto [message, bad_input] = own.value_or(Failure());
  int header[] = {static_cast<int>(message.size()), bad_input};
  MPI_Bcast(header, 2, MPI_INT, first, communicator);
  message.resize(header[0]);
  MPI_Bcast(message.data(), header[0], MPI_CHAR, first, communicator);
  if (first > 0) message = detail::text("rank ", first, ": ", message);
  shared_error = header[1] != 0 ? std::make_exception_ptr(InputError(message))
                                : std::make_exception_ptr(ComputeError(message));
  std::rethrow_exception(shared_error);
}

// Calls call(data, count) for pieces whose counts fit an int.
template <class T, class Call>
void exchange(std::span<T> values, Call call) {
  if (world.count == 1) return;
  check_for_failures(std::nullopt, std::ssize(values));
  constexpr std::size_t piece = 1 << 24;
  for (std::size_t first = 0; first < values.size(); first += piece) {
    call(&values[first], static_cast<int>(std::min(piece, values.size() - first)));
  }
}

void reduce(std::span<double> values, MPI_Op operation) {
  exchange(values, [&](double* data, int count) {
    MPI_Allreduce(MPI_IN_PLACE, data, count, MPI_DOUBLE, operation, communicator);
  });
}

int count_on_same_cores(MPI_Comm machine) {
  cpu_set_t own{};
  sched_getaffinity(0, sizeof(own), &own);
  std::vector<cpu_set_t> all(world.neighbours);
  MPI_Allgather(&own, sizeof(own), MPI_BYTE, all.data(), sizeof(own), MPI_BYTE, machine);
  const auto overlaps = [&](cpu_set_t other) {
    CPU_AND(&other, &other, &own);
    return CPU_COUNT(&other) > 0;
  };
  return std::max(static_cast<int>(std::ranges::count_if(all, overlaps)), 1);
}

void check_not_joined() {
  detail::require(communicator == MPI_COMM_NULL, "there can be only one knode::Ranks at a time");
}

void join(MPI_Comm processes) {
  MPI_Comm_dup(processes, &communicator);
  MPI_Comm_rank(communicator, &world.own);
  MPI_Comm_size(communicator, &world.count);
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(communicator, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  MPI_Comm_size(machine, &world.neighbours);
  world.on_same_cores = count_on_same_cores(machine);
  MPI_Comm_free(&machine);
}

}  // namespace

Ranks::Ranks() {
  detail::occupy_standard_descriptors();
  check_not_joined();
  world.launcher_variable = launcher_variable();
  int initialised = 0;
  MPI_Initialized(&initialised);
  if (initialised == 0) {
    constexpr const char* launched[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "PMIX_RANK"};
    // A task can initialise MPI only once, even across several programs. A single task does not
    // need MPI, and so leaves it alone.
    if (std::ranges::none_of(launched, std::getenv) || TaskCount().tasks == 1) return;
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    initialised_here = true;
  }
  join(MPI_COMM_WORLD);
}

Ranks::Ranks(int communicator_handle) {
  check_not_joined();
  int initialised = 0, finalised = 0;
  MPI_Initialized(&initialised);
  MPI_Finalized(&finalised);
  detail::require(initialised != 0 && finalised == 0,
                  "the MPI library that knode was built with is not running; the communicator "
                  "must come from that same library");
  MPI_Comm processes = MPI_Comm_f2c(communicator_handle);
  detail::require(processes && processes != MPI_COMM_NULL, "the communicator is not valid");
  join(processes);
}

Ranks::~Ranks() {
  world = {};
  if (communicator == MPI_COMM_NULL) return;
  // mpirun kills all ranks once one has exited with an error, so none leaves before all are done.
  MPI_Barrier(communicator);
  MPI_Comm_free(&communicator);
  if (initialised_here) MPI_Finalize();
}

void Ranks::together(const std::function<void()>& work) {
  if (world.count == 1) return work();
  shared_error = nullptr;
  std::optional<Failure> failure;
  try {
    work();
  } catch (const std::bad_alloc&) {
    failure = {"out of memory"};
  } catch (const std::exception& error) {
    failure = {error.what(), dynamic_cast<const InputError*>(&error) ? 1 : 0};
  }
  check_for_failures(failure, -1);
}

void detail::parallel::sum_over_ranks(std::span<double> values) { reduce(values, MPI_SUM); }
void detail::parallel::max_over_ranks(std::span<double> values) { reduce(values, MPI_MAX); }

void detail::parallel::take_from_first_rank(std::span<double> values) {
  exchange(values,
           [](double* data, int count) { MPI_Bcast(data, count, MPI_DOUBLE, 0, communicator); });
}

void detail::parallel::send_to_first_rank(int from, std::span<double> values) {
  if (from == 0) return;
  exchange(values, [&](double* data, int count) {
    if (world.own == from) MPI_Send(data, count, MPI_DOUBLE, 0, 0, communicator);
    if (world.own == 0) MPI_Recv(data, count, MPI_DOUBLE, from, 0, communicator, MPI_STATUS_IGNORE);
  });
}

std::vector<std::byte> detail::parallel::gather_from_ranks(std::span<const std::byte> own) {
  std::vector<double> sizes(world.count);
  sizes[world.own] = static_cast<double>(own.size());
  sum_over_ranks(sizes);
  std::vector<std::byte> all;
  for (int rank = 0; rank < world.count; ++rank) {
    const auto size = static_cast<std::size_t>(sizes[rank]);
    all.resize(all.size() + size);
    const auto part = std::span(all).last(size);
    if (rank == world.own) std::ranges::copy(own, part.begin());
    exchange(part, [&](std::byte* data, int count) {
      MPI_Bcast(data, count, MPI_BYTE, rank, communicator);
    });
  }
  return all;
}

#else

Ranks::Ranks() {
  detail::occupy_standard_descriptors();
  world.launcher_variable = launcher_variable();
  for (const char* size : {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE"}) {
    detail::require(number_in(size).value_or(1) == 1,
                    "this build cannot run on several ranks: configure it with KNODE_ENABLE_MPI");
  }
}

Ranks::Ranks(int /*communicator_handle*/) {
  throw InputError("this build cannot run on several ranks: configure it with KNODE_ENABLE_MPI");
}

Ranks::~Ranks() { world = {}; }
void Ranks::together(const std::function<void()>& work) { work(); }
void detail::parallel::sum_over_ranks(std::span<double> /*values*/) {}
void detail::parallel::max_over_ranks(std::span<double> /*values*/) {}
void detail::parallel::take_from_first_rank(std::span<double> /*values*/) {}
void detail::parallel::send_to_first_rank(int /*from*/, std::span<double> /*values*/) {}

std::vector<std::byte> detail::parallel::gather_from_ranks(std::span<const std::byte> own) {
  return {own.begin(), own.end()};
}

#endif

}  // namespace knode
