#include "tools/cli/server/protocol/tensorflow_serving.h"

#include <optional>
#include <utility>

#include "tools/cli/common/json_writer.h"
#include "tools/cli/server/http/message.h"
#include "tools/cli/server/protocol/port_names.h"
#include "tools/cli/server/protocol/reply_writer.h"

namespace weightmap::server {
namespace {

bool holds_named_inputs(JsonValue value) { return value.is(JsonKind::object) && !is_base64_object(value); }

// The value that an instance, or the whole of "inputs", gives to one port.
JsonValue value_for(JsonValue holder, std::span<const Port> ports, const Port& port) {
  if (!holds_named_inputs(holder)) {
    if (ports.size() == 1) return holder;
    bad_request("expected an object with the inputs ", port_list(ports), ", found ", holder.describe());
  }
  const std::optional<JsonValue> found = holder.find(served_name(port));
  if (!found) bad_request("Missing named input: ", served_name(port), "; the model takes ", port_list(ports));
  return *found;
}

void read_rows(JsonValue instances, std::span<const Port> ports, std::span<InputTensor> tensors) {
  const bool named = holds_named_inputs(instances.first());
  instances.each([&](JsonValue instance) {
    if (holds_named_inputs(instance) != named) bad_request("'instances' must hold only objects, or none");
    if (named) instance.each_member([&](std::string_view key, JsonValue) { port_position(ports, key, "input"); });
  });
  for (std::size_t i = 0; i < ports.size(); ++i) {
    Lengths shape = nested_shape(value_for(instances.first(), ports, ports[i]));
    instances.each([&](JsonValue instance) { tensors[i].append(value_for(instance, ports, ports[i]), shape); });
    shape.insert(shape.begin(), static_cast<std::int64_t>(instances.size()));
    tensors[i].set_shape(std::move(shape));
  }
}

void read_columns(JsonValue inputs, std::span<const Port> ports, std::span<InputTensor> tensors) {
  for (std::size_t i = 0; i < ports.size(); ++i) {
    const JsonValue value = value_for(inputs, ports, ports[i]);
    Lengths shape = nested_shape(value);
    tensors[i].append(value, shape);
    tensors[i].set_shape(std::move(shape));
  }
}

// One example of each output, or all of each: bare if there is one output, and otherwise by name.
void write_outputs(ReplyWriter& reply, std::span<const Port> ports, std::span<const ArrayView> outputs,
                   std::optional<std::size_t> example) {
  const bool named = outputs.size() != 1;
  if (named) reply.raw("{");
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    const std::string_view name = served_name(ports[i]);
    if (named) reply.raw(i > 0 ? "," : "").string(name).raw(":");
    const std::span<const std::int64_t> shape = outputs[i].shape().subspan(example ? 1 : 0);
    reply.nested(outputs[i], shape, example.value_or(0) * element_count(shape),
                 name.ends_with("_bytes") ? StringForm::base64 : StringForm::text_or_base64);
  }
  if (named) reply.raw("}");
}

std::size_t common_batch(std::span<const Port> ports, std::span<const ArrayView> outputs) {
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].shape().empty() && outputs[i].shape()[0] == outputs[0].shape()[0]) continue;
    bad_request("the output ", quote(served_name(ports[i])), " has the shape ", shape_text(outputs[i].shape()),
                ", so the outputs cannot be given in rows; send 'inputs' in place of 'instances'");
  }
  return outputs.empty() ? 0 : static_cast<std::size_t>(outputs[0].shape()[0]);
}

void write_tensor_infos(cli::JsonWriter& json, std::span<const Port> ports) {
  json.begin_object();
  for (const Port& port : ports) {
    json.key(served_name(port)).begin_object().field("dtype", tensorflow_dtype_name(port.dtype));
    json.key("tensor_shape").begin_object().key("dim").begin_array();
    for (const std::int64_t length : port.shape) {
      json.begin_object().field("size", std::to_string(length)).field("name", "").end_object();
    }
    json.end_array().field("unknown_rank", false).end_object();
    json.field("name", concat(port.name, port.name.find(':') == std::string::npos ? ":0" : "")).end_object();
  }
  json.end_object();
}

}  // namespace

PredictRequest::PredictRequest(std::string_view body) : document_(body), tensors_(document_.root()) {
  const JsonValue root = document_.root();
  if (const auto name = root.find("signature_name", JsonKind::string); name && name->size() > 0) {
    signature_ = name->text();
  }
  const std::optional<JsonValue> rows = root.find("instances", JsonKind::array);
  const std::optional<JsonValue> columns = root.find("inputs");
  if (rows.has_value() == columns.has_value()) bad_request("expected either 'instances' or 'inputs', but not both");
  if (rows && rows->size() == 0) bad_request("No values in 'instances' array");
  in_rows_ = rows.has_value();
  tensors_ = rows ? *rows : *columns;
}

std::vector<InputTensor> PredictRequest::inputs(std::span<const Port> ports) const {
  std::vector<InputTensor> tensors;
  tensors.reserve(ports.size());
  for (const Port& port : ports) tensors.emplace_back(served_name(port), port.dtype);
  (in_rows_ ? read_rows : read_columns)(tensors_, ports, tensors);
  return tensors;
}

std::string PredictRequest::reply(std::span<const Port> ports, std::span<const ArrayView> outputs,
                                  std::size_t max_bytes) const {
  ReplyWriter reply(max_bytes);
  if (!in_rows_) {
    write_outputs(reply.raw(R"({"outputs":)"), ports, outputs, std::nullopt);
    return reply.raw("}").take();
  }
  reply.raw(R"({"predictions":[)");
  for (std::size_t example = 0, batch = common_batch(ports, outputs); example < batch; ++example) {
    write_outputs(reply.raw(example > 0 ? "," : ""), ports, outputs, example);
  }
  return reply.raw("]}").take();
}

std::string status_json(std::span<const VersionStatus> versions) {
  using State = VersionStatus::State;
  cli::JsonWriter json;
  json.begin_object().key("model_version_status").begin_array();
  for (const auto& [version, state, reason] : versions) {
    json.begin_object().field("version", std::to_string(version));
    json.field("state", state == State::available ? "AVAILABLE" : state == State::loading ? "LOADING" : "END");
    json.key("status").begin_object().field("error_code", state == State::failed ? "FAILED_PRECONDITION" : "OK");
    json.field("error_message", printable(reason)).end_object().end_object();
  }
  return json.end_array().end_object().text();
}

std::string signature_json(std::string_view model, std::int64_t version, std::string_view signature,
                           const GraphInfo& graph) {
  cli::JsonWriter json;
  json.begin_object().key("model_spec").begin_object().field("name", model).field("signature_name", "");
  json.field("version", std::to_string(version)).end_object();
  json.key("metadata").begin_object().key("signature_def").begin_object().key("signature_def").begin_object();
  json.key(signature).begin_object();
  write_tensor_infos(json.key("inputs"), graph.inputs);
  write_tensor_infos(json.key("outputs"), graph.outputs);
  json.field("method_name", "tensorflow/serving/predict").end_object();
  return json.end_object().end_object().end_object().end_object().text();
}

}  // namespace weightmap::server
