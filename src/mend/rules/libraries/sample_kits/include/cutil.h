/* cudald's stand-in for cutil.h of the old GPU Computing SDK. It needs no libcutil. */
#pragma once
/* Projects test for this macro of the real header. */
#ifndef _CUTIL_H_

#include "device.h"
#include "stopwatch.h"

/* These macros are blocks, since projects leave out the semicolon after them. */
#define CUDALD_CHECKED(type, check, call, text) \
    { type cudald_result = call; check(cudald_result, text); }

#ifndef CUDA_SAFE_CALL
#define CUDA_SAFE_CALL(call) CUDALD_CHECKED(cudaError_t, CUDALD_CHECK, call, #call)
#endif
#ifndef CUDA_SAFE_CALL_NO_SYNC
#define CUDA_SAFE_CALL_NO_SYNC(call) CUDALD_CHECKED(cudaError_t, CUDALD_CHECK, call, #call)
#endif
#define CUDA_SAFE_THREAD_SYNC() \
    { cudald_report(cudaDeviceSynchronize(), "a kernel", __FILE__, __LINE__); }
#define CU_SAFE_CALL(call) CUDALD_CHECKED(CUresult, CUDALD_CHECK_STATUS, call, #call)
#define CU_SAFE_CALL_NO_SYNC(call) CU_SAFE_CALL(call)
#define CU_SAFE_CTX_SYNC() CU_SAFE_CALL(cuCtxSynchronize())
#ifndef CUFFT_SAFE_CALL
#define CUFFT_SAFE_CALL(call) CUDALD_CHECKED(cufftResult, CUDALD_CHECK_STATUS, call, #call)
#endif
#define CUT_SAFE_CALL(call) { CUDALD_REQUIRE((int)(call) == CUTTrue, #call); }
#define CUT_SAFE_MALLOC(call) { CUDALD_REQUIRE(call, #call); }
#define CUT_CONDITION(holds) { CUDALD_REQUIRE(holds, #holds); }
#define CUT_BANK_CHECKER(array, index) array[index]
#define CUT_EXIT(argc, argv) { cudald_exit(argc, (const char **)(argv)); }

#define CUDA_CHECK_CTX_LOST(what) \
    { CUDALD_CHECK(cudaGetLastError(), what); CUDALD_CHECK(cudaDeviceSynchronize(), what); }
#ifndef CUT_CHECK_ERROR
#ifdef _DEBUG
#define CUT_CHECK_ERROR(what) CUDA_CHECK_CTX_LOST(what)
#else
#define CUT_CHECK_ERROR(what) { CUDALD_CHECK(cudaGetLastError(), what); }
#endif
#endif

/* The macro takes argc and argv. In the first kits it took no arguments. */
#define CUT_DEVICE_INIT(...) \
    { CUDALD_THIRD(__VA_ARGS__, CUDALD_INIT_FROM, CUDALD_INIT_FIRST, ~)(__VA_ARGS__); }
#define CUDALD_THIRD(first, second, third, ...) third
#define CUDALD_INIT_FROM(argc, argv) cudald_init_device(argc, (const char **)(argv))
#define CUDALD_INIT_FIRST() cudald_use_device(0, NULL)

CUDALD_BEGIN

typedef enum CUTBoolean { CUTFalse = 0, CUTTrue = 1 } CUTBoolean;

#define CUDALD_CUT(holds) ((holds) ? CUTTrue : CUTFalse)

CUDALD_FUNCTION void cutFree(void *memory) { free(memory); }

CUDALD_FUNCTION char *cutFindFilePath(const char *name, const char *program) {
    return cudald_find_file(name, program);
}

CUDALD_FUNCTION CUTBoolean cutCheckCondition(int holds, const char *file, int line) {
    if (!holds) fprintf(stderr, "%s:%d: a condition does not hold\n", file, line);
    return CUDALD_CUT(holds);
}

/* Command lines: -name, --name, -name=value or --name=value. The last one counts. */

CUDALD_FUNCTION const char *cudald_cut_value(int argc, const char **argv, const char *name) {
    size_t length = strlen(name);
    while (--argc > 0) {
        const char *text = argv[argc] + strspn(argv[argc], "-");
        if (text == argv[argc] || strncmp(text, name, length) != 0) continue;
        if (text[length] == '=') return text + length + 1;
        if (text[length] == '\0') return text + length;
    }
    return NULL;
}

CUDALD_FUNCTION CUTBoolean cutCheckCmdLineFlag(int argc, const char **argv, const char *name) {
    return CUDALD_CUT(cudald_cut_value(argc, argv, name));
}

/* Without a valid number, `*value` keeps the caller's default. */
CUDALD_FUNCTION CUTBoolean cutGetCmdLineArgumenti(int argc, const char **argv, const char *name,
                                                  int *value) {
    const char *text = cudald_cut_value(argc, argv, name);
    int number;
    char more;
    if (!text || sscanf(text, "%d%c", &number, &more) != 1) return CUTFalse;
    *value = number;
    return CUTTrue;
}

CUDALD_FUNCTION CUTBoolean cutGetCmdLineArgumentf(int argc, const char **argv, const char *name,
                                                  float *value) {
    const char *text = cudald_cut_value(argc, argv, name);
    float number;
    char more;
    if (!text || sscanf(text, "%f%c", &number, &more) != 1) return CUTFalse;
    *value = number;
    return CUTTrue;
}

/* `*value` comes from malloc, or is null. */
CUDALD_FUNCTION CUTBoolean cutGetCmdLineArgumentstr(int argc, const char **argv, const char *name,
                                                    char **value) {
    const char *text = cudald_cut_value(argc, argv, name);
    *value = text ? cudald_join("", 0, text) : NULL;
    return CUDALD_CUT(text);
}

/* Takes the device of -device=N, or the nearest number that exists. */
CUDALD_FUNCTION void cudald_init_device(int argc, const char **argv) {
    int device = 0, last = cudald_device_count() - 1;
    cutGetCmdLineArgumenti(argc, argv, "device", &device);
    if (device > last) device = last;
    cudald_use_device(device < 0 ? 0 : device,
                      cutCheckCmdLineFlag(argc, argv, "quiet") ? NULL : stderr);
}

CUDALD_FUNCTION void cudald_exit(int argc, const char **argv) {
    if (!cutCheckCmdLineFlag(argc, argv, "noprompt")) {
        puts("\nPress Enter to end the program.");
        fflush(NULL);
        getchar();
    }
    exit(EXIT_SUCCESS);
}

/* Timers, in milliseconds. A timer is known by a number from 1, in all files of a program: the
   table is weak so that they share it, and a deleted timer leaves a null entry. */

__attribute__((weak)) struct cudald_watch **cudald_timers;
__attribute__((weak)) unsigned cudald_timer_count;

CUDALD_FUNCTION struct cudald_watch *cudald_timer(unsigned timer) {
    return timer >= 1 && timer <= cudald_timer_count ? cudald_timers[timer - 1] : NULL;
}

CUDALD_FUNCTION CUTBoolean cutCreateTimer(unsigned *timer) {
    unsigned number = 1;
    while (cudald_timer(number)) number++;
    if (number > cudald_timer_count) {
        void *table = realloc(cudald_timers, number * sizeof *cudald_timers);
        if (!table) return CUTFalse;
        cudald_timers = (struct cudald_watch **)table;
        cudald_timer_count = number;
    }
    cudald_timers[number - 1] = (struct cudald_watch *)calloc(1, sizeof(struct cudald_watch));
    *timer = number;
    return CUDALD_CUT(cudald_timer(number));
}

CUDALD_FUNCTION CUTBoolean cutDeleteTimer(unsigned timer) {
    if (!cudald_timer(timer)) return CUTFalse;
    free(cudald_timer(timer));
    cudald_timers[timer - 1] = NULL;
    return CUTTrue;
}

CUDALD_FUNCTION CUTBoolean cutStartTimer(unsigned timer) {
    if (cudald_timer(timer)) cudald_watch_start(cudald_timer(timer));
    return CUDALD_CUT(cudald_timer(timer));
}

CUDALD_FUNCTION CUTBoolean cutStopTimer(unsigned timer) {
    if (cudald_timer(timer)) cudald_watch_stop(cudald_timer(timer));
    return CUDALD_CUT(cudald_timer(timer));
}

CUDALD_FUNCTION CUTBoolean cutResetTimer(unsigned timer) {
    if (cudald_timer(timer)) cudald_watch_reset(cudald_timer(timer));
    return CUDALD_CUT(cudald_timer(timer));
}

CUDALD_FUNCTION float cutGetTimerValue(unsigned timer) {
    return cudald_timer(timer) ? (float)cudald_watch_total(cudald_timer(timer)) : 0;
}

CUDALD_FUNCTION float cutGetAverageTimerValue(unsigned timer) {
    return cudald_timer(timer) ? (float)cudald_watch_average(cudald_timer(timer)) : 0;
}

CUDALD_END

#ifdef __cplusplus
#include "cutil_data.h"
#endif
#endif
