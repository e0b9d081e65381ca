#include "converter/src/readers/hdf5/memory_cap.h"
#include "tools/cli/converter/converter_commands.h"

int main(int argc, char** argv) {
  using namespace weightmap::cli;
  weightmap::converter::hdf5::enable_memory_caps();
  return run_program(argc, argv,
                     {convert_command(), inspect_source_command(), verify_against_command(), read_source_command()});
}
