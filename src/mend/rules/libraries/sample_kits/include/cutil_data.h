// The part of cudald's cutil.h that reads, writes and compares data. The end of each name gives the
// type of the values. An unnamed bool asks for more messages.
#pragma once

#include "data.h"

CUDALD_BEGIN

#define CUDALD_READ_FILE(END, T) \
    CUDALD_FUNCTION CUTBoolean cutReadFile##END(const char *path, T **data, unsigned *count, \
                                                bool = false) { \
        return CUDALD_CUT(cudald_data::read_numbers(path, data, count)); \
    }

#define CUDALD_REAL_FILES(END, T) \
    CUDALD_READ_FILE(END, T) \
    CUDALD_FUNCTION CUTBoolean cutWriteFile##END(const char *path, const T *data, unsigned count, \
                                                 T epsilon, bool = false) { \
        return CUDALD_CUT(cudald_data::write_numbers(path, data, count, epsilon)); \
    }

#define CUDALD_WHOLE_FILES(END, T) \
    CUDALD_READ_FILE(END, T) \
    CUDALD_FUNCTION CUTBoolean cutWriteFile##END(const char *path, const T *data, unsigned count, \
                                                 bool = false) { \
        return CUDALD_CUT(cudald_data::write_numbers(path, data, count, 0)); \
    }

CUDALD_REAL_FILES(f, float)
CUDALD_REAL_FILES(d, double)
CUDALD_WHOLE_FILES(i, int)
CUDALD_WHOLE_FILES(ui, unsigned)
CUDALD_WHOLE_FILES(b, char)
CUDALD_WHOLE_FILES(ub, unsigned char)

#define CUDALD_IMAGES(END, T, LOAD, CHANNELS) \
    CUDALD_FUNCTION CUTBoolean cutLoad##END(const char *path, T **data, unsigned *width, \
                                            unsigned *height) { \
        return CUDALD_CUT(cudald_data::LOAD(path, data, width, height)); \
    } \
    CUDALD_FUNCTION CUTBoolean cutSave##END(const char *path, const T *data, unsigned width, \
                                            unsigned height) { \
        return CUDALD_CUT(cudald_data::save_image(path, data, width, height, CHANNELS)); \
    }

CUDALD_IMAGES(PGMf, float, load_image, 1)
CUDALD_IMAGES(PGMi, unsigned, load_image, 1)
CUDALD_IMAGES(PGMs, unsigned short, load_image, 1)
CUDALD_IMAGES(PGMub, unsigned char, load_image, 1)
CUDALD_IMAGES(PPMub, unsigned char, load_image, 3)
CUDALD_IMAGES(PPM4ub, unsigned char, load_padded, 4)

// After the type, `e` adds a tolerance, and `t` also the share of values that may exceed it.
#define CUDALD_COMPARE(END, T) \
    CUDALD_FUNCTION CUTBoolean cutCompare##END(const T *wanted, const T *found, unsigned count) { \
        return CUDALD_CUT(cudald_data::agree(wanted, found, count, 0, 0)); \
    }

#define CUDALD_COMPARE_E(END, T, AGREE) \
    CUDALD_FUNCTION CUTBoolean cutCompare##END(const T *wanted, const T *found, unsigned count, \
                                               float epsilon) { \
        return CUDALD_CUT(cudald_data::AGREE(wanted, found, count, epsilon, 0)); \
    }

#define CUDALD_COMPARE_T(END, T, AGREE) \
    CUDALD_FUNCTION CUTBoolean cutCompare##END(const T *wanted, const T *found, unsigned count, \
                                               float epsilon, float share) { \
        return CUDALD_CUT(cudald_data::AGREE(wanted, found, count, epsilon, share)); \
    }

CUDALD_COMPARE(f, float)
CUDALD_COMPARE(i, int)
CUDALD_COMPARE(ub, unsigned char)
CUDALD_COMPARE_E(fe, float, agree)
CUDALD_COMPARE_E(ube, unsigned char, agree_roughly)
CUDALD_COMPARE_T(fet, float, agree_roughly)
CUDALD_COMPARE_T(ubt, unsigned char, agree_roughly)
CUDALD_COMPARE_T(uit, unsigned, agree)

CUDALD_FUNCTION CUTBoolean cutCompareL2fe(const float *wanted, const float *found, unsigned count,
                                          float epsilon) {
    return CUDALD_CUT(cudald_data::agree_in_norm(wanted, found, count, epsilon));
}

CUDALD_FUNCTION CUTBoolean cutComparePPM(const char *path, const char *wanted, float epsilon,
                                         float share, bool = false) {
    return CUDALD_CUT(cudald_data::images_agree(path, wanted, epsilon, share));
}

CUDALD_END
