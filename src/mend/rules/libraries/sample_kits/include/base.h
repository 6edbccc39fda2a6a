/* This code is shared by cudald's stand-ins for the sample kits' headers, which also compile as C89 and
   C++03. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifndef __cplusplus
#define CUDALD_FUNCTION static __inline__
#define CUDALD_BOOL int
#define CUDALD_BEGIN
#define CUDALD_END
#else
/* A template yields to a function of the project's own that has the same name and parameters. */
#ifdef CUDALD_IS_LIBRARY
#define CUDALD_FUNCTION extern "C" __attribute__((weak, visibility("hidden")))
#elif __cplusplus >= 201103L
#define CUDALD_FUNCTION template <class = void> inline
#else
#define CUDALD_FUNCTION inline
#endif
#define CUDALD_BOOL bool
/* Projects include these headers inside extern "C". */
#define CUDALD_BEGIN extern "C++" {
#define CUDALD_END }
#endif

#define CUDALD_REQUIRE(holds, what) cudald_require((holds) ? 1 : 0, what, __FILE__, __LINE__)

CUDALD_BEGIN

CUDALD_FUNCTION void cudald_require(int holds, const char *what, const char *file, int line) {
    if (!holds) {
        fprintf(stderr, "%s:%d: error: %s failed\n", file, line, what);
        exit(EXIT_FAILURE);
    }
}

/* Joins the first `length` bytes of one string to another, in memory from malloc. */
CUDALD_FUNCTION char *cudald_join(const char *first, size_t length, const char *second) {
    char *joined = (char *)malloc(length + strlen(second) + 1);
    CUDALD_REQUIRE(joined, "malloc");
    memcpy(joined, first, length);
    strcpy(joined + length, second);
    return joined;
}

/* Looks in the current folder and then in the program's, each with its folder `data`. The result
   comes from malloc. */
CUDALD_FUNCTION char *cudald_find_file(const char *name, const char *program) {
    const char *slash = program ? strrchr(program, '/') : NULL;
    int place;
    for (place = 0; place < (slash ? 4 : 2); place++) {
        char *inner = cudald_join("data/", place % 2 ? 5 : 0, name);
        char *path = place < 2 ? cudald_join("./", name[0] == '/' ? 0 : 2, inner)
                               : cudald_join(program, slash + 1 - program, inner);
        FILE *file = fopen(path, "rb");
        free(inner);
        if (file) {
            fclose(file);
            return path;
        }
        free(path);
    }
    return NULL;
}

CUDALD_END
