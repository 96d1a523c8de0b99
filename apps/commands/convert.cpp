#include "tools.hpp"

#include <knode/io/field_file.hpp>
#include <knode/parallel/ranks.hpp>

#include <iostream>

namespace knode::app {

void convert_command(const JobFlags& job_flags, const ConvertFlags& flags) {
  if (Ranks::own() > 0) return;
  io::OutputFile output(job_flags.output.value_or(""), {flags.file});
  FieldMap map = io::read_field_map(flags.file);
  if (flags.symmetry) map.symmetry = parse_symmetry(*flags.symmetry);
  io::write_field_map(output, map);
  output.set_attribute("command_line", job_flags.command_line);
  output.commit();
  if (job_flags.quiet) return;
  std::cout << "A field map of " << map.b.shape() << " numbers, with the symmetry "
            << symmetry_name(map.symmetry) << '\n';
}

}  // namespace knode::app
