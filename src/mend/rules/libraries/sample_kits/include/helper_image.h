// cudald's stand-in for helper_image.h of NVIDIA's samples: images, data files and comparisons.
#pragma once
// These mark the real header.
#if !defined(HELPER_IMAGE_H) && !defined(COMMON_HELPER_IMAGE_H_)

#include <assert.h>
#include <stdint.h>

#include "data.h"

#if __has_include(<helper_string.h>)
#include <helper_string.h>
#else
#include "helper_string.h"
#endif

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#endif
#ifndef MAX
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

CUDALD_BEGIN

#include <iostream>

template <class T> bool sdkLoadPGM(const char *path, T **data, unsigned *width, unsigned *height) {
    return cudald_data::load_image(path, data, width, height);
}

template <class T> bool sdkLoadPPM4(const char *path, T **data, unsigned *width, unsigned *height) {
    return cudald_data::load_padded(path, data, width, height);
}

CUDALD_FUNCTION bool sdkLoadPPMub(const char *path, unsigned char **data, unsigned *width,
                                  unsigned *height) {
    return cudald_data::load_image(path, data, width, height);
}

CUDALD_FUNCTION bool sdkLoadPPM4ub(const char *path, unsigned char **data, unsigned *width,
                                   unsigned *height) {
    return cudald_data::load_padded(path, data, width, height);
}

template <class T> bool sdkSavePGM(const char *path, T *data, unsigned width, unsigned height) {
    return cudald_data::save_image(path, data, width, height, 1);
}

CUDALD_FUNCTION bool sdkSavePPM4ub(const char *path, unsigned char *data, unsigned width,
                                   unsigned height) {
    return cudald_data::save_image(path, data, width, height, 4);
}

// The unnamed parameters ask for more messages or for appending, which the kit ignores too.
template <class T> bool sdkReadFile(const char *path, T **data, unsigned *count, bool) {
    return cudald_data::read_numbers(path, data, count);
}

template <class T, class E>
bool sdkWriteFile(const char *path, const T *data, unsigned count, E epsilon, bool, bool = false) {
    return cudald_data::write_numbers(path, data, count, epsilon);
}

CUDALD_FUNCTION void sdkDumpBin(void *data, unsigned size, const char *path) {
    std::ofstream file(path, std::ios::binary);
    CUDALD_REQUIRE(file.write(static_cast<char *>(data), size).flush(), "sdkDumpBin");
}

template <class T, class E>
bool compareData(const T *wanted, const T *found, unsigned count, E epsilon, float share) {
    return cudald_data::agree(wanted, found, count, epsilon, share);
}

template <class T, class E>
bool compareDataAsFloatThreshold(const T *wanted, const T *found, unsigned count, E epsilon,
                                 float share) {
    return cudald_data::agree_roughly(wanted, found, count, epsilon, share);
}

CUDALD_FUNCTION bool sdkCompareL2fe(const float *wanted, const float *found, unsigned count,
                                    float epsilon) {
    return cudald_data::agree_in_norm(wanted, found, count, epsilon);
}

CUDALD_FUNCTION bool sdkComparePPM(const char *path, const char *wanted, float epsilon, float share,
                                   bool) {
    return cudald_data::images_agree(path, wanted, epsilon, share);
}

CUDALD_FUNCTION bool sdkComparePGM(const char *path, const char *wanted, float epsilon, float share,
                                   bool) {
    return cudald_data::images_agree(path, wanted, epsilon, share);
}

// Compares two files of `count` raw values. The second is looked for as by sdkFindFilePath.
template <class T>
bool cudald_dumps_agree(const char *path, const char *wanted_name, unsigned count, float epsilon,
                        float share, const char *program,
                        bool (*agree)(const T *, const T *, unsigned, float, float)) {
    char *wanted_path = cudald_find_file(wanted_name, program);
    std::ifstream found_file(path, std::ios::binary);
    std::ifstream wanted_file(wanted_path ? wanted_path : wanted_name, std::ios::binary);
    free(wanted_path);
    std::vector<T> found(count), wanted(count);
    if (!found_file.read(reinterpret_cast<char *>(found.data()), count * sizeof(T))) {
        return cudald_data::refuse(path, "is missing or cut short");
    }
    if (!wanted_file.read(reinterpret_cast<char *>(wanted.data()), count * sizeof(T))) {
        return cudald_data::refuse(wanted_name, "is missing or cut short");
    }
    return agree(wanted.data(), found.data(), count, epsilon, share);
}

CUDALD_FUNCTION bool sdkCompareBin2BinUint(const char *path, const char *wanted, unsigned count,
                                           float epsilon, float share, const char *program) {
    return cudald_dumps_agree<unsigned>(path, wanted, count, epsilon, share, program, compareData);
}

CUDALD_FUNCTION bool sdkCompareBin2BinFloat(const char *path, const char *wanted, unsigned count,
                                            float epsilon, float share, const char *program) {
    return cudald_dumps_agree<float>(path, wanted, count, epsilon, share, program,
                                     compareDataAsFloatThreshold);
}

CUDALD_END
#endif
