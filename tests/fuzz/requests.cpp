// What the server makes of a client's bytes: HTTP with its URL and encoding, and the bodies of both protocols.
#include <weightmap/graph.h>

#include <algorithm>
#include <optional>

#include "converter/src/io/json/json.h"
#include "tests/fuzz/json_mutator.h"
#include "tests/fuzz/target.h"
#include "tools/cli/server/http/request_parser.h"
#include "tools/cli/server/protocol/encodings.h"
#include "tools/cli/server/protocol/open_inference.h"
#include "tools/cli/server/protocol/routes.h"
#include "tools/cli/server/protocol/tensorflow_serving.h"

namespace weightmap::fuzz {
namespace {

using namespace std::string_literals;

constexpr std::size_t kRequestLimit = std::size_t{1} << 16;

void expect_json(std::string_view text) {
  try {
    converter::json::parse(text, "the response");
  } catch (const Error& error) {
    report(error.what());
  }
  if (!converter::json::is_utf8(text)) report("a response is not UTF-8");
}

template <typename Serve>
void answer_or_refuse(const Serve& serve) {
  try {
    serve();
  } catch (const server::Refusal& refusal) {
    expect_json(server::error_response(refusal.status(), refusal.what()).body);
  } catch (const Error& error) {
    report(concat("a bad request would be blamed on the server: ", error.what()));
  }
}

// Nothing if the bytes are refused or end too soon.
std::optional<server::Request> parse_in_pieces(std::string_view bytes, std::size_t piece) {
  std::optional<server::Request> request;
  answer_or_refuse([&] {
    server::RequestParser parser(kRequestLimit);
    std::vector<char> held;
    for (std::size_t start = 0; start < bytes.size() && !parser.is_done(); start += piece) {
      const std::string_view more = bytes.substr(start, piece);
      held.insert(held.end(), more.begin(), more.end());
      held.shrink_to_fit();  // So that a read past the end shows.
      held.erase(held.begin(), held.begin() + static_cast<std::ptrdiff_t>(parser.put({held.data(), held.size()})));
      if (!parser.is_done() && held.size() >= server::kMaxHeaderBytes) report("a connection's buffer would fill up");
    }
    if (parser.is_done()) request = parser.take();
  });
  return request;
}

void run_http(std::string_view input) {
  const std::optional<server::Request> whole = parse_in_pieces(input, input.size());
  const std::optional<server::Request> pieces = parse_in_pieces(input, 1 + input.size() % 7 + input.size() / 200);
  if (!whole) return;
  if (pieces && (whole->target != pieces->target || whole->body != pieces->body)) {
    report("a request depends on how its bytes arrive");
  }
  answer_or_refuse([&] {
    const std::string name = server::find_route(whole->method, whole->target, "").model.name;
    if (name.starts_with('.') || name.find_first_of("/\0"s) != std::string::npos) report("a name leaves the folder");
  });
  answer_or_refuse([&] {
    std::string storage;
    if (server::decoded_body(*whole, kRequestLimit, storage).size() > kRequestLimit) report("a body passes its limit");
  });
}

Seeds http_seeds() {
  return {"GET /v1/models/a%20b/versions/12/metadata?x HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
          "POST /v1/models/m/labels/stable:predict HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n{}",
          "POST /v2/models/m/versions/1/infer HTTP/1.1\r\nInference-Header-Content-Length: 2\r\n"
          "Transfer-Encoding: chunked\r\n\r\n1;a=\"b\"\r\n{\r\n2\r\n}x\r\n0\r\nA: b\r\n\r\n",
          "POST /v2/repository/models/m/load HTTP/1.1\r\nContent-Encoding: deflate\r\nContent-Length: 10\r\n\r\n"
          "\x78\x9c\xab\xae\x05\x00\x01\x75\x00\xf9"s};
}

// Each body is tried on models of one input and of several, which give their inputs back.
const std::vector<std::vector<Port>> kEchoModels = {
    {{"x", DType::f32}},
    {{"x", DType::string}},
    {{"x", DType::f16}, {"n", DType::i64}, {"flag", DType::boolean}, {"text_bytes", DType::string}}};

void run_predict_request(std::string_view input) {
  for (const std::vector<Port>& ports : kEchoModels) {
    answer_or_refuse([&] {
      const server::PredictRequest request(input);
      const std::vector<server::InputTensor> tensors = request.inputs(ports);
      expect_json(request.reply(ports, server::views_of(tensors), kRequestLimit));
    });
  }
}

Seeds predict_request_seeds() {
  return {R"({"signature_name": "s", "instances": [[1, -2.5e3], [NaN, -Infinity]]})",
          R"({"inputs": [["a\u00e9\n", {"b64": "/wA="}]]})",
          R"({"instances": [{"x": [0.5], "n": 7, "flag": [[true]], "text_bytes": {"b64": "YQ"}}]})",
          R"({"inputs": {"x": 1, "n": [[], []], "flag": false, "text_bytes": ["a"], "other": null}})"};
}

// Binary tensors follow a NUL, which JSON cannot hold.
void run_infer_request(std::string_view input) {
  std::string body(input);
  std::optional<std::string> json_length;
  if (const std::size_t end = body.find('\0'); end != std::string::npos) {
    body.erase(end, 1);
    json_length = std::to_string(end);
  }
  for (const std::vector<Port>& ports : kEchoModels) {
    answer_or_refuse([&] {
      const server::InferRequest request(body, json_length);
      static_cast<void>(request.sequence());
      const std::vector<server::InputTensor> tensors = request.inputs(ports);
      const server::Response response =
          request.reply("m", 1, ports, server::views_of(tensors), request.wanted_outputs(ports), kRequestLimit);
      expect_json(std::string_view(response.body).substr(0, response.json_length.value_or(std::string::npos)));
    });
  }
}

Seeds infer_request_seeds() {
  return {R"({"id": "a", "inputs": [{"name": "x", "datatype": "UINT8", "shape": [2, 1], "data": [[1], [2]]}],
              "parameters": {"sequence_id": 3, "sequence_start": true, "binary_data_output": true}})",
          R"({"inputs": [{"name": "x", "datatype": "BYTES", "shape": [1], "parameters": {"binary_data_size": 6}}],
              "outputs": [{"name": "x", "parameters": {"binary_data": false}}], "parameters": {"sequence_id": "s"}})"
          "\0\2\0\0\0ab"s,
          R"({"inputs": [{"name": "x", "datatype": "FP16", "shape": [], "parameters": {"binary_data_size": 2}},
              {"name": "n", "datatype": "FP64", "shape": [0, 5], "data": []},
              {"name": "flag", "datatype": "BOOL", "shape": [1], "data": [true]},
              {"name": "text_bytes", "datatype": "BYTES", "shape": [2], "data": ["a", ""]}]})"
          "\0\1\x3c"s};
}

std::string mutate_before_binary(std::string_view input, std::string_view donor, Random& random) {
  const std::size_t end = std::min(input.find('\0'), input.size());
  const std::string json = mutate_json(input.substr(0, end), donor.substr(0, donor.find('\0')), random);
  return json.empty() ? json : concat(json, input.substr(end));
}

}  // namespace

constexpr Target kHttp{"http", run_http, http_seeds};
constexpr Target kPredictRequest{"predict_request", run_predict_request, predict_request_seeds, mutate_json};
constexpr Target kInferRequest{"infer_request", run_infer_request, infer_request_seeds, mutate_before_binary};

}  // namespace weightmap::fuzz
