/* This part wraps the functions that start a program, and has the library's constructor. */

static int (*next_execve)(const char *, char *const[], char *const[]);
static int (*next_execvpe)(const char *, char *const[], char *const[]);
static __typeof__(posix_spawn) *next_spawn, *next_spawnp;

/* Returns the program that a search of the PATH in `env` would start, or `name` if there is none.
 * */
static const char *on_path(const char *name, char *const env[], char buffer[PATH_MAX]) {
    if (strchr(name, '/') || index_in(env, "PATH=") < 0)
        return name;
    for (const char *folder = value_in(env, "PATH=");; folder++) {
        int length = (int)strcspn(folder, ":");
        if (spell(buffer, "%.*s%s%s", length, folder, length ? "/" : "./", name) &&
            is_program(buffer))
            return buffer;
        if (!*(folder += length))
            return name;
    }
}

struct launch {
    int searches_path;
    /* The remaining fields are for posix_spawn. */
    int spawns;
    pid_t *id;
    const posix_spawn_file_actions_t *actions;
    const posix_spawnattr_t *attributes;
};

static int go(struct launch how, const char *path, char *const args[], char *const env[]) {
    if (how.spawns)
        return (how.searches_path ? next_spawnp : next_spawn)(
            how.id, path, how.actions, how.attributes, args, env);
    return (how.searches_path ? next_execvpe : next_execve)(path, args, env);
}

static size_t count(char *const list[]) {
    size_t length = 0;
    while (list && list[length])
        length++;
    return length;
}

/* Sets a variable in `env`, which must have room for one more. */
static void put(char *env[], const char *prefix, char *entry) {
    size_t length = count(env);
    int at = index_in(env, prefix);
    env[at < 0 ? length : (size_t)at] = entry;
    env[length + (at < 0)] = NULL;
}

/* Starts a program with `preload` as its LD_PRELOAD, unless that is NULL. If the build has cleared the
 * environment, the log's path is passed on under the name `log_prefix`. */
static int go_with_variables(struct launch how, const char *path, char *const args[],
                             char *const env[], char *preload, const char *log_prefix) {
    size_t length = count(env);
    char *extended[length + 3], log_entry[sizeof HIDDEN_LOG + sizeof log_file];
    for (size_t each = 0; each <= length; each++)
        extended[each] = each < length ? env[each] : NULL;
    if (preload)
        put(extended, PRELOAD, preload);
    if (*log_file && index_in(env, LOG) < 0) {
        log_once('c', "cleared");
        stpcpy(stpcpy(log_entry, log_prefix), log_file);
        put(extended, log_prefix, log_entry);
    }
    return go(how, path, args, extended);
}

static int go_through_cudald(struct launch how, char *name, const char *path, char *const args[],
                             char *const env[]) {
    char *line[count(args) + 2];
    line[0] = name;
    line[1] = (char *)(is_in_view(path) ? name_of(path) : path);
    memcpy(line + 2, args + 1, count(args) * sizeof *line);
    return go_with_variables(how, cudald, line, env, NULL, LOG);
}

static int go_with_library(struct launch how, const char *path, char *const args[],
                           char *const env[]) {
    const char *others = value_in(env, PRELOAD), *colon = index_in(env, PRELOAD) < 0 ? "" : ":";
    char preload[sizeof PRELOAD + strlen(others) + strlen(self) + 1];
    stpcpy(stpcpy(stpcpy(stpcpy(preload, PRELOAD), others), colon), self);
    return go_with_variables(how, path, args, env, preload, HIDDEN_LOG);
}

static void find_launchers(void) {
    next_execve = original("execve");
    next_execvpe = original("execvpe");
    next_spawn = original("posix_spawn");
    next_spawnp = original("posix_spawnp");
}

static int launch(struct launch how, const char *path, char *const args[], char *const env[]) {
    char found[PATH_MAX], in_view[PATH_MAX];
    if (!next_execve)
        find_launchers();
    if (!*view || !path || !count(args))
        return go(how, path, args, env);
    log_if_sought(path);
    const char *file = how.searches_path ? on_path(path, environ, found) : path;
    /* make and Python try each folder of PATH by themselves. A miss there is no missing compiler. */
    if (!strcmp(name_of(file), args[0]) && is_for_cudald(file) && !can(file, F_OK) &&
        on_path(args[0], env, found) == found)
        path = file = found;
    /* The library and cudald may be out of reach after a change of user or root, or once the view
     * is deleted. */
    if (!can(self, R_OK) || !can(cudald, X_OK))
        return go(how, path, args, env);
    if (is_cache_before_cudald(file, args[1]) ? is_program(file)
        : (how.searches_path || strchr(file, '/')) && is_for_cudald(file))
        return go_through_cudald(how, "cudald-for", file, args, env);
    if (is_cmakes_configure_step(file, args, env))
        return go_through_cudald(how, "cudald-cmake", file, args, env);
    if (mapped(file, in_view) != file)
        return go(how, in_view, args, env);
    int gets_library = is_build_tool(file, 0) && !is_cmakes_install_step(file, args, env);
    return (gets_library ? go_with_library : go)(how, path, args, env);
}

#define EXEC(name, searches, environment, ...)                                              \
    int wrap_##name(const char *path, char *const args[], ##__VA_ARGS__) __asm__(#name);    \
    int wrap_##name(const char *path, char *const args[], ##__VA_ARGS__) {                  \
        return launch((struct launch){.searches_path = searches}, path, args, environment); \
    }
#define EXECL(name, searches, environment)                                        \
    int wrap_##name(const char *path, char *first, ...) __asm__(#name);           \
    int wrap_##name(const char *path, char *first, ...) {                         \
        size_t length = 1;                                                        \
        va_list rest;                                                             \
        va_start(rest, first);                                                    \
        for (char *arg = first; arg; arg = va_arg(rest, char *))                  \
            length++;                                                             \
        va_end(rest);                                                             \
        char *args[length];                                                       \
        va_start(rest, first);                                                    \
        for (size_t at = 0; at < length; at++)                                    \
            args[at] = at ? va_arg(rest, char *) : first;                         \
        char *const *env = environment;                                           \
        va_end(rest);                                                             \
        return launch((struct launch){.searches_path = searches}, path, args, env); \
    }
#define SPAWN(name, searches)                                                                  \
    int name(pid_t *id, const char *path, const posix_spawn_file_actions_t *actions,           \
             const posix_spawnattr_t *attributes, char *const args[], char *const env[]) {     \
        return launch((struct launch){searches, 1, id, actions, attributes}, path, args, env); \
    }

EXEC(execv, 0, environ) EXEC(execve, 0, env, char *const env[])
EXEC(execvp, 1, environ) EXEC(execvpe, 1, env, char *const env[])
EXECL(execl, 0, environ) EXECL(execlp, 1, environ) EXECL(execle, 0, va_arg(rest, char *const *))
SPAWN(posix_spawn, 0) SPAWN(posix_spawnp, 1)

static int runs_a_recipe(char **args, char **env) {
    int has_command = 0;
    for (char **arg = args + 1; *arg; arg++)
        has_command |= (*arg)[0] == '-' && (*arg)[strlen(*arg) - 1] == 'c';
    return has_command && is_named(args[0], SHELLS) && index_in(env, "MAKELEVEL=") >= 0;
}

static void unset(char **env, const char *prefix) {
    int at = index_in(env, prefix);
    if (at >= 0)
        memmove(env + at, env + at + 1, count(env + at) * sizeof *env);
}

/* Takes this library out of LD_PRELOAD. Returns whether it stood first or last there. */
static int leave_environment(char **env) {
    char *list = (char *)value_in(env, PRELOAD), *colon = strrchr(list, ':');
    size_t length = strlen(self);
    if (!strcmp(list, self))
        unset(env, PRELOAD);
    else if (starts(list, self) && list[length] == ':')
        memmove(list, list + length + 1, strlen(list + length));
    else if (colon && !strcmp(colon + 1, self))
        *colon = 0;
    else
        return 0;
    return 1;
}

/* Returns the index of the argument that `cp` or `ln -s` writes to, or 0 if that is part of an option.
 * Returns -1 if the line is unusual, because a mapped destination would change the toolkit. */
static int destination_in(int length, char **args) {
    int destination = length - 1, has_operand = 0, is_safe = is_named(args[0], "cp");
    for (int at = 1; at < length; at++) {
        const char *arg = args[at];
        int is_short = arg[0] == '-' && arg[1] != '-';
        if (arg[0] != '-')
            has_operand = 1;
        else if (has_operand || (is_short && strchr(arg, 'S')) || starts(arg, "--su"))
            return -1;
        else if (is_short ? strchr(arg, 't') != NULL : starts(arg, "--t"))
            destination = (is_short ? !strchr(arg, 't')[1] : !strchr(arg, '=')) ? ++at : 0;
        is_safe |= is_short ? strchr(arg, 's') != NULL : starts(arg, "--sy");
    }
    return is_safe ? destination : -1;
}

/* Some of Rust's coreutils call the kernel without the C library, so no wrapper sees their paths. The
 * arguments that such a tool only reads are mapped instead. */
static void map_arguments(int length, char **args) {
    char buffer[PATH_MAX] = "";
    int has_destination = is_named(args[0], "cp ln"), last = length - 1;
    if (!(has_destination || is_named(args[0], "readlink realpath")) ||
        syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", buffer, PATH_MAX - 1) <= 0 ||
        !strstr(buffer, "coreutils"))
        return;
    int destination = has_destination ? destination_in(length, args) : 0;
    for (int at = 1; destination >= 0 && at < length; at++) {
        if (at == destination)
            continue;
        const char *new = is_named(args[0], "ln")
                              ? link_target(args[at], AT_FDCWD, args[last], buffer)
                              : mapped(args[at], buffer);
        char *copy = new == buffer ? strdup(buffer) : NULL;
        args[at] = copy ? copy : args[at];
    }
}

/* bear puts its own library first, where it would hide the programs that start. So the process starts
 * again, with this library moved from the end of LD_PRELOAD to the front. */
static void get_ahead_of_bear(char **args, char **env) {
    const char *list = value_in(env, PRELOAD), *colon = strrchr(list, ':');
    char program[PATH_MAX] = "", preload[sizeof PRELOAD + strlen(list)];
    if (!strstr(list, "/bear/") || !colon || strcmp(colon + 1, self) ||
        syscall(SYS_readlinkat, AT_FDCWD, "/proc/self/exe", program, PATH_MAX - 1) <= 0)
        return;
    int at = index_in(env, PRELOAD);
    char *before = env[at], *end = stpcpy(stpcpy(stpcpy(preload, PRELOAD), self), ":");
    *(char *)mempcpy(end, list, (size_t)(colon - list)) = 0;
    env[at] = preload;
    syscall(SYS_execve, program, args, env);
    env[at] = before;
}

__attribute__((constructor)) static void begin(int length, char **args, char **env) {
    Dl_info library;
    find_launchers();
    if (length < 1 || !dladdr(self, &library))
        return;
    spell(self, "%s", library.dli_fname);
    /* bear starts each program through a wrapper of its own, which must pass this library on. */
    if (strstr(args[0], "/bear/wrapper") && is_named(args[0], "wrapper"))
        return;
    /* Under a compiler that cudald has started, the library stays in LD_PRELOAD for all of the
     * compiler's programs, and only maps the files that they read. */
    int is_for_compiler = *value_in(env, DEPTH);
    if (!is_for_compiler)
        get_ahead_of_bear(args, env);
    if (!is_for_compiler && !leave_environment(env))
        return;
    if (strlen(value_in(env, MAPPINGS)) < sizeof mappings - 2)
        strcpy(mappings, value_in(env, MAPPINGS));
    for (char *colon = mappings; (colon = strchr(colon, ':'));)
        *colon++ = 0;
    if (is_for_compiler)
        return;
    spell(view, "%.*s", (int)(name_of(self) - self) - (int)strlen("/share/"), self);
    spell(cudald, "%s/shims/cudald", view);
    spell(log_file, "%s", value_in(env, index_in(env, LOG) < 0 ? HIDDEN_LOG : LOG));
    unset(env, HIDDEN_LOG);
    is_make = is_named(args[0], "make gmake");
    is_for_sdk = is_make && *value_in(env, OLD_SDK);
    is_configuring = *value_in(env, CMAKE_CONFIGURES) && is_named(args[0], "cmake cmake3");
    is_find = is_named(args[0], "find");
    recipe = runs_a_recipe(args, env) ? args : NULL;
    map_arguments(length, args);
}
