/* cudald's stand-in for shrQATest.h of the old GPU Computing SDK: a program's verdict. */
#pragma once

#include "base.h"

CUDALD_BEGIN

enum shrQAstatus { QA_FAILED = 0, QA_PASSED = 1, QA_WAIVED = 2 };

CUDALD_FUNCTION int shrQAStart(int argc, char **argv) {
    printf("%s starts\n\n", argc ? argv[0] : "The program");
    return 0;
}

CUDALD_FUNCTION void shrQAFinish(int argc, const char **argv, int status) {
    const char *verdict = status == QA_FAILED ? "FAILED" : status == QA_WAIVED ? "WAIVED" : "PASSED";
    printf("%s: %s\n", argc ? argv[0] : "The program", verdict);
}

CUDALD_FUNCTION void shrQAFinishExit(int argc, const char **argv, int status) {
    shrQAFinish(argc, argv, status);
    exit(status == QA_FAILED ? EXIT_FAILURE : EXIT_SUCCESS);
}

CUDALD_END
