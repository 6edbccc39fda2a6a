#include "cuPrintf.cu"
#include "launch.h"

__global__ void fill(int *slot) { *slot = 42; }

__global__ void print(int only_thread) {
    cuPrintfRestrict(only_thread, 1);
    cuPrintf("%d %3u%% %.2f %g %s %c %lld %x\n", -1, threadIdx.x, 0.5f, 2.5, "text", 'c', 1LL << 40, 255);
}

extern "C" int compute(void) {
    int answer = RUN(fill);
    if (answer != 42) return answer;
    char printed[200] = "";
    FILE *file = fmemopen(printed, sizeof printed, "w");
    cudaPrintfInit();
    print<<<2, 4>>>(3);
    cudaPrintfDisplay(file, true);
    cudaPrintfDisplay(file, true);
    cudaPrintfEnd();
    fclose(file);
    return strcmp(printed, "[1, 3]: -1   3% 0.50 2.5 text c 1099511627776 ff\n") ? 0 : 42;
}
