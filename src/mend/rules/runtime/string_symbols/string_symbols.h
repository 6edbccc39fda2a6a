#include <stdio.h>

/* The device variable of this name. cudald defines it at the end of the source. */
static const char &cudald_symbol_named(const char *name) __attribute__((unused));

/* Old programs seldom look at the error that the call will return. An empty name is the address of
   a variable, cast to `const char *`, and is right as it is. */
CUDALD_FUNCTION const char &cudald_no_symbol(const char *name) {
    if (*name) fprintf(stderr, "warning: this source has no device variable called %s\n", name);
    return *name;
}
