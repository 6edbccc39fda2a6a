/* This part decides which programs go through cudald, and which get this library. */

#define SHELLS "sh bash dash ksh zsh"
/* Rust's coreutils, and those from conda or Nix, lie outside /usr/bin. */
#define FILE_TOOLS "[ cat cp find grep head install ln ls readlink realpath sed stat tail test wc"

static int is_program(const char *path) { return can(path, X_OK) && !is_folder(path); }

/* Returns whether a name starts with a machine, as aarch64-linux-gnu-gcc does and gen-cc does not.
 * */
static int is_target(const char *name) {
    FOR_EACH(machine, MACHINES)
        if (!strncmp(name, machine, length_of(machine)))
            return 1;
    return 0;
}

/* Finds one of `drivers` in [TARGET-]DRIVER[VERSION], as host/name.rs does. */
static const char *driver_in(const char *path, const char *drivers) {
    const char *name = name_of(path);
    for (const char *at = name; *at; at++) {
        if (at > name && (at[-1] != '-' || !is_target(name)))
            continue;
        FOR_EACH(driver, drivers) {
            size_t length = length_of(driver);
            if (strncmp(at, driver, length))
                continue;
            const char *version = at + length;
            if (!version[strspn(version, "0123456789.-")] && *version != '.' &&
                (!*version || *version == '-' || !is_among(at, length, GENERIC_COMPILERS)))
                return at;
        }
    }
    return NULL;
}

static int is_compiler(const char *path) {
    return is_named(path, "nvcc") || driver_in(path, USUAL_COMPILERS);
}

/* Returns whether a program is only named like a compiler. Any project may call a tool of its own
 * `cc`, but a real `cc` has gcc or clang beside it. */
static int is_namesake(const char *path) {
    const char *driver = driver_in(path, GENERIC_COMPILERS);
    char other[PATH_MAX];
    if (!driver)
        return 0;
    FOR_EACH(name, "gcc clang")
        if (spell(other, "%.*s%.*s", (int)(driver - path), path, (int)length_of(name), name) &&
            is_program(other))
            return 0;
    return 1;
}

/* Returns whether this is a compiler that has no shim on PATH, because its name is not a usual one.
 * */
static int lacks_a_shim(const char *name) {
    return is_named(name, MPI_WRAPPERS) || (is_compiler(name) && strpbrk(name, "-0123456789"));
}

static int is_absent_shim(const char *path) {
    return is_in_view(path) && starts(path + strlen(view), "/shims/") &&
           lacks_a_shim(name_of(path)) && !can(path, F_OK);
}

static int is_for_cudald(const char *path) {
    if (!strchr(path, '/'))
        return lacks_a_shim(path);
    if (is_in_view(path))
        return is_absent_shim(path);
    /* An MPI wrapper that exists reaches cudald through the compiler that it starts. */
    if (is_named(path, MPI_WRAPPERS))
        return path[0] == '/' && !can(path, F_OK);
    return (is_named(path, "nvcc") || (path[0] == '/' && is_compiler(path))) &&
           (!can(path, F_OK) || (is_program(path) && !is_namesake(path)));
}

/* A cache must come after cudald, or it would not see the options that cudald adds. */
static int is_cache_before_cudald(const char *path, const char *compiler) {
    if (!compiler || !is_named(path, "ccache sccache"))
        return 0;
    int has_shim = (!strchr(compiler, '/') || is_in_view(compiler)) && is_compiler(compiler);
    return has_shim || is_for_cudald(compiler);
}

/* Returns whether this CMake may configure. The CMake that cudald starts has the variable set, and
 * is not caught again. That CMake may be a script around the real one. */
static int is_cmakes_configure_step(const char *path, char *const args[], char *const env[]) {
    if (!is_named(path, "cmake cmake3") || !strchr(path, '/') || !args[1] ||
        index_in(env, CMAKE_CONFIGURES) >= 0 || !is_program(path))
        return 0;
    for (char *const *arg = args + 1; *arg; arg++)
        if (starts(*arg, "--help") ||
            is_among(*arg, strlen(*arg), "-E -P -N --build --install --open --workflow "
                     "--version --find-package --list-presets --system-information"))
            return 0;
    return 1;
}

/* An install into a toolkit's missing folder would take that folder for one that exists. */
static int is_cmakes_install_step(const char *path, char *const args[], char *const env[]) {
    return is_named(path, "cmake cmake3") && args[1] && !strcmp(args[1], "--install") &&
           index_in(env, "MAKELEVEL=") < 0;
}

/* Returns whether the program can load this library. Any other program would pass it on in
 * LD_PRELOAD, because it is the library's constructor that removes it there. */
static int has_our_loader(int file) {
    extern const ElfW(Ehdr) __ehdr_start __attribute__((visibility("hidden")));
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(&header, &__ehdr_start, EI_VERSION) || header.e_machine != __ehdr_start.e_machine)
        return 0;
    for (size_t at = 0; at < header.e_phnum; at++) {
        char loader[256] = "";
        off_t offset = (off_t)(header.e_phoff + at * sizeof segment);
        if (pread(file, &segment, sizeof segment, offset) == sizeof segment &&
            segment.p_type == PT_INTERP)
            return pread(file, loader, sizeof loader - 1, (off_t)segment.p_offset) > 0 &&
                   !strstr(loader, "musl");
    }
    return 0;
}

/* Tells an installed program from one that the build has just made, such as CPython's ./python. */
static int is_installed(int file) {
    char path[PATH_MAX];
    return !path_of(file, path) || strstr(path, "/bin/") || starts(path, "/usr/lib");
}

static int has_tools_name(const char *path) {
    const char *name = name_of(path);
    return starts(path, "/usr/bin/") || starts(path, "/bin/") ||
           (path[0] == '/' && is_among(name, strcspn(name, "0123456789"),
                                       SHELLS " " FILE_TOOLS " make gmake cmake ninja env perl python"));
}

/* A script is a build tool if its interpreter is. Linux follows at most four interpreters. */
static int is_build_tool(const char *path, int scripts) {
    if (is_in_view(path) || starts(name_of(path), "cudald") || scripts > 4)
        return 0;
    char line[256] = "";
    int file = open_file(path, O_RDONLY);
    if (file < 0)
        return 0;
    int is_script = read(file, line, sizeof line - 1) > 0 && starts(line, "#!");
    int is_tool = !is_script && has_tools_name(path) && is_installed(file) && has_our_loader(file);
    close(file);
    char *interpreter = line + 2 + strspn(line + 2, " \t");
    interpreter[strcspn(interpreter, " \t\n")] = 0;
    return is_script ? is_build_tool(interpreter, scripts + 1) : is_tool;
}

/* Returns whether a shell would take the word at `at` in `text` for a command. */
static int is_command(const char *text, const char *at) {
    const char *end = at, *word;
    while (end > text && strchr(" \t", end[-1]))
        end--;
    for (word = end; word > text && !strchr(" \t\n;&|({!`", word[-1]);)
        word--;
    return word == end ||
           (end < at && is_among(word, (size_t)(end - word), "if elif then else while until do"));
}

/* Returns whether the recipe may only be asking if the program `name` is installed. */
static int asks_about(const char *name) {
    static const char *const queries[] = {"command -", "type ", "hash "};
    for (char **arg = recipe; *arg; arg++)
        for (size_t each = 0; each < sizeof queries / sizeof *queries; each++)
            for (const char *at = *arg; (at = strstr(at, queries[each])); at++) {
                size_t length = strcspn(at, ";&|)`\n");
                if (is_command(*arg, at) &&
                    (memchr(at, '$', length) || memmem(at, length, name, strlen(name))))
                    return 1;
            }
    return 0;
}
