// NPP without contexts: calls that its headers have dropped, calls that they declare in vain, sizes in an int, and nppSetStream.
// $ nvcc npp.c -lnpps -lnppial -lnppidei -lnppist -lnppc -o app
// $ nvcc -w npp.c -lnpps -lnppial -lnppidei -lnppist -lnppc -o app
// $ nvcc -x c++ npp.c -lnpps -lnppial -lnppidei -lnppist -lnppc -o app
// $ nvcc -x cu npp.c -lnpps -lnppial -lnppidei -lnppist -lnppc -o app
// Judged by arithmetic: 11.8's NPP is too large to take along.
// Needs npp.h.
#include <npp.h>
#include <unistd.h>

#include "common.h"

static struct Data { Npp32f in[4], out[4], sum; Npp8u pixels[16], copies[16]; Npp64f total; } *data;

/* The input comes late, so a call in another stream would miss it. */
static void fill(void *unused) {
  int i;
  usleep(100000);
  for (i = 0; i < 16; i++) data->in[i % 4] = i % 4 + 1, data->pixels[i] = i + 1;
  (void)unused;
}

static Npp8u *buffer(int bytes) {
  void *memory;
  MUST(cudaMalloc(&memory, bytes));
  return (Npp8u *)memory;
}

int main(void) {
  NppStatus (*add)(const Npp32f *, const Npp32f *, Npp32f *, size_t) = 0;
  const NppiSize square = {4, 4}, row = {4, 1};
  struct { int bytes, next; } size = {0, 77};
  NppStreamContext context;
  cudaStream_t stream;
  Npp8u *for_signal, *for_image;
  size_t wide;
  int round;
  MUST(cudaMallocHost((void **)&data, sizeof *data));
  MUST(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  expect("first stream", nppGetStream() == 0, 1);
  MUST(nppSetStream(stream));
  MUST(nppGetStreamContext(&context));
  expect("stream", nppGetStream() == stream && context.hStream == stream, 1);
  expect("multiprocessors", nppGetGpuNumSMs(), context.nMultiProcessorCount);
  expect("threads", nppGetMaxThreadsPerBlock(), context.nMaxThreadsPerBlock);
  expect("name", strlen(nppGetGpuName()) > 0, 1);

  MUST(nppsSumGetBufferSize_32f(4, &size.bytes));
  for_signal = buffer(size.bytes);
  MUST(nppiSumGetBufferHostSize_8u_C1R(square, &size.bytes));
  for_image = buffer(size.bytes);
  MUST(nppiSumGetBufferHostSize_8u_C1R_Ctx(square, &wide, context));
  expect("size", size.bytes == (int)wide, 1);
  MUST(nppiSumGetBufferHostSize_8u_C1R_Ctx(square, &size.bytes, context));
  expect("size with a context", size.bytes == (int)wide, 1);
  expect("the int beside it", size.next, 77);

  /* The first round loads the kernels, which waits for every stream. */
  for (round = 0; round < 2; round++) {
    memset(data, 0, sizeof *data);
    MUST(cudaLaunchHostFunc(stream, fill, 0));
    MUST(nppsAddC_32f(data->in, 0.5f, data->out, 4));
    MUST(nppsSum_32f(data->out, 4, &data->sum, for_signal));
    add = nppsAdd_32f;
    MUST(add(data->in, data->out, data->out, 4));
    MUST(nppiCopy_8u_C4CR(data->pixels, 16, data->copies + 1, 16, row));
    MUST(nppiAddC_8u_C1IRSfs(2, data->pixels, 4, square, 0));
    MUST(nppiSum_8u_C1R(data->pixels, 4, square, for_image, &data->total));
    MUST(cudaStreamSynchronize(stream));
    expect("sum of a signal", data->sum, 12), expect("through a pointer", data->out[3], 8.5);
    expect("one channel", data->copies[5] * 100 + data->copies[4], 500), expect("sum of an image", data->total, 168);
  }
  return verdict();
}
