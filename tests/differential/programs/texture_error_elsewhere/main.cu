// A source without references asks for the error of a bad bind in another source.
// $ nvcc -arch=sm_35 main.cu bind.cu -o app
#include "common.h"

void bind_badly();

int main() {
  bind_badly();
  show("peeked", cudaPeekAtLastError());
  show("taken", cudaGetLastError());
  show("left", cudaGetLastError());
}
