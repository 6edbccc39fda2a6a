/* cudald's stand-in for the threads of the kits' multithreading.h. It needs no libcutil. */
#pragma once

#include <pthread.h>

#include "base.h"

#define CUT_THREADPROC void
#define CUT_THREADEND

CUDALD_BEGIN

typedef pthread_t CUTThread;
typedef void *(*CUT_THREADROUTINE)(void *);

CUDALD_FUNCTION CUTThread cutStartThread(CUT_THREADROUTINE work, void *data) {
    pthread_t thread;
    CUDALD_REQUIRE(pthread_create(&thread, NULL, work, data) == 0, "pthread_create");
    return thread;
}

CUDALD_FUNCTION void cutEndThread(CUTThread thread) { pthread_join(thread, NULL); }

CUDALD_FUNCTION void cutDestroyThread(CUTThread thread) { pthread_cancel(thread); }

CUDALD_FUNCTION void cutWaitForThreads(const CUTThread *threads, int count) {
    while (count-- > 0) cutEndThread(*threads++);
}

CUDALD_END
