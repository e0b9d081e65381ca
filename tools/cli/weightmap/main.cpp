// The `weightmap` command. It links no HDF5, whose 37 shared libraries take 8 ms to load, and hands whatever
// reads a source to `weightmap-convert`. The server and the decoders of `predict` are programs of their own too.
#include "tools/cli/common/process.h"
#include "tools/cli/predict/predict_command.h"
#include "tools/cli/weightmap/bench/bench_commands.h"
#include "tools/cli/weightmap/commands/commands.h"

int main(int argc, char** argv) {
  using namespace weightmap::cli;
  // Its options are parsed by `weightmap-convert` alone.
  const Command convert = {
      .name = "convert", .summary = "Convert Keras and TensorFlow models into containers", .hand_over = [&] {
        become_converter({argv + 1, argv + argc});
      }};
  const Command predict = predict_command(nullptr, [&] {
    become("weightmap-predict", "read tables, images and audio (WEIGHTMAP_BUILD_DECODERS)", {argv + 1, argv + argc});
  });
  std::vector<Command> commands = {convert, inspect_command(), verify_command(), export_command(), predict};
  for (Command& command : bench_commands()) commands.push_back(std::move(command));
  commands.push_back({.name = "serve", .summary = "Serve a folder of models over HTTP", .hand_over = [&] {
                        become("weightmap-serve", "serve (WEIGHTMAP_BUILD_SERVER)", {argv + 1, argv + argc});
                      }});
  for (Command& command : reference_commands(commands)) commands.push_back(std::move(command));
  return run_program(argc, argv, commands);
}
