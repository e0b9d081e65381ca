#include "tools/cli/server/protocol/open_inference.h"

#include <weightmap/model.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

#include "tools/cli/common/json_writer.h"
#include "tools/cli/server/protocol/port_names.h"
#include "tools/cli/server/protocol/reply_writer.h"
#include "tools/cli/server/protocol/routes.h"

namespace weightmap::server {
namespace {

std::size_t json_size(std::string_view body, const std::optional<std::string>& header) {
  if (!header) return body.size();
  const std::optional<std::int64_t> size = parse_digits(*header);
  if (!size || *size == 0 || std::cmp_greater(*size, body.size())) {
    bad_request("Inference-Header-Content-Length: expected the length of the JSON, from 1 to ", body.size(), ", found ",
                quote(*header));
  }
  return static_cast<std::size_t>(*size);
}

std::optional<JsonValue> parameter(JsonValue owner, std::string_view name) {
  const std::optional<JsonValue> parameters = owner.find("parameters", JsonKind::object);
  return parameters ? parameters->find(name) : std::nullopt;
}

// Passing over one of these would answer another question than was asked.
void refuse_other_extensions(JsonValue tensor) {
  for (const std::string_view name : {"shared_memory_region", "classification"}) {
    if (parameter(tensor, name)) bad_request("the parameter ", quote(name), " is not supported");
  }
}

Lengths claimed_shape(JsonValue input) {
  const JsonValue list = input.at("shape", JsonKind::array);
  if (list.size() > kMaxRank) bad_request("a tensor may have ", kMaxRank, " axes, and a shape has ", list.size());
  Lengths shape;
  list.each([&](JsonValue length) {
    constexpr std::uint64_t kLongest = std::numeric_limits<std::int64_t>::max();
    shape.push_back(static_cast<std::int64_t>(std::min(length.as_count("a shape's length"), kLongest)));
  });
  return shape;
}

// Memory is taken for the data that is there, never for what the shape claims.
InputTensor read_input(JsonValue input, std::string_view name, std::string_view& binary) {
  refuse_other_extensions(input);
  InputTensor tensor(name, open_inference_dtype(input.at("datatype", JsonKind::string).text()));
  Lengths shape = claimed_shape(input);
  const std::optional<JsonValue> data = input.find("data", JsonKind::array);
  const std::optional<JsonValue> binary_size = parameter(input, "binary_data_size");
  if (data.has_value() == binary_size.has_value()) {
    bad_request("input ", quote(name), ": expected either 'data' or the parameter 'binary_data_size'");
  }
  if (data) {
    const Lengths nesting = nested_shape(*data);
    if (nesting.size() > 1 && nesting != shape) {
      bad_request("input ", quote(name), ": its shape is ", shape_text(shape), ", but its data is nested as ",
                  shape_text(nesting));
    }
    tensor.append(*data, nesting);
  } else {
    const std::uint64_t size = binary_size->as_count("binary_data_size");
    if (size > binary.size()) {
      bad_request("input ", quote(name), ": its binary_data_size is ", size, ", but ", binary.size(),
                  " bytes are left after the JSON that Inference-Header-Content-Length measures");
    }
    tensor.assign_binary(binary.substr(0, size));
    binary.remove_prefix(size);
  }
  tensor.set_shape(std::move(shape));
  return tensor;
}

void write_tensor_metadata(cli::JsonWriter& json, std::span<const Port> ports) {
  json.begin_array();
  for (const Port& port : ports) {
    json.begin_object().field("name", served_name(port)).field("datatype", open_inference_dtype_name(port.dtype));
    json.field("shape", port.shape).end_object();
  }
  json.end_array();
}

}  // namespace

InferRequest::InferRequest(std::string_view body, const std::optional<std::string>& json_length)
    : binary_(body.substr(json_size(body, json_length))),
      document_(body.substr(0, body.size() - binary_.size())),
      id_(document_.root().find("id", JsonKind::string)),
      parameters_(document_.root().find("parameters", JsonKind::object)) {}

std::optional<SequenceStep> InferRequest::sequence() const {
  constexpr std::size_t kLongestId = 256;
  if (!parameters_) return std::nullopt;
  SequenceStep step{.starts = parameters_->flag("sequence_start").value_or(false),
                    .ends = parameters_->flag("sequence_end").value_or(false)};
  const std::optional<JsonValue> id = parameters_->find("sequence_id");
  if (id && id->is(JsonKind::string)) {
    if (id->size() > kLongestId) bad_request("a sequence_id may have ", kLongestId, " bytes");
    if (id->size() > 0) step.id = concat('\'', id->text(), '\'');
  } else if (id && !id->is(JsonKind::null)) {
    if (const std::uint64_t number = id->as_count("sequence_id"); number > 0) step.id = std::to_string(number);
  }
  if (!step.id.empty()) return step;
  if (step.starts || step.ends) bad_request("sequence_start and sequence_end need a sequence_id other than 0 or \"\"");
  return std::nullopt;
}

std::vector<InputTensor> InferRequest::inputs(std::span<const Port> ports) const {
  std::vector<std::optional<InputTensor>> given(ports.size());
  std::string_view binary = binary_;
  document_.root().at("inputs", JsonKind::array).each([&](JsonValue input) {
    const std::string_view name = input.at("name", JsonKind::string).text();
    std::optional<InputTensor>& tensor = given[port_position(ports, name, "input")];
    if (tensor) bad_request("input ", quote(name), " is given twice");
    tensor = read_input(input, name, binary);
  });
  if (!binary.empty()) bad_request(binary.size(), " bytes of the body belong to no input's binary_data_size");
  std::vector<InputTensor> tensors;
  for (std::size_t i = 0; i < ports.size(); ++i) {
    if (!given[i])
      bad_request("input ", quote(served_name(ports[i])), " is missing; the model takes ", port_list(ports));
    tensors.push_back(*std::move(given[i]));
  }
  return tensors;
}

std::vector<InferRequest::WantedOutput> InferRequest::wanted_outputs(std::span<const Port> ports) const {
  const bool all_binary = parameters_ && parameters_->flag("binary_data_output").value_or(false);
  std::vector<WantedOutput> wanted;
  const std::optional<JsonValue> listed = document_.root().find("outputs", JsonKind::array);
  if (!listed || listed->size() == 0) {
    for (std::size_t i = 0; i < ports.size(); ++i) wanted.push_back({i, all_binary});
    return wanted;
  }
  listed->each([&](JsonValue output) {
    refuse_other_extensions(output);
    const std::string_view name = output.at("name", JsonKind::string).text();
    const std::size_t position = port_position(ports, name, "output");
    if (std::any_of(wanted.begin(), wanted.end(), [&](const WantedOutput& one) { return one.position == position; })) {
      bad_request("output ", quote(name), " is asked for twice");
    }
    const std::optional<JsonValue> parameters = output.find("parameters", JsonKind::object);
    wanted.push_back({position, parameters ? parameters->flag("binary_data").value_or(all_binary) : all_binary});
  });
  return wanted;
}

Response InferRequest::reply(std::string_view model, std::int64_t version, std::span<const Port> ports,
                             std::span<const ArrayView> outputs, std::span<const WantedOutput> wanted,
                             std::size_t max_bytes) const {
  ReplyWriter reply(max_bytes);
  reply.raw(R"({"model_name":)").string(model).raw(R"(,"model_version":)").string(std::to_string(version));
  if (id_) reply.raw(R"(,"id":)").string(id_->text());
  reply.raw(R"(,"outputs":[)");
  for (const WantedOutput& one : wanted) {
    const ArrayView& array = outputs[one.position];
    reply.raw(&one == wanted.data() ? "" : ",").raw(R"({"name":)").string(served_name(ports[one.position]));
    reply.raw(R"(,"datatype":)").string(open_inference_dtype_name(array.dtype())).raw(R"(,"shape":[)");
    for (std::size_t axis = 0; axis < array.shape().size(); ++axis) {
      reply.raw(axis > 0 ? "," : "").raw(std::to_string(array.shape()[axis]));
    }
    if (one.binary) {
      reply.raw(R"(],"parameters":{"binary_data_size":)").raw(std::to_string(ReplyWriter::binary_size(array))).raw("}");
    } else {
      const std::array flat = {static_cast<std::int64_t>(element_count(array.shape()))};
      reply.raw(R"(],"data":)").nested(array, flat, 0, StringForm::text);
    }
    reply.raw("}");
  }
  const std::size_t json_length = reply.raw("]}").size();
  Response response;
  for (const WantedOutput& one : wanted) {
    if (!one.binary) continue;
    reply.binary(outputs[one.position]);
    response.content_type = "application/octet-stream";
    response.json_length = json_length;
  }
  response.body = reply.take();
  return response;
}

std::string server_metadata_json() {
  constexpr std::array<std::string_view, 3> kExtensions = {"binary_tensor_data", "model_repository", "sequence"};
  cli::JsonWriter json;
  json.begin_object().field("name", "weightmap").field("version", version()).field("extensions", kExtensions);
  return json.end_object().text();
}

std::string model_metadata_json(std::string_view model, std::span<const std::int64_t> versions,
                                const GraphInfo& graph) {
  cli::JsonWriter json;
  json.begin_object().field("name", model).key("versions").begin_array();
  for (const std::int64_t version : versions) json.value(std::to_string(version));
  json.end_array().field("platform", "weightmap");
  write_tensor_metadata(json.key("inputs"), graph.inputs);
  write_tensor_metadata(json.key("outputs"), graph.outputs);
  return json.end_object().text();
}

}  // namespace weightmap::server
