// No result is lost or damaged on its way into a file.

#include "support/support.hpp"

#include <knode/io/checkpoint.hpp>
#include <knode/io/input_file.hpp>

namespace knode::test {
namespace {

namespace fs = std::filesystem;
using io::read_dataset;

// Its long names make it print more than a pipe holds.
std::string write_talkative_fit(const Folder& folder) {
  const std::string name(300, 'p'), zeros = detail::join(std::vector<std::string>(500, "0"));
  return folder.write(
      "job.yaml",
      text("parameters: {", name, ": [", zeros, "]}\n", "inputs: {y: {linspace: [1, 500, 500]}}\n",
           "nodes: {s: {op: chi2, in: [", name, ", y], variance: 1}}\n", "minimize: s"));
}

}  // namespace

TEST_CASE("a fit is saved whatever happens to the printing", "[apps]") {
  const Folder folder;
  const std::string out = folder / "o.h5";
  const std::string fit = text("knode fit ", write_talkative_fit(folder), " -o ", out);
  SECTION("the reader leaves") {
    const Finished finished = run_or_fail(text("(", fit, "; echo $? >&2) | head -3"));
    CHECK(finished.out.starts_with("Converged"));
    CHECK(finished.err == "0\n");
  }
  SECTION("the reader does not read until the file is there") {
    run_or_fail(text(fit, " | timeout 300 sh -c 'until [ -e ", out, " ]; do sleep 0.05; done'"));
  }
  SECTION("the device is full") {
    check_failure(fit + " >/dev/full", 1, "standard output cannot be written");
  }
  check_close(read_dataset(out, "/fit/values"), linspace(1, 500, 500), 1e-6);
}

TEST_CASE("a closed standard stream does not become the output file", "[apps]") {
  const Folder folder;
  const std::string matrix = folder.write_datasets(
      "m.h5", {{"m", tabulate({2000, 16}, [](Index i) { return i * i % 7 < 2 ? 1 : 0; })}});
  const std::string command = text("knode cooccur ", matrix, ":/m --top 5 -o ");
  run_or_fail(command + folder / "open.h5");
  for (const char* closed : {" >&-", " <&- >&- 2>&-"}) {
    run_or_fail(command + folder / "closed.h5" + closed);
    check_close(read_dataset(folder / "closed.h5", "/outputs/top_k/indices"),
                read_dataset(folder / "open.h5", "/outputs/top_k/indices"), 0);
  }
}

TEST_CASE("an output goes where its symbolic links lead, though nothing is there yet", "[apps]") {
  const Folder folder;
  fs::create_directory(folder / "store");
  fs::create_symlink("store/result.h5", folder / "second.h5");
  fs::create_symlink("second.h5", folder / "first.h5");
  run_or_fail("knode run inputs/counting.yaml -o " + folder / "first.h5");
  CHECK(fs::is_symlink(folder / "first.h5"));
  CHECK(fs::is_symlink(folder / "second.h5"));
  check_close(read_dataset(folder / "store/result.h5", "/objective"), 0.0);

  fs::create_symlink("loop.h5", folder / "loop.h5");
  fs::create_symlink("nowhere/result.h5", folder / "lost.h5");
  fs::create_symlink("toys.h5", folder / "state");
  check_failure("knode run inputs/counting.yaml -o " + folder / "loop.h5", 2, "symbolic links");
  check_failure("knode run inputs/counting.yaml -o " + folder / "lost.h5", 2, "No such file");
  check_failure(text("knode toys inputs/counting.yaml -o ", folder / "toys.h5", " --checkpoint ",
                     folder / "state"),
                2, "cannot be the output file");
}

TEST_CASE("a checkpoint with one bit of its results flipped is refused", "[apps]") {
  const Folder folder;
  const Graph graph;
  Random random(1);
  const std::vector<double> results = random.array({50}).values();
  io::CheckpointFile checkpoint(folder / "state", graph, "settings", 0);
  checkpoint.offer(results);
  REQUIRE(checkpoint.load() == results);

  const std::string sound = read_file(folder / "state");
  const std::string_view stored(reinterpret_cast<const char*>(results.data()), 8 * results.size());
  const std::size_t start = sound.find(stored);
  REQUIRE(start != std::string::npos);
  for (int trial = 0; trial < 40; ++trial) {
    std::string damaged = sound;
    damaged[start + random.integer(0, std::ssize(stored) - 1)] ^= 1 << random.integer(0, 7);
    folder.write("state", damaged);
    CHECK_THROWS_WITH(checkpoint.load(), ContainsSubstring("the checkpoint is damaged; remove it"));
  }
}

}  // namespace knode::test
