#include "common.h"

int fetch(const char *name) {
  int value = 0;
  MUST(cudaMemcpyFromSymbol(&value, name, sizeof value, 0, cudaMemcpyDeviceToHost));
  return value;
}
