// `weightmap-serve`, to which `weightmap serve` hands over.
#include <cstdio>
#include <string>

#include "tools/cli/common/command.h"
#include "tools/cli/common/json_writer.h"
#include "tools/cli/common/print.h"
#include "tools/cli/server/options.h"
#include "tools/cli/server/service.h"

namespace weightmap::server {
namespace {

int serve(ServeOptions& options, bool as_json) {
  complete_options(options);
  Service service(options);
  for (const std::string& note : options.notes) cli::print_note(note);
  const std::string host = service.http().host();
  const unsigned port = service.http().port();
  const std::string url =
      concat("http://", host.find(':') == std::string::npos ? host : concat('[', host, ']'), ':', port);
  if (as_json) {
    cli::JsonWriter().begin_object().field("url", url).field("host", host).field("port", port).end_object().print();
  } else {
    cli::print_line("Serving at ", url);
  }
  std::fflush(stdout);
  service.run();
}

}  // namespace
}  // namespace weightmap::server

int main(int argc, char** argv) {
  using namespace weightmap::server;
  ServeOptions options;
  return weightmap::cli::run_program(argc, argv,
                                     {{"serve", "Serve a folder of models over HTTP", serve_flags(options),
                                       [&](bool as_json) { return serve(options, as_json); }}});
}
