// Hits and tracks that come as tables.

#include "reference.hpp"

#include <knode/io/input_file.hpp>
#include <knode/io/table.hpp>

#include <iomanip>
#include <sstream>

namespace knode::test {
namespace {

// Like TrackML's particle numbers, these differ only in bits that a double does not have.
Index particle_number(Index track) { return (Index{1} << 59) + track; }

// Writes the hits in mm and in a random order, as TrackML's two files do, with some noise among
// them.
void write_event(const Folder& folder, const HostArray& hits, Random& random) {
  const std::vector<Layer> layers = barrel();
  std::vector<std::pair<Index, Point>> table(20, {0, {500, 0, 0}});
  for (Index k = 0; k < hits.size() / 2; ++k) {
    const double radius = layers[k % 11].radius, phi = hits[2 * k] / radius;
    if (!std::isnan(phi))
      table.emplace_back(
          particle_number(k / 11),
          10 * Point{radius * std::cos(phi), radius * std::sin(phi), hits[2 * k + 1]});
  }
  std::ranges::shuffle(table, std::mt19937(random.integer(0, 100)));
  std::ostringstream points, truth;
  points << std::setprecision(17) << "hit_id,x,y,z\n";
  truth << "hit_id,particle_id\n";
  Index id = 0;
  for (const auto& [particle, point] : table) {
    points << ++id << ',' << point[0] << ',' << point[1] << ',' << point[2] << '\n';
    truth << id << ',' << particle << '\n';
  }
  folder.write("hits.csv", points.str());
  folder.write("truth.csv", truth.str());
}

std::string job_with(const std::string& settings, const std::string& outputs = "hits, tracks") {
  return R"(
inputs: {field: {uniform: [0, 0, 2]}, x: hits.csv:x, y: hits.csv:y, z: hits.csv:z, particle: truth.csv:particle_id}
nodes:
  detector: {op: detector, radius: [3.2, 7.2, 11.6, 17.2, 26, 36, 50, 66, 82, 102],
             resolution: [0.002, 0.005], thickness: 0.03}
  hits: {op: hit_table, detector: detector, track: particle, x: x, y: y, z: z, )" +
         settings + R"(}
  tracks: {op: fit_tracks, field: field, detector: detector, from: hits}
outputs: [)" +
         outputs + "]\n";
}

}  // namespace

TEST_CASE("a job fits the tracks of a table of hits like TrackML's", "[tracking]") {
  const Folder folder;
  Random random(1);
  const HostArray hits = simulate_barrel(barrel_particles(random, 30), solenoid, barrel(), random);
  write_event(folder, hits, random);
  std::vector<Layer> layers = barrel();
  layers[0].thickness = 0;
  Graph graph;
  const HostArray expected = evaluate(
      fit_tracks(Field(solenoid), graph.constant(detector_table(layers)), {graph.constant(hits)})
          .chi2);

  const std::string job = folder.write("job.yaml", job_with("length_unit: mm, noise: 0")),
                    out = folder / "out.h5";
  run_or_fail(text("knode convert ", folder / "truth.csv", " -o ", folder / "truth.h5"));
  for (const std::string& flags :
       {std::string(), text(" --input particle=", folder / "truth.h5", ":/particle_id")}) {
    CHECK(run_or_fail(text("knode run ", job, " -o ", out, flags)).err.empty());
    check_close(io::read_dataset(out, "/outputs/tracks/chi2"), expected, 2e-3);
  }
  const HostArray rows = io::read_dataset(out, "/outputs/hits/rows");
  const io::Table truth = io::read_table(folder / "truth.csv");
  for (Index i = 0; i < 30; ++i)
    CHECK(std::get<0>(truth.columns[1].values)[static_cast<Index>(rows[10 * i])] ==
          particle_number(i));

  const auto check = [&](const std::string& content, const std::string& message) {
    check_failure("knode run " + folder.write("bad.yaml", content), 2, message);
  };
  check(job_with("noise: 0"), "check the unit of length");
  check(job_with("length_unit: mm", "hits.track"), "'hits' has no port 'track'");
  check(job_with("length_unit: mm, layer: x"), "which is no whole number");
  check(job_with("length_unit: mm, u: x"), "either 'x', 'y' and 'z'");
  check("inputs: {a: hits.csv:X}", "it has no column 'X'");
  check("inputs: {a: hits.csv}", "expected FILE.csv:COLUMN");
}

TEST_CASE("hits are grouped by event and track, and put in order", "[tracking]") {
  const HostArray detector = detector_table(spectrometer());
  HitTable table{.track = {7, 3, 7, -1, 7, 3},
                 .event = {2, 2, 1, 1, 2, 2},
                 .coordinates = {0.0, 0.1, 0.2, 0.3, 0.4, 0.5},
                 .layer = {4, 9, 0, 0, 1, 2},
                 .errors = HostArray{1, 2, 3, 4, 5, 6}};
  const GroupedHits grouped = group_hits(table, detector);
  CHECK(grouped.track == std::vector<Index>{7, 3, 7});
  CHECK(grouped.event == std::vector<Index>{1, 2});
  check_close(grouped.offsets, {0, 1, 3});
  check_close(grouped.rows, {{3, 2}, {2, -1, 5, 1, 4, 0}});
  check_close(grouped.layers, {{3, 2}, {0, -1, 2, 9, 1, 4}});
  CHECK(identical(grouped.coordinates, {0.2, not_a_number, 0.5, 0.1, 0.4, 0}));
  CHECK(identical(grouped.errors.value_or(HostArray()), {3, not_a_number, 6, 2, 5, 1}));

  table.order = {0, 0, 0, 0, 1, 1};
  check_close(group_hits(table, detector).rows, {{3, 2}, {2, -1, 1, 5, 0, 4}});
  table.layer[5] = 10;
  CHECK_THROWS_WITH(group_hits(table, detector), ContainsSubstring("row 5 is on layer 10"));
  table.event.pop_back();
  CHECK_THROWS_WITH(group_hits(table, detector),
                    ContainsSubstring("6 track numbers, but 5 rows of 'event'"));
  CHECK_THROWS_WITH(group_hits({.track = std::vector<Index>(1025),
                                .coordinates = HostArray::zeros({1025}),
                                .layer = std::vector<Index>(1025)},
                               detector),
                    ContainsSubstring("give it as 'noise'"));
  CHECK(group_hits({}, detector).coordinates.shape() == Shape{0, 1, 3});
}

TEST_CASE("points in space find their layers, and the dead ones between them", "[tracking]") {
  const HostArray detector =
      detector_table({{.resolution = {1, 1}, .radius = 5, .extent = {-20, 20}},
                      {Plane::at_z(30), {1, 1}, 0, {}, 0, {2, 15}},
                      {.thickness = 1, .radius = 8},
                      {.thickness = 1, .radius = 7, .extent = {-5, 5}}});
  HitTable table{.track = {1, 1, 1},
                 .coordinates = rows({{10, 0, 30.5}, {0, 40, 0}, {5.2, 0, 15}})};
  CHECK_THROWS_WITH(group_hits(table, detector),
                    ContainsSubstring("the hit in row 1, at (0, 40, 0) cm"));
  table.skip_far_hits = true;
  const GroupedHits grouped = group_hits(table, detector);
  check_close(grouped.layers, {{1, 3}, {0, 2, 1}});
  check_close(grouped.rows, {{1, 3}, {2, -1, 0}});
}

TEST_CASE("tracks in separate columns go to their perigees, in a job and in the command",
          "[tracking]") {
  const Folder folder;
  folder.write("particles.csv", "vx,vy,vz,px,py,pz,q\n10,2,30,500,0,500,1\n-3,0,-40,0,2000,0,-1\n");
  const std::string out = folder / "out.h5", job = folder.write("job.yaml", R"(
inputs: {x: particles.csv:vx, y: particles.csv:vy, z: particles.csv:vz,
         px: particles.csv:px, py: particles.csv:py, pz: particles.csv:pz, q: particles.csv:q}
nodes:
  tracks: {op: track_table, x: x, y: y, z: z, px: px, py: py, pz: pz, charge: q, length_unit: mm, momentum_unit: MeV}
  propagate: {op: propagate, field: {uniform: [0, 0, 0]}, from: tracks, to_line: [[0, 0, 0], [0, 0, 1]]}
outputs: [propagate]
)");
  run_or_fail(text("knode convert ", folder / "particles.csv", " -o ", folder / "particles.h5"));
  const std::string command = text("knode propagate ", folder / "particles.h5",
                                   " --momentum px,py,pz --charge q --length-unit mm "
                                   "--momentum-unit MeV --uniform 0,0,0 --to-line 0,0,0,0,0,1");
  for (const std::string& each : {"knode run " + job, command + " --position vx,vy,vz --chunk 1"}) {
    run_or_fail(text(each, " -o ", out));
    check_close(io::read_dataset(out, "/outputs/propagate/perigee"),
                {{2, 5}, {0.2, 2, 0, pi / 4, std::sqrt(2), 0.3, -4, pi / 2, pi / 2, -0.5}}, 1e-12);
  }
  check_failure(command + " --position vx,vy,w", 2, "/w");
}

}  // namespace knode::test
