// cudald's stand-in for helper_timer.h of NVIDIA's samples. Times are in milliseconds.
#pragma once
// These mark the real header.
#if !defined(HELPER_TIMER_H) && !defined(COMMON_HELPER_TIMER_H_)

#include "stopwatch.h"

#ifndef EXIT_WAIVED
#define EXIT_WAIVED 2
#endif

CUDALD_BEGIN

#include <ctime>
#include <iostream>
#include <stdexcept>
#include <string>
#include <vector>

// A timer may pass to a file that was compiled with the real header, so the order is fixed.
class StopWatchInterface {
public:
    virtual ~StopWatchInterface() {}
    virtual void start() = 0;
    virtual void stop() = 0;
    virtual void reset() = 0;
    virtual float getTime() = 0;
    virtual float getAverageTime() = 0;
};

class cudald_stopwatch : public StopWatchInterface {
    cudald_watch watch;

public:
    cudald_stopwatch() : watch() {}
    void start() { cudald_watch_start(&watch); }
    void stop() { cudald_watch_stop(&watch); }
    void reset() { cudald_watch_reset(&watch); }
    float getTime() { return static_cast<float>(cudald_watch_total(&watch)); }
    float getAverageTime() { return static_cast<float>(cudald_watch_average(&watch)); }
};

typedef cudald_stopwatch StopWatchLinux;

CUDALD_FUNCTION bool sdkCreateTimer(StopWatchInterface **timer) {
    *timer = new cudald_stopwatch;
    return true;
}

CUDALD_FUNCTION bool sdkDeleteTimer(StopWatchInterface **timer) {
    delete *timer;
    *timer = NULL;
    return true;
}

// A null timer is accepted, and measures nothing.
CUDALD_FUNCTION bool sdkStartTimer(StopWatchInterface **timer) {
    if (*timer) (*timer)->start();
    return true;
}

CUDALD_FUNCTION bool sdkStopTimer(StopWatchInterface **timer) {
    if (*timer) (*timer)->stop();
    return true;
}

CUDALD_FUNCTION bool sdkResetTimer(StopWatchInterface **timer) {
    if (*timer) (*timer)->reset();
    return true;
}

CUDALD_FUNCTION float sdkGetTimerValue(StopWatchInterface **timer) {
    return *timer ? (*timer)->getTime() : 0;
}

CUDALD_FUNCTION float sdkGetAverageTimerValue(StopWatchInterface **timer) {
    return *timer ? (*timer)->getAverageTime() : 0;
}

CUDALD_END
#endif
