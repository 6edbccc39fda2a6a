/* `cudald run` preloads this library into make, shells and the system's tools. The library acts at the
 * moment when one of them uses a path, so cudald does not have to understand a Makefile or a recipe:
 *
 *  - A compiler that is started by its path goes through cudald, and so does CMake's configure step.
 *  - A file that is read under a missing toolkit folder comes from the view.
 *  - The old SDK's common.mk comes from the view, if the Makefile is written for that SDK.
 *
 * The library never maps a path that is written to or removed. It takes itself out of LD_PRELOAD, and
 * puts itself back only for the tools of `is_build_tool`, so other programs never see it. The exec
 * functions may run after vfork, so they and the functions that they call must not allocate memory.
 *
 * mod.rs joins this file, programs.c, lookups.c and launches.c into one source. */

#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#define PRELOAD "LD_PRELOAD="

static char self[PATH_MAX], view[PATH_MAX], cudald[PATH_MAX], log_file[PATH_MAX];
/* Holds the mappings as FROM:TO:FROM:TO, with each colon turned into a NUL. */
static char mappings[8 * PATH_MAX];
static int is_make, is_for_sdk, is_find, is_configuring;
/* Points to this process's arguments, if it is a shell that runs a recipe. */
static char **recipe;

static int starts(const char *text, const char *with) { return !strncmp(text, with, strlen(with)); }

/* Formats a path, and returns whether all of it fits. */
__attribute__((format(printf, 2, 3))) static int spell(char path[PATH_MAX], const char *form, ...) {
    va_list values;
    va_start(values, form);
    int length = vsnprintf(path, PATH_MAX, form, values);
    va_end(values);
    return length >= 0 && length < PATH_MAX;
}

/* `can` and `open_file` call the kernel directly, because the C library's functions lead back here.
 * */
static int can(const char *path, int mode) { return !syscall(SYS_faccessat, AT_FDCWD, path, mode); }

static int open_file(const char *path, int flags) {
    return (int)syscall(SYS_openat, AT_FDCWD, path, flags | O_CLOEXEC | O_NONBLOCK, 0);
}

static int is_folder(const char *path) {
    char inside[PATH_MAX];
    return spell(inside, "%s/", path) && can(inside, F_OK);
}

/* Finds the real path of an open file, or of the current folder for AT_FDCWD. */
static int path_of(int file, char path[PATH_MAX]) {
    char link[32] = "/proc/self/cwd";
    if (file != AT_FDCWD)
        snprintf(link, sizeof link, "/proc/self/fd/%d", file);
    long length = syscall(SYS_readlinkat, AT_FDCWD, link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = 0;
    return length > 0;
}

static const char *name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

/* Loops over a list, which is a string of words with one space between them. */
#define FOR_EACH(word, list) \
    for (const char *word = list; *word; word += length_of(word), word += *word == ' ')

static size_t length_of(const char *word) { return strcspn(word, " "); }

static int is_among(const char *text, size_t length, const char *list) {
    FOR_EACH(word, list)
        if (length_of(word) == length && !strncmp(word, text, length))
            return 1;
    return 0;
}

static int is_named(const char *path, const char *list) {
    return is_among(name_of(path), strlen(name_of(path)), list);
}

static int is_in_view(const char *path) {
    return *view && starts(path, view) && path[strlen(view)] == '/';
}

/* Finds a variable in `env`. bash has a getenv of its own, which does not work this early. */
static int index_in(char *const env[], const char *prefix) {
    for (int at = 0; env && env[at]; at++)
        if (starts(env[at], prefix))
            return at;
    return -1;
}

static const char *value_in(char *const env[], const char *prefix) {
    int at = index_in(env, prefix);
    return at < 0 ? "" : env[at] + strlen(prefix);
}

/* Appends one record to the build's log, in the format of diagnostic/build_log.rs. A long text is
 * cut. */
static void log_record(char topic, const char *text) {
    char record[PATH_MAX];
    int file = open_file(log_file, O_WRONLY | O_APPEND);
    if (file >= 0) {
        spell(record, "%c%s", topic, text);
        syscall(SYS_write, file, record, strlen(record) + 1);
        close(file);
    }
}

/* Finds the function that a wrapper stands in for. glibc keeps several versions of some functions,
 * and dlsym may pick the oldest or none. */
static void *original(const char *name) {
    const char *wanted = starts(name, "posix_spawn") ? "GLIBC_2.15"
                         : starts(name, "realpath")  ? "GLIBC_2.3"
                                                     : NULL;
    void *found = wanted ? dlvsym(RTLD_NEXT, name, wanted) : NULL;
    found = found ? found : dlsym(RTLD_NEXT, name);
    found = found ? found : dlvsym(RTLD_NEXT, name, "GLIBC_2.2.5");
    return found ? found : dlvsym(RTLD_NEXT, name, "GLIBC_2.17");
}

/* AddressSanitizer aborts behind any preloaded library, and a tool may have been built with it. */
const char *__asan_default_options(void) { return "verify_asan_link_order=0"; }
