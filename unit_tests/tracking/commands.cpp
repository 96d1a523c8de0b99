// Tracking as jobs and commands, and with kernels on a caller's own memory.

#include "reference.hpp"

#include <knode/core/activity.hpp>
#include <knode/core/pinned_array.hpp>
#include <knode/core/runtime.hpp>
#include <knode/io/input_file.hpp>

#include <hdf5.h>

namespace knode::test {
namespace {

using io::read_dataset;

void check_same(const std::string& file, const std::string& expected, const std::string& group) {
  const std::vector<std::string> names = io::list_group(file, group);
  CHECK(names == io::list_group(expected, group));
  for (const std::string& name : names) {
    const std::string path = text(group, '/', name);
    INFO(path);
    CHECK(identical(read_dataset(file, path), read_dataset(expected, path)));
  }
}

// Ways to run a command that must not change its results.
std::string in_pieces(const std::string& command, int way) {
  if (way == 3) return mpirun(3) + command + " --chunk 50";
  return command + (way == 0 ? "" : way == 1 ? " --chunk 7" : " --chunk 64 --zero-copy");
}

// With more settings for its two fits.
std::string small_example(const Folder& folder, const std::string& tracks = "",
                          const std::string& vertices = "") {
  std::string job = read_file("inputs/tracking.yaml");
  const auto replace = [&](const std::string& old, const std::string& by) {
    job.replace(job.find(old), old.size(), by);
  };
  replace("events: 1000", "events: 40");
  replace("op: fit_tracks,", "op: fit_tracks," + tracks);
  replace("op: fit_vertices,", "op: fit_vertices," + vertices);
  return folder.write("job.yaml", job);
}

void set_units(const std::string& file, const char* path, const std::string& units) {
  const hid_t opened = H5Fopen(file.c_str(), H5F_ACC_RDWR, H5P_DEFAULT), type = H5Tcopy(H5T_C_S1),
              space = H5Screate(H5S_SCALAR);
  H5Tset_size(type, units.size());
  const hid_t attribute =
      H5Acreate_by_name(opened, path, "units", type, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  CHECK(H5Awrite(attribute, type, units.data()) >= 0);
  H5Aclose(attribute);
  H5Sclose(space);
  H5Tclose(type);
  H5Fclose(opened);
}

}  // namespace

TEST_CASE("the example job finds its vertices", "[tracking]") {
  const Folder folder;
  const std::string out = folder / "events.h5";
  run_or_fail(text("knode run ", is_sanitized ? small_example(folder) : "inputs/tracking.yaml",
                   " -o ", out));
  const auto read = [&](const char* name) { return read_dataset(out, text("/outputs/", name)); };
  REQUIRE(all_ok(read("tracks/status")));
  check_pulls(read("tracks/state"), read("tracks/covariance"), read("simulation/state"));
  REQUIRE(all_ok(read("vertices/status")));
  check_pulls(read("vertices/position"), read("vertices/covariance"), read("gun/vertex"));
}

TEST_CASE("reconstruct gives the job's results, in any chunks and on any ranks", "[tracking]") {
  const Folder folder;
  const std::string job = small_example(folder), events = folder / "events.h5",
                    out = folder / "out.h5";
  const std::string command =
      in_pieces(text("knode reconstruct ", job, ' ', events,
                     ":/outputs --hits simulation/hits --offsets gun/offsets -o ", out),
                GENERATE(0, 1, 2, 3));
  run_or_fail(text("knode run ", job, " -o ", events));
  CHECK_THAT(run_or_fail(command).out, ContainsSubstring("vertices/status [40]: 40 ok"));
  check_same(out, events, "/outputs/tracks");
  check_same(out, events, "/outputs/vertices");
}

TEST_CASE("reconstruct takes the settings of the job's fits, unless flags replace them",
          "[tracking]") {
  const Folder folder;
  const std::string job = small_example(folder, " mass: 0.94,",
                                        " outlier_cut: 4, start: [0, 0, 351],"),
                    events = folder / "events.h5", out = folder / "out.h5";
  const std::string command =
      text("knode reconstruct ", job, ' ', events,
           ":/outputs --hits simulation/hits --offsets gun/offsets -o ", out);
  run_or_fail(text("knode run ", job, " -o ", events));
  CHECK_THAT(run_or_fail(command + " --mass 938").err, ContainsSubstring("the proton's in MeV"));
  CHECK_THAT(run_or_fail(command + " --masses 1876").err, ContainsSubstring("deuteron's in MeV"));
  const auto check = [&](const std::string& flags) {
    run_or_fail(command + flags);
    check_same(out, events, "/outputs/tracks");
    check_same(out, events, "/outputs/vertices");
  };
  check("");
  small_example(folder, " mass: 2,", " start: gun.vertex,");
  check(" --mass 0.94 --outlier-cut 4 --start 0,0,351");
  check_failure(command, 2, "give --start X,Y,Z");
  check_failure(command + " --start 0,0,0 --mass heavy", 2, "heavy");
  check_failure(
      text("knode reconstruct ", job, ' ', events, ":/outputs --start 0,0,0 --hits gun/position"),
      2, "events.h5:/outputs: its tracks have 3 slots");
}

TEST_CASE("reconstruct drops hits, and takes a beam spot, masses and material", "[tracking]") {
  const Folder folder;
  const std::string job = small_example(folder, " outlier_cut: 6,",
                                        " masses: 0.14, beam_spot: [0, 0, 350], beam_spread: [0.1, "
                                        "0.1, .inf], detector: detector,"),
                    events = folder / "events.h5", out = folder / "out.h5";
  run_or_fail(text("knode run ", job, " -o ", events));
  CHECK(std::ranges::count(read_dataset(events, "/outputs/tracks/outliers").values(), 1) > 0);
  const auto check = [&](const std::string& flags) {
    run_or_fail(text("knode reconstruct ", job, ' ', events,
                     ":/outputs --hits simulation/hits --offsets gun/offsets --chunk 50 -o ", out,
                     flags));
    check_same(out, events, "/outputs/tracks");
    check_same(out, events, "/outputs/vertices");
  };
  check("");
  small_example(folder, "", " detector: detector,");
  check(" --hit-outlier-cut 6 --masses 0.14 --beam-spot 0,0,350 --beam-spread 0.1,0.1,.inf");
}

TEST_CASE("propagate's results go on as tracks, with their charge and axes", "[tracking]") {
  const Folder folder;
  const std::string file = folder.write_datasets(
      "tracks.h5", {{"/position", HostArray::zeros({2, 3})},
                    {"/momentum", rows({{1, 0.1, 0.5}, {2, 0.3, 0.6}})},
                    {"/charge", {1, -1}},
                    {"/axes", rows({{0, 1, 0}, {0, 0, 1}})},
                    {"/covariance", tabulate({2, 5, 5}, [](Index i) { return i % 25 % 6 == 0; })}});
  const auto move = [&](const std::string& source, const std::string& goal,
                        const std::string& name) {
    run_or_fail(text("knode propagate ", source, " --uniform 0,1,0 --tolerance 1e-8 --chunk 1 ",
                     goal, " -o ", folder / name));
    return folder / name + ":/outputs/propagate";
  };
  move(file, "--to-z 20", "direct.h5");
  move(move(move(file, "--length 5", "a.h5"), "--to-z 10", "b.h5"), "--to-z 20", "chained.h5");
  for (const char* port : {"position", "charge", "covariance"}) {
    const std::string path = text("/outputs/propagate/", port);
    check_close(read_dataset(folder / "chained.h5", path), read_dataset(folder / "direct.h5", path),
                1e-5);
  }
}

TEST_CASE("the commands read tracks in the units that they name", "[tracking]") {
  const Folder folder;
  const std::string out = folder / "out.h5";
  const std::string file =
      folder.write_datasets("tracks.h5", {{"/position", rows({{10, 20, 30}})},
                                          {"/momentum", rows({{0, 0, 500}})},
                                          {"/feet", rows({{1, 2, 3}})},
                                          {"/lone", {1, 2, 3}},
                                          {"/errors", HostArray::zeros({1, 5, 5})}});
  set_units(file, "position", "mm");
  set_units(file, "momentum", "MeV/c");
  set_units(file, "feet", "ft");
  const std::string command =
      text("knode propagate ", file, " --charge 1 --uniform 0,0,0 --length 1 -o ", out);
  run_or_fail(command);
  check_close(read_dataset(out, "/outputs/propagate/position"), rows({{1, 2, 4}}));
  check_close(read_dataset(out, "/outputs/propagate/momentum"), rows({{0, 0, 0.5}}));
  check_failure(command + " --position feet", 2, "/feet: its units 'ft' are none of");
  check_failure(command + " --covariance errors", 2, "must be in cm and GeV/c");
  check_failure(command + " --position lone", 2, "needs a row for each track");
  check_failure(command + " --axes lone", 2, "--axes means nothing");
}

TEST_CASE("propagate streams a file, in any chunks and on any ranks", "[tracking]") {
  const Folder folder;
  const std::string tracks = reference_file("data/real_field_tracks.h5"), out = folder / "out.h5";
  const std::string command =
      text("knode propagate ", tracks, " --position start_position --momentum start_momentum",
           " --field ", reference_file("data/real_field.h5"), " --to-z 30 --tolerance 1e-5 -o ");
  const std::string split = in_pieces(command + out, GENERATE(1, 2, 3));
  const Finished run = run_or_fail(command + (folder / "plain.h5"));
  CHECK_THAT(run.out, ContainsSubstring("status [200]: 200 ok"));
  CHECK(run.err.empty());
  run_or_fail(split);
  check_same(out, folder / "plain.h5", "/outputs/propagate");
  check_close(read_dataset(out, "/outputs/propagate/position"),
              read_dataset(tracks, "/end_position"), 1e-3);
}

TEST_CASE("propagate takes a covariance, and names what is wrong", "[tracking]") {
  const Folder folder;
  const std::string out = folder / "out.h5";
  const std::string file = folder.write_datasets(
      "tracks.h5", {{"/position", HostArray::zeros({2, 3})},
                    {"/momentum", rows({{0, 0, 1}, {1, 0, 0}})},
                    {"/covariance", tabulate({2, 5, 5}, [](Index i) { return i % 25 % 6 == 0; })},
                    {"/short", HostArray::zeros({1, 3})},
                    {"/none/position", HostArray::zeros({0, 3})},
                    {"/none/momentum", HostArray::zeros({0, 3})}});
  const std::string command = text("knode propagate ", file, " --uniform 0,0,0 --to-z 10 -o ", out);
  CHECK_THAT(run_or_fail(command + " --charge=-1").out, ContainsSubstring("1 ok, 1 invalid"));
  CHECK_THAT(read_dataset(out, "/outputs/propagate/covariance")[0], WithinRel(101, 1e-12));
  CHECK_THAT(
      run_or_fail(text("knode propagate ", file, ":/none --charge 1 --example dipole --length 5"))
          .out,
      ContainsSubstring("0 ok"));

  check_failure(command, 2, "it has no dataset 'charge'");
  check_failure(command + " --charge 1 --momentum short", 2, "/short: its shape is [1, 3]");
  check_failure(command + " --charge 1 --tolerance 0", 2, "the tolerance must be at least");
  check_failure(command + " --charge 1 --lookup cubic", 2, "cubic");
  CHECK(io::dataset_shape(out, "/outputs/propagate/status") == Shape{2});
}

TEST_CASE("a job's tracking nodes take a batch of parameters", "[tracking]") {
  const Folder folder;
  folder.write(
      "map.dat", "nosym T -99 99 2 -99 99 2 0 200 2" + [] {
        std::string nodes;
        for (int k = 0; k < 8; ++k) nodes += " 0 1 0";
        return nodes;
      }());
  io::Job job(folder.write("job.yaml", R"(
inputs: {field: {field_map: map.dat, scale: 2, position: [0, 0, -10]}}
parameters: {p: 1}
nodes:
  detector: {op: detector, z: [5, 10, 20, 30], resolution: [0.001, 0.001], thickness: 0.01}
  momentum: {op: product, in: [p, [[0, 0, 1], [0.3, 0, 1], [0, 0.3, 1]]]}
  position: {op: product, in: [momentum, 0]}
  b: {op: field_at, field: field, position: momentum}
  hits: {op: simulate_hits, field: field, detector: detector, position: position,
         momentum: momentum, charge: 1, seed: 1}
  tracks: {op: fit_tracks, field: field, detector: detector, hits: hits.hits}
  far: {op: propagate, field: field, from: tracks, to_plane: [[0, 0, 50], [0, 1, 0], [-1, 0, 0]]}
  vertex: {op: fit_vertices, field: field, from: far}
)"),
              builtin_ops());
  const Graph& graph = job.graph();
  Evaluator together(graph, {.batch = 3}), alone(graph);
  const std::vector<double> momenta{1, 2.5, 0.7};
  together.set_points(momenta);
  for (const char* name :
       {"b", "hits.hits", "tracks.state", "far.covariance", "vertex.position", "vertex.momentum"}) {
    INFO(name);
    std::vector<double> expected;
    for (const double p : momenta) {
      alone.set("p", p);
      std::ranges::copy(alone.read(graph[name]).values(), std::back_inserter(expected));
    }
    check_close(together.read(graph[name]).values(), expected, 0);
  }
  check_close(alone.read(graph["b"]), rows({{0, 2, 0}, {0, 2, 0}, {0, 2, 0}}));
  check_close(alone.read(graph["vertex.position"]), rows({{}}), 0.1);
}

TEST_CASE("events in pinned memory are fitted without a copy or an allocation", "[tracking]") {
  const FieldMap map = example_dipole();
  const Field field(map);
  const auto pinned = [](const HostArray& array) {
    PinnedArray result(array.shape());
    std::ranges::copy(array.values(), result.data());
    return result;
  };
  const PinnedArray detector = pinned(detector_table(spectrometer()));
  const PinnedArray hits({40, 10, 2}), position({40, 3}), momentum({40, 3}), charge({40}),
      covariance({40, 5, 5}), status({40}), vertex({1, 3}), vertex_status({1});
  ScratchPool pool;
  const Context context(default_space(), pool);
  Random random(1);
  for (const Index n : {40, 40, 12, 33}) {
    const Sample event = forward_events(random, 1, n, n);
    std::ranges::copy(
        simulate(event.particles, trilinear(map), spectrometer(), random).hits.values(),
        hits.data());
    const Activity activity;
    const Tracks<ArrayRef> tracks{position.rows(n), momentum.rows(n), charge.rows(n),
                                  covariance.rows(n)};
    fit_tracks(context, field, detector.ref(), {hits.rows(n)}, {},
               {.tracks = tracks, .status = status.rows(n)});
    fit_vertices(context, field, tracks, {}, {},
                 {.position = vertex.ref(), .status = vertex_status.ref()});
    fence(default_space());
    CHECK(norm(Point{vertex.data()[0], vertex.data()[1], vertex.data()[2]} - event.vertices[0]) <
          0.1);
    if (n == 40) continue;
    CHECK(activity.count(Event::Kind::allocation) == 0);
    CHECK(activity.count(Event::Kind::upload) + activity.count(Event::Kind::download) == 0);
  }
  CHECK_THROWS_WITH(hits.rows(41), ContainsSubstring("no 41 rows"));
}

}  // namespace knode::test
