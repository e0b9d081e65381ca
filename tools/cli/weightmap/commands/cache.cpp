#include <weightmap/model.h>

#include <memory>

#include "runtime/src/base/message.h"
#include "tools/cli/common/print.h"
#include "tools/cli/common/table.h"
#include "tools/cli/common/text.h"
#include "tools/cli/weightmap/bench/bench_commands.h"
#include "tools/cli/weightmap/bench/plain_mapping.h"

namespace weightmap::cli {
namespace {

struct Residency {
  std::string name;
  std::uint64_t size = 0;
  std::optional<std::uint64_t> resident;
};

struct FileResidency {
  Residency file;
  std::vector<Residency> tensors;
};

FileResidency act_on(const std::string& action, const std::string& path) {
  bool ends_cold = action == "status" && PlainMapping(path, PlainMapping::Fill::on_touch).nothing_cached();
  FileResidency result;
  {
    const Model model = Model::open(path, {.paging = action == "warm" ? Paging::prefault : Paging::lazy});
    const auto measure = [&] {
      result = {{path, model.bytes().size(), model.resident_bytes()}, {}};
      for (const Tensor tensor : model.tensors()) {
        result.tensors.push_back({std::string(tensor.name()), tensor.bytes().size(), tensor.resident_bytes()});
      }
    };
    if (action == "evict") {
      model.evict();
      ends_cold = make_cold(path);
    }
    measure();
  }
  // Opening a cold file reads its index into the cache. That is evicted again, and not reported.
  if (ends_cold && make_cold(path)) {
    result.file.resident = 0;
    for (Residency& tensor : result.tensors) tensor.resident = 0;
  }
  return result;
}

void write_fields(JsonWriter& json, const Residency& part) {
  json.field("bytes", part.size).field("resident_bytes", part.resident);
}

void print_table(const std::string& heading, const std::vector<Residency>& parts) {
  constexpr auto kRight = Table::Align::right;
  Table table({{heading}, {"size", kRight}, {"in memory", kRight}, {"", kRight}});
  for (const Residency& part : parts) {
    const bool has_share = part.resident && part.size > 0;
    table.add_row({part.name, size_text(part.size), part.resident ? size_text(*part.resident) : "unknown",
                   has_share ? concat(*part.resident * 100 / part.size, '%') : ""});
  }
  table.print();
}

std::string caveat(const std::string& action, const Residency& file) {
  if (!file.resident) return "the kernel hides residency from a user who neither owns nor may write the file";
  if (action == "evict" && *file.resident > 0) {
    return "some stays in memory: another process has it mapped, or it lies on a file system in memory";
  }
  if (action == "warm" && *file.resident < file.size) return "not all of it fits in memory";
  return "";
}

int run_cache(const std::string& action, const std::vector<std::string>& paths, bool as_json) {
  int status = 0;
  std::vector<Residency> files;
  JsonWriter json;
  json.begin_object().key("results").begin_array();
  for (const std::string& path : paths) {
    json.begin_object().field("file", path);
    try {
      const FileResidency result = act_on(action, path);
      files.push_back(result.file);
      write_fields(json, result.file);
      if (const std::string note = caveat(action, result.file); !note.empty()) json.field("note", note);
      json.key("tensors").begin_array();
      for (const Residency& tensor : result.tensors) {
        write_fields(json.begin_object().field("name", tensor.name), tensor);
        json.end_object();
      }
      json.end_array();
      if (!as_json && action == "status" && result.file.resident) {
        print_table(paths.size() > 1 ? concat("tensor of ", printable(path)) : "tensor", result.tensors);
        print_line();
      }
    } catch (const Error& error) {
      print_error(error.what());
      write_error(json, error);
      status = kExitFailure;
    }
    json.end_object();
  }
  if (as_json) {
    json.end_array().end_object().print();
  } else if (!files.empty()) {
    print_table("file", files);
    for (const Residency& file : files) {
      if (const std::string note = caveat(action, file); !note.empty()) print_line(printable(file.name), ": ", note);
    }
  }
  return status;
}

}  // namespace

Command cache_command() {
  struct Arguments {
    std::string action;
    std::vector<std::string> files;
  };
  const auto given = std::make_shared<Arguments>();
  return {"cache",
          "Show how much of containers is in memory, bring them in, or evict them",
          {{.names = "ACTION",
            .help = "What to do",
            .target = &given->action,
            .choices = {"status", "warm", "evict"},
            .required = true},
           {.names = "FILE", .help = "Containers", .target = &given->files, .required = true}},
          [given](bool json) { return run_cache(given->action, given->files, json); }};
}

}  // namespace weightmap::cli
