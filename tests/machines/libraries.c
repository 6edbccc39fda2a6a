/* Uses cuBLAS and NVRTC in ways that need no GPU. Exits with 0 if both work. */
#include <cublas_v2.h>
#include <nvrtc.h>

int main(void) {
    int major = 0;
    size_t size = 0;
    nvrtcProgram program;
    return cublasGetProperty(MAJOR_VERSION, &major) || major != CUBLAS_VER_MAJOR ||
           nvrtcCreateProgram(&program, "__global__ void k() {}", "k.cu", 0, 0, 0) ||
           nvrtcCompileProgram(program, 0, 0) || nvrtcGetPTXSize(program, &size) || size == 0;
}
