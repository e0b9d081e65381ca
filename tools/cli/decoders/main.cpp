// `weightmap-predict`, to which `weightmap predict` hands over for anything but arrays.
#include "tools/cli/decoders/media/readers.h"
#include "tools/cli/decoders/tables/table_reader.h"
#include "tools/cli/predict/predict_command.h"

int main(int argc, char** argv) {
  using namespace weightmap::cli;
  const Decoders decoders{open_table, open_images, open_audio};
  return run_program(argc, argv, {predict_command(&decoders)});
}
