/* cudald's stand-in for helper_string.h of NVIDIA's samples: command lines and data files. */
#pragma once
/* Projects test for these macros of the real header. */
#if !defined(STRING_HELPER_H) && !defined(COMMON_HELPER_STRING_H_)

#include <strings.h>

#include "base.h"

#ifndef EXIT_WAIVED
#define EXIT_WAIVED 2
#endif

#ifndef STRCASECMP
#define STRCASECMP strcasecmp
#endif
#ifndef STRNCASECMP
#define STRNCASECMP strncasecmp
#endif
#ifndef STRCPY
#define STRCPY(to, size, from) strcpy(to, from)
#endif
#ifndef FOPEN
#define FOPEN(file, path, mode) ((file) = fopen(path, mode))
#endif
#ifndef FOPEN_FAIL
#define FOPEN_FAIL(opened) ((opened) == NULL)
#endif
#ifndef SSCANF
#define SSCANF sscanf
#endif
#ifndef SPRINTF
#define SPRINTF sprintf
#endif

CUDALD_BEGIN

/* Sources count on the real header for these two, which take nvcc longer than a small source does.
   A source that never names `std` can only have used the C headers that they bring in. */
#if defined __cplusplus && !defined CUDALD_WANTS_no_streams
#include <fstream>
#include <string>
#elif defined __cplusplus
#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <pthread.h>
#include <stdint.h>
#include <wchar.h>
#endif

/* Counts how often `delimiter` is repeated at the start of `text`. */
CUDALD_FUNCTION int stringRemoveDelimiter(char delimiter, const char *text) {
    int count = 0;
    while (text[count] && text[count] == delimiter) count++;
    return count;
}

/* Returns where the extension starts, or 0 if there is none. */
CUDALD_FUNCTION int getFileExtension(char *path, char **extension) {
    char *dot = strrchr(path, '.');
    *extension = dot && dot != path ? dot + 1 : NULL;
    return *extension ? (int)(*extension - path) : 0;
}

/* Returns what follows `name` in `argument`, or null. The function ignores leading dashes and the case
   of the name. */
CUDALD_FUNCTION const char *cudald_after_name(const char *argument, const char *name) {
    argument += strspn(argument, "-");
    return strncasecmp(argument, name, strlen(name)) ? NULL : argument + strlen(name);
}

/* The value of the last argument that starts with `name`, as in -size=4 and -size4, or null. */
CUDALD_FUNCTION const char *cudald_sdk_value(int argc, const char *const *argv, const char *name) {
    while (--argc > 0) {
        const char *rest = cudald_after_name(argv[argc], name);
        if (rest) return *rest == '=' ? rest + 1 : rest;
    }
    return NULL;
}

CUDALD_FUNCTION CUDALD_BOOL checkCmdLineFlag(int argc, const char **argv, const char *name) {
    while (--argc > 0) {
        const char *rest = cudald_after_name(argv[argc], name);
        if (rest && (*rest == '\0' || *rest == '=')) return 1;
    }
    return 0;
}

CUDALD_FUNCTION int getCmdLineArgumentInt(int argc, const char **argv, const char *name) {
    const char *value = cudald_sdk_value(argc, argv, name);
    return value ? atoi(value) : 0;
}

CUDALD_FUNCTION float getCmdLineArgumentFloat(int argc, const char **argv, const char *name) {
    const char *value = cudald_sdk_value(argc, argv, name);
    return value ? (float)atof(value) : 0;
}

/* `*value` points into `argv`. */
CUDALD_FUNCTION CUDALD_BOOL getCmdLineArgumentString(int argc, const char **argv, const char *name,
                                                     char **value) {
    *value = (char *)cudald_sdk_value(argc, argv, name);
    return *value != NULL;
}

#ifdef __cplusplus
/* This function uses the first matching argument, and reads it as a whole number. */
template <class T>
bool getCmdLineArgumentValue(int argc, const char **argv, const char *name, T *value) {
    for (int at = 1; at < argc; at++) {
        if (const char *rest = cudald_after_name(argv[at], name)) {
            if (*rest) *value = static_cast<T>(atoi(*rest == '=' ? rest + 1 : rest));
            return true;
        }
    }
    return false;
}
#endif

CUDALD_FUNCTION char *sdkFindFilePath(const char *name, const char *program) {
    return cudald_find_file(name, program);
}

CUDALD_END
#endif
