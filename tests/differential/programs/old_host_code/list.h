#include <string.h>
#include <thrust/host_vector.h>

struct List {
  List *next;
  int length();
};

struct Counter {
  int count;
  Counter() {}
  void *operator new(size_t size) {
    static int storage[1] = {7};
    return memset(storage, 0, size);
  }
};

Counter *make_counter();
int fill(int *cells, int count);
int total(const thrust::host_vector<int> &numbers);
