/* This part wraps the functions that look at a file. */

/* Names the missing program that make has just asked about. make will `stat` it before it starts
 * it. */
static char about_to_start[PATH_MAX];

#define FOR_EACH_MAPPING(from, to)                                          \
    for (const char *from = mappings, *to; *from && (to = strchr(from, 0) + 1); \
         from = strchr(to, 0) + 1)

static int is_within(const char *path, const char *folder) {
    return starts(path, folder) && strchr("/", path[strlen(folder)]);
}

static void log_once(char topic, const char *text) {
    static const char *last;
    if (last != text)
        log_record(topic, last = text);
}

/* If the build fails for no known reason, a search for one of these programs suggests the cause. */
static void log_if_sought(const char *path) {
    if (path && is_named(path, "nvcc"))
        log_once('s', "nvcc");
    else if (path && is_named(path, "nvidia-smi"))
        log_once('s', "nvidia-smi");
}

static const char *mapped(const char *path, char buffer[PATH_MAX]) {
    log_if_sought(path);
    if (is_for_sdk && path && is_named(path, "common.mk") && !can(path, F_OK) &&
        spell(buffer, "%s/share/sdk.mk", view)) {
        log_once('n', "the old SDK's common.mk does not exist; using cudald's rules, which build "
                      "into bin/ unless BINDIR is set");
        return buffer;
    }
    if (!path || path[0] != '/')
        return path;
    FOR_EACH_MAPPING(from, to)
        if (is_within(path, from) && !can(from, F_OK) &&
            spell(buffer, "%s%s", to, path + strlen(from)) && can(buffer, F_OK)) {
            log_once('t', from);
            return buffer;
        }
    return path;
}

/* make and shells look for a program before they start it. A compiler that is missing must seem to
 * be there then, but not when a build only asks whether it is installed. */
static const char *looked_up(const char *path, char buffer[PATH_MAX]) {
    if (path && *about_to_start && !strcmp(path, about_to_start)) {
        *about_to_start = 0;
        return cudald;
    }
    int is_launch = path && recipe && is_absent_shim(path) && !asks_about(name_of(path));
    return is_launch ? cudald : mapped(path, buffer);
}

static const char *checked(const char *path, int mode, char buffer[PATH_MAX]) {
    if (is_make && mode == X_OK && path && is_for_cudald(path) && !can(path, F_OK)) {
        spell(about_to_start, "%s", path);
        return cudald;
    }
    return mode & W_OK ? path : looked_up(path, buffer);
}

/* realpath(1) asks about each folder on the way to a toolkit, and those may be missing too. */
static const char *read_as_link(const char *path, char buffer[PATH_MAX]) {
    FOR_EACH_MAPPING(from, to)
        if (path && *path && is_within(from, path) && strcmp(from, path) && strcmp(from, to) &&
            !can(path, F_OK) && syscall(SYS_readlinkat, AT_FDCWD, path, buffer, 1) < 0)
            return "/";
    return mapped(path, buffer);
}

/* Logs a file that the build makes. At the end of the build, cudald checks whether the file names
 * the view. */
static const char *watched(int at, const char *path) {
    char folder[PATH_MAX] = "", whole[PATH_MAX];
    if (path && (path[0] == '/' || path_of(at, folder)) &&
        spell(whole, "%s%s%s", folder, *folder ? "/" : "", path))
        log_record('f', whole);
    return path;
}

static const char *written(int at, const char *path) {
    const char *extension = path ? strrchr(path, '.') : NULL;
    return extension && !strcmp(extension, ".pc") ? watched(at, path) : path;
}

/* Returns cudald's edited copy of a CMake script, or `path` if there is none. */
static const char *for_cmake(const char *path) {
    char real[PATH_MAX] = "";
    int file = open_file(path, O_PATH);
    if (file >= 0) {
        path_of(file, real);
        close(file);
    }
    FOR_EACH_MAPPING(from, to)
        if (!strcmp(real, from))
            return to;
    return path;
}

/* Maps a file that is opened for reading. Only `find` may open a mapped folder, because `rm -r` or
 * `cp` could change the toolkit through it. */
static const char *opened(int at, const char *path, int flags, char buffer[PATH_MAX]) {
    if (flags & (O_ACCMODE | O_CREAT | O_TRUNC))
        return written(at, path);
    if (is_configuring && at == AT_FDCWD)
        path = for_cmake(path);
    return mapped(path, buffer) == path || (is_folder(buffer) && !is_find) ? path : buffer;
}

/* A symlink must outlive the view, so it gets the toolkit's own file where there is one. */
static const char *link_target(const char *target, int at, const char *link, char real[PATH_MAX]) {
    target = mapped(target, real);
    if (!target || !*view || !is_within(target, view) || is_compiler(target) ||
        starts(target + strlen(view), "/shims"))
        return target;
    char found[PATH_MAX] = "";
    int file = open_file(target, O_PATH);
    if (file >= 0) {
        path_of(file, found);
        close(file);
    }
    int is_stored = strstr(found, name_of(view)) || strstr(found, "/cudald/selections/");
    if (*found && !is_stored && spell(real, "%s", found))
        return real;
    watched(at, link);
    return target;
}

/* Defines a wrapper that calls the real function with `path` in place of the parameter `p`. The
 * assembler label keeps the wrapper clear of the headers, which rename or redefine these functions.
 * */
#define WRAP(type, name, parameters, path, ...)                       \
    type wrap_##name parameters __asm__(#name);                       \
    type wrap_##name parameters {                                     \
        static __typeof__(wrap_##name) *next;                         \
        char buffer[PATH_MAX] __attribute__((unused));                \
        int saved = errno;                                            \
        p = path;                                                     \
        if (!next)                                                    \
            next = original(#name);                                   \
        errno = saved;                                                \
        return next ? next(__VA_ARGS__) : (errno = ENOSYS, (type)-1); \
    }
#define P const char *p
#define STAT(name) WRAP(int, name, (P, void *to), looked_up(p, buffer), p, to)
#define XSTAT(name) WRAP(int, name, (int v, P, void *to), looked_up(p, buffer), v, p, to)
#define STATAT(name) \
    WRAP(int, name, (int at, P, void *to, int f), looked_up(p, buffer), at, p, to, f)
#define XSTATAT(name) \
    WRAP(int, name, (int v, int at, P, void *to, int f), looked_up(p, buffer), v, at, p, to, f)
#define ACCESS(name) WRAP(int, name, (P, int mode), checked(p, mode, buffer), p, mode)
#define OPEN(name) WRAP(int, name, (P, int f, int m), opened(AT_FDCWD, p, f, buffer), p, f, m)
#define OPENAT(name) \
    WRAP(int, name, (int at, P, int f, int m), opened(at, p, f, buffer), at, p, f, m)
#define FOPEN(name)                        \
    WRAP(void *, name, (P, const char *m), \
         opened(AT_FDCWD, p, strpbrk(m, "wa+") ? O_RDWR : O_RDONLY, buffer), p, m)

STAT(stat) STAT(stat64) STAT(lstat) STAT(lstat64) STATAT(fstatat) STATAT(fstatat64)
/* Programs that were linked with a glibc before 2.33 call these in place of the functions above. */
XSTATAT(__fxstatat) XSTATAT(__fxstatat64)
XSTAT(__xstat) XSTAT(__xstat64) XSTAT(__lxstat) XSTAT(__lxstat64)
ACCESS(access) ACCESS(eaccess) ACCESS(euidaccess)
OPEN(open) OPEN(open64) OPEN(__open_2) OPEN(__open64_2) OPENAT(openat) OPENAT(openat64)
OPENAT(__openat_2) FOPEN(fopen) FOPEN(fopen64)
WRAP(int, statx, (int at, P, int f, unsigned m, void *to), looked_up(p, buffer), at, p, f, m, to)
WRAP(int, faccessat, (int at, P, int m, int f), checked(p, m, buffer), at, p, m, f)
#define XATTR(name) \
    WRAP(ssize_t, name, (P, const char *key, void *to, size_t n), mapped(p, buffer), p, key, to, n)
#define XATTRS(name) WRAP(ssize_t, name, (P, char *to, size_t n), mapped(p, buffer), p, to, n)
XATTR(getxattr) XATTR(lgetxattr) XATTRS(listxattr) XATTRS(llistxattr)
WRAP(void *, opendir, (P), mapped(p, buffer), p)
WRAP(char *, realpath, (P, char *to), mapped(p, buffer), p, to)
WRAP(char *, __realpath_chk, (P, char *to, size_t n), mapped(p, buffer), p, to, n)
WRAP(char *, canonicalize_file_name, (P), mapped(p, buffer), p)
WRAP(ssize_t, readlink, (P, char *to, size_t n), read_as_link(p, buffer), p, to, n)
WRAP(ssize_t, __readlink_chk, (P, char *to, size_t n, size_t room), read_as_link(p, buffer),
     p, to, n, room)
WRAP(ssize_t, readlinkat, (int at, P, char *to, size_t n), read_as_link(p, buffer), at, p, to, n)
WRAP(int, symlink, (P, const char *link), link_target(p, AT_FDCWD, link, buffer), p, link)
WRAP(int, symlinkat, (P, int at, const char *link), link_target(p, at, link, buffer), p, at, link)
WRAP(int, rename, (const char *old, P), written(AT_FDCWD, p), old, p)
WRAP(int, renameat, (int in, const char *old, int at, P), written(at, p), in, old, at, p)
WRAP(int, renameat2, (int in, const char *old, int at, P, unsigned f), written(at, p),
     in, old, at, p, f)

/* make prints its errors with fputs. The summary uses them to name the step that has failed. */
static const char *printed(const char *text, FILE *stream) {
    if (is_make && stream == stderr && strstr(text, ": *** "))
        log_record('m', text);
    return text;
}

WRAP(int, fputs, (P, FILE *to), printed(p, to), p, to)
