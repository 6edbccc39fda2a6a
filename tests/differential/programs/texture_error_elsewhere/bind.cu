texture<float> line;

__global__ void fetch(float *out) { *out = tex1Dfetch(line, 0); }

void bind_badly() {
  float *memory;
  cudaMalloc(&memory, 4096);
  cudaBindTexture(0, line, memory, cudaCreateChannelDesc(32, 32, 32, 0, cudaChannelFormatKindFloat), 4096);
}
