// Host code that only compilers before gcc 6 let work, and a type of Thrust's between g++ and nvcc.
// $ nvcc -arch=sm_35 -O2 -w main.cu list.cpp -o app
// $ nvcc -arch=sm_35 main.cu list.cpp -o app
// Judged by arithmetic: 11.8 is run with a newer gcc.
#include "common.h"
#include "list.h"

static int note(int count) {
  if (count > 9) puts("many");
}

int main(int count, char **) {
  int cells[64];
  List last = {0}, first = {&last};
  note(count);
  fill(cells, 42 + count);
  expect("after two functions without return", cells[42], 42);
  expect("the length up to a null this", first.length(), 2);
  expect("a member that operator new has cleared", make_counter()->count, 0);
  expect("a vector from nvcc in g++", total(thrust::host_vector<int>(2, 21)), 42);
  return verdict();
}
