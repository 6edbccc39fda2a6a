/* cudald's stand-in for the log and the command lines of the old GPU Computing SDK's shrUtils.h.
   The log goes to standard output only. */
#pragma once

#include <stdarg.h>

#if __has_include(<cutil.h>)
#include <cutil.h>
#else
#include "cutil.h"
#endif
#include "base.h"

CUDALD_BEGIN

typedef enum shrBOOL { shrFALSE = 0, shrTRUE = 1 } shrBOOL;
enum LOGMODES { LOGCONSOLE = 1, LOGFILE = 2, LOGBOTH = 3, APPENDMODE = 4, MASTER = 8, ERRORMSG = 16,
                CLOSELOG = 32 };

CUDALD_FUNCTION void shrSetLogFileName(const char *name) { (void)name; }

CUDALD_FUNCTION int shrLog(const char *format, ...) {
    va_list values;
    va_start(values, format);
    vprintf(format, values);
    va_end(values);
    return 0;
}

CUDALD_FUNCTION int shrLogEx(int mode, int error, const char *format, ...) {
    va_list values;
    if (mode & ERRORMSG) printf("Error %d: ", error);
    va_start(values, format);
    if (mode & LOGCONSOLE) vprintf(format, values);
    va_end(values);
    return mode & ERRORMSG ? error : 0;
}

#define shrEXIT(argc, argv) CUT_EXIT(argc, argv)
#define shrFindFilePath cutFindFilePath
#define shrCheckCmdLineFlag(...) ((shrBOOL)cutCheckCmdLineFlag(__VA_ARGS__))
#define shrGetCmdLineArgumenti(...) ((shrBOOL)cutGetCmdLineArgumenti(__VA_ARGS__))
#define shrGetCmdLineArgumentf(...) ((shrBOOL)cutGetCmdLineArgumentf(__VA_ARGS__))
#define shrGetCmdLineArgumentstr(...) ((shrBOOL)cutGetCmdLineArgumentstr(__VA_ARGS__))

CUDALD_END
