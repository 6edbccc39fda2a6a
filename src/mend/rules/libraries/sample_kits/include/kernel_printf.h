/* cudald's stand-in for the SDK's cuPrintf.cu. Kernels store their lines, and cudaPrintfDisplay prints them. */
#pragma once

#include "base.h"

#define CUPRINTF_UNRESTRICTED -1

CUDALD_BEGIN

/* A line has its format, and then each argument: a string with its end, or else eight bytes. */
struct cudald_line {
    int block, thread, size;
    char bytes[244];
};

/* The lines form a ring, so the latest are kept if there are too many. */
struct cudald_lines {
    cudald_line *ring;
    unsigned capacity, count;
    int only_block, only_thread;
};

static __device__ cudald_lines cudald_stored_lines;

struct cudald_argument {
    const char *text;
    union { long long whole; double real; } value;
    __device__ cudald_argument() : text("") {}
    __device__ cudald_argument(const char *it) : text(it ? it : "(null)") {}
    __device__ cudald_argument(char *it) : text(it ? it : "(null)") {}
    __device__ cudald_argument(float it) : text(0) { value.real = it; }
    __device__ cudald_argument(double it) : text(0) { value.real = it; }
    template <class T> __device__ cudald_argument(T it) : text(0) { value.whole = (long long)it; }

    __device__ void add_to(cudald_line &line) const {
        const int end = sizeof line.bytes;
        for (int at = 0; line.size < end && (text || at < 8); at++) {
            char byte = (text ? text : (const char *)&value)[at];
            line.bytes[line.size++] = byte;
            if (text && !byte) break;
        }
    }
};

#define CUDALD_ARGUMENT(name) const cudald_argument &name = cudald_argument()
static __device__ inline int cuPrintf(const char *format, CUDALD_ARGUMENT(a), CUDALD_ARGUMENT(b), CUDALD_ARGUMENT(c),
                                      CUDALD_ARGUMENT(d), CUDALD_ARGUMENT(e), CUDALD_ARGUMENT(f), CUDALD_ARGUMENT(g),
                                      CUDALD_ARGUMENT(h), CUDALD_ARGUMENT(i), CUDALD_ARGUMENT(j)) {
    cudald_lines &all = cudald_stored_lines;
    int block = blockIdx.x + gridDim.x * blockIdx.y;
    int thread = threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z);
    if (!all.ring || (all.only_block >= 0 && all.only_block != block) ||
        (all.only_thread >= 0 && all.only_thread != thread))
        return 0;
    cudald_line &line = all.ring[atomicAdd(&all.count, 1u) % all.capacity];
    cudald_line made;
    made.block = block, made.thread = thread, made.size = 0;
    const cudald_argument parts[] = {format, a, b, c, d, e, f, g, h, i, j};
    for (int at = 0; at < 11; at++) parts[at].add_to(made);
    line = made;
    return made.size;
}
#undef CUDALD_ARGUMENT

static __device__ inline void cuPrintfRestrict(int thread, int block) {
    cudald_stored_lines.only_thread = thread;
    cudald_stored_lines.only_block = block;
}

static void cudald_print_line(FILE *file, const cudald_line &line) {
    char bytes[sizeof line.bytes + 9] = {0}, spec[sizeof bytes];
    memcpy(bytes, line.bytes, line.size);
    const char *next = bytes + strlen(bytes) + 1;
    for (const char *at = bytes; *at; at++) {
        size_t length = *at == '%' ? strcspn(at + 1, "%cdiouxXeEfgGaAps") + 2 : 0;
        char kind = length ? at[length - 1] : 0;
        if (!kind || kind == '%') {
            fputc(*at, file);
            if (kind) at += length - 1;
            continue;
        }
        if (next >= bytes + line.size) return;
        memcpy(spec, at, length), spec[length] = 0, at += length - 1;
        long long whole;
        double real;
        memcpy(&whole, next, 8), memcpy(&real, next, 8);
        if (kind == 's') fprintf(file, spec, next);
        else if (strchr("eEfgGaA", kind)) fprintf(file, spec, real);
        else if (strpbrk(spec, "lzjtp")) fprintf(file, spec, whole);
        else fprintf(file, spec, (int)whole);
        next += kind == 's' ? strlen(next) + 1 : 8;
    }
}

extern "C" cudaError_t cudaPrintfInit(size_t size = 1048576) {
    cudald_lines all = {0, (unsigned)(size / sizeof(cudald_line)), 0, -1, -1};
    if (!all.capacity) all.capacity = 1;
    cudaError_t status = cudaMalloc((void **)&all.ring, all.capacity * sizeof(cudald_line));
    return status ? status : cudaMemcpyToSymbol(cudald_stored_lines, &all, sizeof all);
}

extern "C" void cudaPrintfEnd() {
    cudald_lines all, none = {0, 0, 0, -1, -1};
    if (cudaMemcpyFromSymbol(&all, cudald_stored_lines, sizeof all)) return;
    cudaFree(all.ring);
    cudaMemcpyToSymbol(cudald_stored_lines, &none, sizeof none);
}

extern "C" cudaError_t cudaPrintfDisplay(void *output = NULL, bool shows_thread = false) {
    FILE *file = output ? (FILE *)output : stdout;
    cudald_lines all;
    cudaError_t status = cudaMemcpyFromSymbol(&all, cudald_stored_lines, sizeof all);
    if (status || !all.ring) return status ? status : cudaErrorMissingConfiguration;
    for (unsigned at = all.count > all.capacity ? all.count - all.capacity : 0; at < all.count; at++) {
        cudald_line line;
        status = cudaMemcpy(&line, all.ring + at % all.capacity, sizeof line, cudaMemcpyDeviceToHost);
        if (status) return status;
        if (shows_thread) fprintf(file, "[%d, %d]: ", line.block, line.thread);
        cudald_print_line(file, line);
    }
    all.count = 0;
    return cudaMemcpyToSymbol(cudald_stored_lines, &all, sizeof all);
}

CUDALD_END
