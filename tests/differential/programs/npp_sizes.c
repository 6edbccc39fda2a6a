// A source whose only old call is for a buffer's size, so that no other mend brings the int form with it.
// $ nvcc -w npp_sizes.c -lnppist -lnppc -o app
// $ nvcc -O2 -Xcompiler -flto,-w npp_sizes.c -lnppist -lnppc -o app
// Judged by arithmetic: 11.8's NPP is too large to take along.
// Needs npp.h.
#include <npp.h>

#include "common.h"

static struct { int bytes, next; } job = {0, 42};

int main(void) {
  const NppiSize image = {640, 480};
  size_t wide = 0;
  MUST(nppiAverageErrorGetBufferHostSize_32f_C1R((NppiSize){640, 480}, &job.bytes));
  MUST(nppiAverageErrorGetBufferHostSize_32f_C1R(image, &wide));
  expect("the size", job.bytes > 0 && job.bytes == (int)wide, 1), expect("the int after it", job.next, 42);
  return verdict();
}
