// runtime_only CONTAINER: reads float32 images of 8 by 8 from standard input, and writes the outputs' bytes.
#include <weightmap/weightmap.h>

#include <cstdio>
#include <vector>

int main(int argc, char** argv) {
  if (argc != 2) return 2;
  weightmap::Predictor predictor(weightmap::Model::open(argv[1]));
  for (std::vector<float> image(64); std::fread(image.data(), sizeof(float), image.size(), stdin) == image.size();) {
    const weightmap::Outputs outputs = predictor.run({weightmap::ArrayView(image, {1, 8, 8, 1})});
    std::fwrite(outputs[0].bytes().data(), 1, outputs[0].bytes().size(), stdout);
  }
}
