#include "tool_flags.hpp"

#include <knode/io/detail/units.hpp>

namespace knode::app {
namespace {

using Helps = std::vector<std::pair<std::string, std::string>>;

void add_stream_flags(CLI::App& command, const std::string& source, const Helps& datasets,
                      StreamFlags& flags) {
  command.add_option(source, flags.source, "The input, as FILE.h5 or FILE.h5:/GROUP")->required();
  for (const auto& [name, help] : datasets) {
    command
        .add_option_function<std::string>(
            "--" + name,
            [&flags, key = name](const std::string& path) { flags.datasets[key] = path; }, help)
        ->type_name("DATASET")
        ->default_str(name);
  }
  const io::detail::Units& lengths = io::detail::length_units();
  add_choice<double>(command, "--length-unit", flags.length_unit, {lengths.begin(), lengths.end()},
                     "The unit of lengths in datasets that name no unit. Default: cm");
  command.add_option("--chunk", flags.chunk, "The number of tracks at a time on each rank")
      ->check(CLI::Range(Index{1}, Index{1} << 32))
      ->capture_default_str();
  command.add_flag("--zero-copy", flags.zero_copy,
                   "Lets the kernels read the inputs directly from pinned host memory");
}

void add_step_flags(CLI::App& command, StepOptions& options) {
  command
      .add_option("--tolerance", options.tolerance,
                  "The tolerance for the error of one step, in cm")
      ->capture_default_str();
  command.add_option("--max-steps", options.max_steps, "The most steps that a track may take")
      ->capture_default_str();
  command
      .add_option("--max-turns", options.max_turns,
                  "The most turns that a track may make while it moves away from its goal")
      ->capture_default_str();
}

// Adds a flag that sets this key in each of the maps. If `type` has commas, the value is a list.
void add_setting(CLI::App& command, const std::string& flag, const std::vector<Setting*>& maps,
                 const std::string& key, const std::string& type, const std::string& help) {
  const bool is_list = type.find(',') != std::string::npos;
  const auto set = [=](const std::string& words) {
    Setting setting{
        .kind = is_list ? Setting::Kind::list : Setting::Kind::word, .key = key, .word = words};
    std::istringstream list(is_list ? words : "");
    for (std::string word; std::getline(list, word, ',');)
      setting.items.push_back({.kind = Setting::Kind::word, .key = key, .word = word});
    for (Setting* map : maps) map->items.push_back(setting);
  };
  command.add_option_function<std::string>(flag, set, help)->type_name(type);
}

void add_field_flags(CLI::App& command, Setting& field) {
  const auto add = [&](CLI::App& group, const std::string& flag, const std::string& key,
                       const std::string& type, const std::string& help) {
    add_setting(group, flag, {&field}, key, type, help);
  };
  CLI::App& source = *command.add_option_group("Field")->require_option(1);
  add(source, "--field", "field_map", "MAP", "A field map in HDF5 or ASCII");
  add(source, "--uniform", "uniform", "BX,BY,BZ", "A uniform field, in tesla");
  add(source, "--example", "example", "dipole", "A map like that of PANDA's dipole");
  add(command, "--symmetry", "symmetry", "NAME",
      "The map's symmetry: none, dipole, solenoid, trans or sym3. Default: the file's");
  add(command, "--field-position", "position", "X,Y,Z", "The position of the map's origin, in cm");
  add(command, "--scale", "scale", "FACTOR", "Multiplies the field by this factor");
  add(command, "--lookup", "lookup", "NAME",
      "How the map is interpolated: linear, nearest or texture. Default: linear");
  add(command, "--outside", "outside", "NAME",
      "The field outside the map: zero, clamp or wrap. Default: zero");
}

void add_fit_flags(CLI::App& command, ReconstructFlags& flags) {
  const std::vector<Setting*> tracks{&flags.tracks}, vertices{&flags.vertices},
      both{&flags.tracks, &flags.vertices};
  const auto add = [&](const std::vector<Setting*>& nodes, const std::string& key,
                       const std::string& type, const std::string& help) {
    std::string flag = "--" + key;
    std::ranges::replace(flag, '_', '-');
    add_setting(command, flag, nodes, key, type, help);
  };
  add(tracks, "mass", "GEV", "The mass of the particles");
  add(tracks, "assumed_momentum", "GEV", "The momentum that is assumed where q/p is not known");
  command.add_flag_callback(
      "--smoothed",
      [&] {
        flags.tracks.items.push_back(
            {.kind = Setting::Kind::word, .key = "smoothed", .word = "true"});
      },
      "Also writes the track's state on every layer");
  add_setting(command, "--hit-outlier-cut", tracks, "outlier_cut", "CHI2",
              "Drops a hit that adds more than this to its track's chi-square");
  add(vertices, "beam_spot", "X,Y,Z", "Constrains each vertex to this point, in cm");
  add(vertices, "beam_spread", "X,Y,Z", "The widths of the beam spot's constraint, in cm");
  add(vertices, "masses", "GEV,...",
      "The masses for the invariant mass: one for all tracks, or one for each place in an event");
  add(vertices, "start", "X,Y,Z", "The point at which the search for a vertex starts, in cm");
  add(vertices, "outlier_cut", "CHI2",
      "The chi-square at which a track has half its weight in the vertex");
  add(both, "max_iterations", "N", "The most iterations of a track fit or a vertex fit");
  add(both, "tolerance", "CM", "The tolerance for the error of one step");
  add(both, "max_steps", "N", "The most steps that a track may take");
  add(both, "max_turns", "TURNS",
      "The most turns that a track may make while it moves away from its goal");
}

}  // namespace

Program::Tool add_propagate(CLI::App& app, JobFlags& job, PropagateFlags& flags) {
  CLI::App& command = *app.add_subcommand("propagate", "Moves a file's tracks through a field");
  PropagateOptions& options = flags.options;
  add_stream_flags(
      command, "TRACKS",
      {{"position", "The positions: [n, 3], or three columns such as x,y,z"},
       {"momentum", "The momenta: [n, 3], or three columns such as px,py,pz"},
       {"charge", "The charges: [n], or one charge for all tracks, which may be given as a number"},
       {"covariance", "The covariances, if the file has them: [n, 5, 5]"},
       {"axes", "The axes u and v of the covariances' plane, if they are not x and y"}},
      flags.stream);
  add_choice<double>(command, "--momentum-unit", flags.stream.momentum_unit,
                     {{"GeV", 1}, {"MeV", 1e-3}},
                     "The unit of momenta in datasets that name no unit. Default: GeV");
  add_field_flags(command, flags.field);
  CLI::App& goal = *command.add_option_group("Goal")->require_option(1);
  goal.add_option_function<double>(
      "--to-z", [&](double z) { options.to = Plane::at_z(z); },
      "Propagates to the plane at this z, in cm");
  goal.add_option("--to-radius", options.to_radius,
                  "Propagates to the cylinder of this radius about the z axis, in cm");
  goal.add_option_function<std::array<double, 6>>(
          "--to-line",
          [&](const std::array<double, 6>& x) {
            options.to_line = {{x[0], x[1], x[2]}, {x[3], x[4], x[5]}};
          },
          "Propagates to the closest approach to a line, given by a point and a direction")
      ->delimiter(',')
      ->type_name("X,Y,Z,DX,DY,DZ");
  goal.add_option("--length", options.length,
                  "Propagates along this path length, in cm. A negative length goes backwards");
  add_choice<Direction>(command, "--direction", options.direction,
                        {{"nearest", Direction::nearest},
                         {"forward", Direction::forward},
                         {"backward", Direction::backward}},
                        "The direction to the plane or the cylinder. Default: nearest, which goes "
                        "backwards if a track points away");
  add_step_flags(command, options.steps);
  add_result_flags(command, job);
  return {&command, [&] { propagate_command(job, flags); }};
}

Program::Tool add_reconstruct(CLI::App& app, JobFlags& job, ReconstructFlags& flags,
                              Program& program) {
  CLI::App& command = *app.add_subcommand(
      "reconstruct", "Fits a file's tracks and vertices, in a job's 'field' and 'detector'");
  program.add_options(command);
  add_stream_flags(
      command, "EVENTS",
      {{"hits",
        "The hits: [n, slots, 2] or [n, slots], or [n, slots, 3] in space. NaN marks a missing "
        "hit"},
       {"offsets",
        "The first track of each event: [events + 1]. Without it, no vertices are fitted"},
       {"layers", "The layer of each slot, if slot k is not on layer k: [n, slots]"},
       {"errors", "The errors of each hit, in place of the layers' resolutions"}},
      flags.stream);
  add_fit_flags(*command.add_option_group("In place of the settings of the job's fits"), flags);
  add_result_flags(command, job);
  return {&command, [&] { reconstruct_command(job, flags); }};
}

}  // namespace knode::app
