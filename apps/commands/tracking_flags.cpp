#include "tool_flags.hpp"

#include <knode/io/detail/units.hpp>

namespace knode::app {
namespace {

using Helps = std::vector<std::pair<std::string, std::string>>;

void add_stream_flags(CLI::App& command, const std::string& source, const Helps& datasets,
                      StreamFlags& flags) {
  command.add_option(source, flags.source, "FILE.h5 or FILE.h5:/GROUP")->required();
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
                     "Of the datasets that name none (cm)");
  command.add_option("--chunk", flags.chunk, "Tracks at a time on each rank")
      ->check(CLI::Range(Index{1}, Index{1} << 32))
      ->capture_default_str();
  command.add_flag("--zero-copy", flags.zero_copy,
                   "Kernels read the inputs from pinned host memory");
}

void add_step_flags(CLI::App& command, StepOptions& options) {
  command.add_option("--tolerance", options.tolerance, "Of a step, in cm")->capture_default_str();
  command.add_option("--max-steps", options.max_steps, "For a track")->capture_default_str();
  command.add_option("--max-turns", options.max_turns, "Of a track that moves away from its goal")
      ->capture_default_str();
}

// The flag sets this key in each of the maps. A type with commas is a list.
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
  add(source, "--field", "field_map", "MAP", "A map in HDF5 or ASCII");
  add(source, "--uniform", "uniform", "BX,BY,BZ", "A uniform field, in tesla");
  add(source, "--example", "example", "dipole", "A map like that of PANDA's dipole");
  add(command, "--symmetry", "symmetry", "NAME",
      "none, dipole, solenoid, trans or sym3 (the map's)");
  add(command, "--field-position", "position", "X,Y,Z", "Of the map's origin, in cm");
  add(command, "--scale", "scale", "FACTOR", "Multiplies the field");
  add(command, "--lookup", "lookup", "NAME", "linear, nearest or texture (linear)");
  add(command, "--outside", "outside", "NAME", "zero, clamp or wrap (zero)");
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
  add(tracks, "mass", "GEV", "Of the particles");
  add(tracks, "assumed_momentum", "GEV", "Where q/p is not known");
  command.add_flag_callback(
      "--smoothed",
      [&] {
        flags.tracks.items.push_back(
            {.kind = Setting::Kind::word, .key = "smoothed", .word = "true"});
      },
      "Also the track on every layer");
  add_setting(command, "--hit-outlier-cut", tracks, "outlier_cut", "CHI2",
              "Beyond which a hit is dropped from its track");
  add(vertices, "beam_spot", "X,Y,Z", "Constrains each vertex to this point, in cm");
  add(vertices, "beam_spread", "X,Y,Z", "The sigmas of that constraint");
  add(vertices, "masses", "GEV,...",
      "For the invariant mass: one, or one for each place in an event");
  add(vertices, "start", "X,Y,Z", "Of the search for a vertex, in cm");
  add(vertices, "outlier_cut", "CHI2", "At which a track has half its weight in the vertex");
  add(both, "max_iterations", "N", "Of either fit");
  add(both, "tolerance", "CM", "Of a step");
  add(both, "max_steps", "N", "For a track");
  add(both, "max_turns", "TURNS", "Of a track that moves away from its goal");
}

}  // namespace

Program::Tool add_propagate(CLI::App& app, JobFlags& job, PropagateFlags& flags) {
  CLI::App& command = *app.add_subcommand("propagate", "Moves a file's tracks through a field");
  PropagateOptions& options = flags.options;
  add_stream_flags(command, "TRACKS",
                   {{"position", "[n, 3], or three columns such as x,y,z"},
                    {"momentum", "[n, 3], or three columns such as px,py,pz"},
                    {"charge", "[n], or one for all; also a number"},
                    {"covariance", "[n, 5, 5], if there is one"},
                    {"axes", "u and v of the covariance's plane, if not x and y"}},
                   flags.stream);
  add_choice<double>(command, "--momentum-unit", flags.stream.momentum_unit,
                     {{"GeV", 1}, {"MeV", 1e-3}}, "Of the datasets that name none (GeV)");
  add_field_flags(command, flags.field);
  CLI::App& goal = *command.add_option_group("Goal")->require_option(1);
  goal.add_option_function<double>(
      "--to-z", [&](double z) { options.to = Plane::at_z(z); }, "A plane, in cm");
  goal.add_option("--to-radius", options.to_radius, "A cylinder about the z axis, in cm");
  goal.add_option_function<std::array<double, 6>>(
          "--to-line",
          [&](const std::array<double, 6>& x) {
            options.to_line = {{x[0], x[1], x[2]}, {x[3], x[4], x[5]}};
          },
          "The closest approach to the line through a point, in a direction")
      ->delimiter(',')
      ->type_name("X,Y,Z,DX,DY,DZ");
  goal.add_option("--length", options.length, "A path, in cm; negative for backwards");
  add_choice<Direction>(command, "--direction", options.direction,
                        {{"nearest", Direction::nearest},
                         {"forward", Direction::forward},
                         {"backward", Direction::backward}},
                        "To the plane or the cylinder (nearest: backwards if a track points away)");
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
      {{"hits", "[n, slots, 2] or [n, slots], or [n, slots, 3] in space; NaN for none"},
       {"offsets", "[events + 1]: each event's first track. Without it, no vertices"},
       {"layers", "[n, slots], if slot k is not on layer k"},
       {"errors", "Of each hit, if not the layers' resolutions"}},
      flags.stream);
  add_fit_flags(*command.add_option_group("In place of the settings of the job's fits"), flags);
  add_result_flags(command, job);
  return {&command, [&] { reconstruct_command(job, flags); }};
}

}  // namespace knode::app
