/* from_c MODEL: reads ten images of 8 by 8 floats from standard input, and writes the model's output. */
#include <stdio.h>
#include <weightmap/c.h>

int main(int argc, char** argv) {
  float images[10 * 8 * 8];
  if (argc != 2 || fread(images, sizeof images, 1, stdin) != 1) return 2;
  const int64_t shape[] = {10, 8, 8, 1};
  const weightmap_array input = {NULL, WEIGHTMAP_FLOAT32, 4, shape, images, sizeof images};
  weightmap_model* model = NULL;
  weightmap_predictor* predictor = NULL;
  weightmap_outputs* outputs = NULL;
  weightmap_array result;
  if (weightmap_model_open(argv[1], NULL, &model) || weightmap_predictor_new(model, NULL, &predictor) ||
      weightmap_predictor_run(predictor, &input, 1, &outputs) || weightmap_outputs_get(outputs, 0, &result)) {
    return 1;
  }
  return fwrite(result.data, result.size, 1, stdout) == 1 ? 0 : 1;
}
