/* Uses every function of the C interface, on the containers that c_test.cpp has put into the folder argv[1]. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <weightmap/c.h>

static void expect(int holds, int line, const char* what) {
  if (holds) return;
  fprintf(stderr, "line %d: %s\n", line, what);
  exit(1);
}

static void expect_error(weightmap_error* error, int32_t code, const char* text, int line) {
  expect(weightmap_error_code(error) == code && strstr(weightmap_error_message(error), text) != NULL, line,
         error != NULL ? weightmap_error_message(error) : "it succeeded");
  weightmap_error_free(error);
}

#define EXPECT(condition) expect(condition, __LINE__, #condition)
#define OK(call) expect_error(call, 0, "", __LINE__)
#define FAILS(call, code, text) expect_error(call, code, text, __LINE__)

static const char* folder;
static const int64_t kOneRow[] = {1, 4};
static const double kOnes[] = {1, 1, 1, 1};
static const weightmap_array kInput = {NULL, WEIGHTMAP_FLOAT64, 2, kOneRow, kOnes, sizeof kOnes};

static const char* path_of(const char* name) {
  static char path[4096];
  snprintf(path, sizeof path, "%s/%s.wmap", folder, name);
  return path;
}

static weightmap_options* options_with(int32_t option, uint64_t value) {
  weightmap_options* options = NULL;
  OK(weightmap_options_new(&options));
  OK(weightmap_options_set(options, option, value));
  return options;
}

/* Frees the options and the model at once, which the predictor must not need. */
static weightmap_predictor* predictor_of(const char* name, weightmap_options* options) {
  weightmap_model* model = NULL;
  weightmap_predictor* predictor = NULL;
  OK(weightmap_model_open(path_of(name), options, &model));
  OK(weightmap_predictor_new(model, options, &predictor));
  weightmap_model_free(model);
  weightmap_options_free(options);
  return predictor;
}

static float take_last_value(weightmap_outputs* outputs) {
  weightmap_array array;
  OK(weightmap_outputs_get(outputs, 0, &array));
  const float value = ((const float*)array.data)[array.size / sizeof(float) - 1];
  weightmap_outputs_free(outputs);
  return value;
}

static void read_tensors(void) {
  static char bytes[1 << 16];
  FILE* file = fopen(path_of("dense"), "rb");
  const size_t size = fread(bytes + 1, 1, sizeof bytes - 1, file);
  fclose(file);
  weightmap_model* model = NULL;
  FAILS(weightmap_model_from_bytes(bytes + 1, size - 1, &model), WEIGHTMAP_DAMAGED, "<buffer>");
  OK(weightmap_model_from_bytes(bytes + 1, size, &model));
  memset(bytes, 0, sizeof bytes);
  OK(weightmap_model_verify(model));
  OK(weightmap_model_prefetch(model));
  EXPECT(weightmap_model_content_hash(model) != 0 && weightmap_model_tensor_count(model) == 2);

  weightmap_array kernel;
  weightmap_array bias;
  OK(weightmap_model_tensor(model, 0, &kernel));
  OK(weightmap_model_find_tensor(model, "bias", &bias));
  EXPECT(strcmp(kernel.name, "kernel") == 0 && kernel.rank == 2 && kernel.shape[1] == 16);
  EXPECT(strcmp(weightmap_dtype_name(bias.dtype), "float32") == 0 && bias.size == 64 && *(const float*)bias.data == 2);
  float floats[17];
  OK(weightmap_model_read_floats(model, "bias", floats, 16));
  EXPECT(floats[15] == 2);
  FAILS(weightmap_model_read_floats(model, "bias", floats, 17), WEIGHTMAP_INVALID_ARGUMENT, "bias");
  FAILS(weightmap_model_tensor(model, 2, &kernel), WEIGHTMAP_NOT_FOUND, "position 2");
  FAILS(weightmap_model_find_tensor(model, "gamma", &kernel), WEIGHTMAP_NOT_FOUND, "gamma");
  weightmap_string value;
  FAILS(weightmap_model_metadata(model, "colour", &value), WEIGHTMAP_NOT_FOUND, "colour");
  weightmap_model_free(model);
}

static void predict_by_name(void) {
  weightmap_model* model = NULL;
  const weightmap_port* ports = NULL;
  size_t count = 0;
  OK(weightmap_model_open(path_of("mixed"), NULL, &model));
  OK(weightmap_model_inputs(model, &ports, &count));
  EXPECT(count == 3 && strcmp(ports[1].alias, "b") == 0 && ports[0].shape[0] == -1 &&
         ports[2].dtype == WEIGHTMAP_STRING);
  OK(weightmap_model_outputs(model, &ports, &count));
  EXPECT(count == 2 && strcmp(ports[1].name, "text") == 0);
  weightmap_model_free(model);

  const int64_t shape[] = {1, 2};
  const float a[] = {5, 7};
  const uint8_t b[] = {1, 2};
  char letters[] = "a\0b";
  const weightmap_string text = {letters, 3};
  weightmap_array inputs[] = {{"input_2", WEIGHTMAP_STRING, 1, shape, &text, sizeof text},
                              {"b", WEIGHTMAP_UINT8, 2, shape, b, sizeof b},
                              {"input_0", WEIGHTMAP_FLOAT32, 2, shape, a, sizeof a}};
  weightmap_predictor* predictor = predictor_of("mixed", options_with(WEIGHTMAP_PAGING, WEIGHTMAP_READ));
  weightmap_outputs* outputs = NULL;
  FAILS(weightmap_predictor_run(predictor, inputs, 2, &outputs), WEIGHTMAP_INVALID_ARGUMENT, "'input_0' is missing");
  OK(weightmap_predictor_run(predictor, inputs, 3, &outputs));
  inputs[1].name = NULL;
  FAILS(weightmap_predictor_run(predictor, inputs, 3, &outputs), WEIGHTMAP_INVALID_ARGUMENT, "every input a name");
  weightmap_predictor_free(predictor);
  letters[2] = 'x';

  weightmap_array result;
  OK(weightmap_outputs_find(outputs, "text", &result));
  const weightmap_string* texts = result.data;
  EXPECT(weightmap_outputs_count(outputs) == 2 && texts->size == 3 && memcmp(texts->data, "a\0b", 3) == 0);
  FAILS(weightmap_outputs_find(outputs, "y", &result), WEIGHTMAP_NOT_FOUND, "'y'");
  EXPECT(take_last_value(outputs) == 5);
}

static void refuse_bad_arguments(void) {
  weightmap_model* model = NULL;
  FAILS(weightmap_model_open(path_of("missing"), NULL, &model), WEIGHTMAP_NOT_FOUND, "missing.wmap");
  FAILS(weightmap_model_open(NULL, NULL, &model), WEIGHTMAP_INVALID_ARGUMENT, "'path' is NULL");
  FAILS(weightmap_model_open(path_of("dense"), NULL, NULL), WEIGHTMAP_INVALID_ARGUMENT, "'result' is NULL");
  FAILS(weightmap_model_verify(model), WEIGHTMAP_INVALID_ARGUMENT, "'model' is NULL");
  weightmap_options* options = options_with(WEIGHTMAP_TIMEOUT_MS, 60000);
  FAILS(weightmap_options_set(options, 1000, 1), WEIGHTMAP_UNSUPPORTED, weightmap_version());
  FAILS(weightmap_options_set(options, WEIGHTMAP_PAGING, 5), WEIGHTMAP_INVALID_ARGUMENT, "0 to 4");

  weightmap_predictor* predictor = predictor_of("dense", options);
  weightmap_outputs* outputs = NULL;
  weightmap_array bad[] = {kInput, kInput, kInput, kInput, kInput};
  bad[0].size = 8;
  bad[1].dtype = 256;
  bad[2].data = NULL;
  bad[3].shape = NULL;
  bad[4].rank = 9;
  for (int i = 0; i < 5; ++i) {
    FAILS(weightmap_predictor_run(predictor, bad + i, 1, &outputs), WEIGHTMAP_INVALID_ARGUMENT, "inputs[0]");
  }
  EXPECT(outputs == NULL);
  OK(weightmap_predictor_run(predictor, &kInput, 1, &outputs));
  EXPECT(take_last_value(outputs) == 10);
  weightmap_predictor_free(predictor);
}

static int count_and_stop(void* calls) { return ++*(int*)calls; }

static void stop_a_run(void) {
  int calls = 0;
  weightmap_options* options = options_with(WEIGHTMAP_BATCH_SIZE, 1);
  OK(weightmap_options_set_stop(options, count_and_stop, &calls));
  weightmap_predictor* predictor = predictor_of("dense", options);
  const int64_t shape[] = {2, 4};
  const float x[8] = {0};
  const weightmap_array input = {NULL, WEIGHTMAP_FLOAT32, 2, shape, x, sizeof x};
  weightmap_outputs* outputs = NULL;
  FAILS(weightmap_predictor_run(predictor, &input, 1, &outputs), WEIGHTMAP_CANCELLED, "stopped");
  EXPECT(calls == 1);
  weightmap_predictor_free(predictor);
}

static const int64_t kTwoSteps[] = {1, 2, 1};
static const weightmap_array kChunk = {NULL, WEIGHTMAP_FLOAT64, 3, kTwoSteps, kOnes, sizeof kOnes / 2};

static float run_chunk(weightmap_predictor* predictor) {
  weightmap_outputs* outputs = NULL;
  OK(weightmap_predictor_run(predictor, &kChunk, 1, &outputs));
  return take_last_value(outputs);
}

static void join_name(const char* name, void* names) { strncat(names, name, 9); }

static void stream_and_pool(void) {
  weightmap_predictor* predictor = predictor_of("lstm", options_with(WEIGHTMAP_STREAMING, 1));
  const float first = run_chunk(predictor);
  const float second = run_chunk(predictor);
  weightmap_predictor_reset(predictor);
  EXPECT(first != second && run_chunk(predictor) == first);
  weightmap_state* state = NULL;
  weightmap_state* copy = NULL;
  weightmap_string bytes;
  OK(weightmap_predictor_take_state(predictor, &state));
  OK(weightmap_state_to_bytes(state, &bytes));
  FAILS(weightmap_state_from_bytes(bytes.data, bytes.size - 1, &copy), WEIGHTMAP_DAMAGED, "");
  OK(weightmap_state_from_bytes(bytes.data, bytes.size, &copy));
  weightmap_state_free(state);
  OK(weightmap_predictor_put_state(predictor, copy));
  weightmap_state_free(copy);
  EXPECT(run_chunk(predictor) == second);
  weightmap_predictor_free(predictor);

  weightmap_options* options = options_with(WEIGHTMAP_STREAMING, 1);
  OK(weightmap_options_set(options, WEIGHTMAP_BUDGET_BYTES, 1));
  weightmap_pool* pool = NULL;
  OK(weightmap_pool_open(folder, options, &pool));
  weightmap_options_free(options);
  char names[64] = "";
  OK(weightmap_pool_names(pool, join_name, names));
  EXPECT(strcmp(names, "denselstmmixed") == 0);
  weightmap_outputs* outputs = NULL;
  OK(weightmap_state_new(&state));
  OK(weightmap_pool_pin(pool, "lstm"));
  for (int i = 0; i < 2; ++i) {
    OK(weightmap_pool_run(pool, "lstm", state, &kChunk, 1, &outputs));
    EXPECT(take_last_value(outputs) == (i == 0 ? first : second));
  }
  OK(weightmap_pool_run(pool, "lstm", NULL, &kChunk, 1, &outputs));
  EXPECT(take_last_value(outputs) == first);
  OK(weightmap_pool_unpin(pool, "lstm"));
  weightmap_state_free(state);

  weightmap_model* model = NULL;
  uint64_t evictions = 0;
  FAILS(weightmap_pool_acquire(pool, "other", &model), WEIGHTMAP_NOT_FOUND, "other");
  OK(weightmap_pool_acquire(pool, "dense", &model));
  OK(weightmap_pool_statistic(pool, WEIGHTMAP_POOL_EVICTIONS, &evictions));
  EXPECT(evictions == 1);
  weightmap_pool_free(pool);
  OK(weightmap_model_verify(model));
  weightmap_model_free(model);
}

int main(int argc, char** argv) {
  EXPECT(argc == 2);
  folder = argv[1];
  read_tensors();
  predict_by_name();
  refuse_bad_arguments();
  stop_a_run();
  stream_and_pool();
  return 0;
}
