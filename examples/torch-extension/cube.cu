__global__ void cube(const float *in, float *out, int count) {
    int at = blockIdx.x * blockDim.x + threadIdx.x;
    if (at < count) out[at] = in[at] * in[at] * in[at];
}

void launch_cube(const float *in, float *out, int count, cudaStream_t stream) {
    cube<<<count / 256 + 1, 256, 0, stream>>>(in, out, count);
}
