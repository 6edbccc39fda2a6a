#include "list.h"

int List::length() { return this ? 1 + next->length() : 0; }

Counter *make_counter() { return new Counter; }

int fill(int *cells, int count) {
  for (int at = 0; at < count; at++) cells[at] = at;
}

int total(const thrust::host_vector<int> &numbers) { return numbers[0] + numbers[1]; }
