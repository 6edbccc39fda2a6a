#include <ATen/cuda/CUDAContext.h>
#include <c10/cuda/CUDAGuard.h>
#include <torch/csrc/utils/pybind.h>

void launch_cube(const float *in, float *out, int count, cudaStream_t stream);

static float sum_of_cubes(const at::Tensor &numbers) {
    TORCH_CHECK(numbers.is_cuda() && numbers.scalar_type() == at::kFloat, "it takes floats on a GPU");
    c10::cuda::CUDAGuard on_its_device(numbers.device());
    at::Tensor in = numbers.contiguous(), cubes = in.clone();
    int count = in.numel();
    launch_cube(in.data_ptr<float>(), cubes.data_ptr<float>(), count, at::cuda::getCurrentCUDAStream());
    C10_CUDA_KERNEL_LAUNCH_CHECK();

    float sum = 0;
    TORCH_CUDABLAS_CHECK(cublasSasum(at::cuda::getCurrentCUDABlasHandle(), count, cubes.data_ptr<float>(), 1, &sum));
    return sum;
}

PYBIND11_MODULE(TORCH_EXTENSION_NAME, module) {
    module.def("sum_of_cubes", &sum_of_cubes, "The sum of the cubes' absolute values.");
}
