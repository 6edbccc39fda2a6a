/* The timer behind both kits' timer functions. Times are in milliseconds. */
#pragma once

#include <sys/time.h>

#include "base.h"

CUDALD_BEGIN

/* A timer whose fields are all zero is stopped and has measured nothing. */
struct cudald_watch {
    double started, total;
    int is_running, laps;
};

CUDALD_FUNCTION double cudald_now(void) {
    struct timeval now;
    gettimeofday(&now, NULL);
    return 1e3 * (double)now.tv_sec + 1e-3 * (double)now.tv_usec;
}

CUDALD_FUNCTION double cudald_watch_total(const struct cudald_watch *watch) {
    return watch->total + (watch->is_running ? cudald_now() - watch->started : 0);
}

/* Returns the average time of the laps that have ended. */
CUDALD_FUNCTION double cudald_watch_average(const struct cudald_watch *watch) {
    return watch->laps ? watch->total / watch->laps : 0;
}

CUDALD_FUNCTION void cudald_watch_start(struct cudald_watch *watch) {
    watch->started = cudald_now();
    watch->is_running = 1;
}

CUDALD_FUNCTION void cudald_watch_stop(struct cudald_watch *watch) {
    watch->total = cudald_watch_total(watch);
    watch->laps += watch->is_running;
    watch->is_running = 0;
}

/* A running timer keeps running, and starts again from zero. */
CUDALD_FUNCTION void cudald_watch_reset(struct cudald_watch *watch) {
    watch->started = cudald_now();
    watch->total = 0;
    watch->laps = 0;
}

CUDALD_END
