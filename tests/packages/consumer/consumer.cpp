// consumer SOURCE INPUT.npy OUTPUT.npy
#include <weightmap/convert.h>
#include <weightmap/npy.h>
#include <weightmap/weightmap.h>

int main(int argc, char** argv) {
  if (argc != 4) return 2;
  weightmap::convert(argv[1], "consumer.wmap");
  weightmap::Predictor predictor(weightmap::Model::open("consumer.wmap"));
  weightmap::write_npy(argv[3], predictor.run({weightmap::read_arrays(argv[2])[0].view})[0]);
}
