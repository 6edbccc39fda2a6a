// The samples' headers on the host.
#include <cuda_runtime.h>
#include <helper_cuda.h>
#include <helper_functions.h>
#include <helper_math.h>
#include <unistd.h>

#include "vectors.h"

using namespace std;

static void command_lines() {
    const char *argv[] = {"app", "--Size=12", "-rate=0.5", "-file=a=b", "-fast", "-size=14"};
    char *text;
    int first = 0;
    assert(checkCmdLineFlag(6, argv, "fast") && checkCmdLineFlag(6, argv, "size"));
    assert(!checkCmdLineFlag(6, argv, "fa") && !checkCmdLineFlag(6, argv, "app"));
    assert(getCmdLineArgumentInt(6, argv, "size") == 14);
    assert(getCmdLineArgumentInt(6, argv, "size=") == 14);
    assert(getCmdLineArgumentInt(6, argv, "depth") == 0);
    assert(getCmdLineArgumentValue(6, argv, "size", &first) && first == 12);
    assert(getCmdLineArgumentFloat(6, argv, "rate") == 0.5f);
    assert(getCmdLineArgumentString(6, argv, "file", &text) && string(text) == "a=b");
    assert(!getCmdLineArgumentString(6, argv, "depth", &text) && !text);
}

static void timers() {
    StopWatchInterface *timer = NULL;
    sdkCreateTimer(&timer);
    for (int lap = 0; lap < 2; lap++) {
        sdkStartTimer(&timer);
        usleep(2000);
        assert(sdkGetTimerValue(&timer) >= 1.9f * (lap + 1));
        sdkStopTimer(&timer);
    }
    float total = sdkGetTimerValue(&timer);
    usleep(1000);
    assert(timer->getTime() == total && sdkGetAverageTimerValue(&timer) == total / 2);
    sdkResetTimer(&timer);
    assert(sdkGetTimerValue(&timer) == 0 && sdkDeleteTimer(&timer) && !timer);
}

static void files(const char *program) {
    ofstream("data/grey.pgm").flush() << "P5\n# made by a test\n2 1\n255\n\n\xff";
    char *path = sdkFindFilePath("grey.pgm", program);
    unsigned width, height, count;
    float *grey = NULL, *numbers = NULL;
    assert(sdkLoadPGM(path, &grey, &width, &height) && width == 2 && height == 1);
    assert(grey[0] == 10 / 255.0f && grey[1] == 1);
    assert(sdkSavePGM("again.pgm", grey, 2, 1) && sdkComparePGM("again.pgm", path, 0, 0, false));

    unsigned char colours[] = {1, 2, 3, 9, 4, 5, 6, 9}, *loaded;
    assert(sdkSavePPM4ub("a.ppm", colours, 1, 2));
    assert(sdkLoadPPM4ub("a.ppm", &loaded, &width, &height) && width == 1 && height == 2);
    assert(!memcmp(loaded, "\1\2\3\0\4\5\6\0", 8));
    colours[4] += 3;
    assert(sdkSavePPM4ub("b.ppm", colours, 1, 2) && !sdkComparePPM("a.ppm", "b.ppm", 2, 0, false));
    assert(sdkComparePPM("a.ppm", "b.ppm", 3, 0, false));
    assert(sdkComparePPM("a.ppm", "b.ppm", 2, 0.15f, false));

    ofstream("numbers.dat").flush() << "1.5 -2\n3\n";
    assert(sdkReadFile("numbers.dat", &numbers, &count, false) && count == 3 && numbers[1] == -2);
    sdkDumpBin(numbers, 12, "a.bin");
    numbers[2] += 0.5f;
    sdkDumpBin(numbers, 12, "b.bin");
    assert(sdkCompareBin2BinFloat("a.bin", "b.bin", 3, 0.6f, 0, (char *)program));
    assert(!sdkCompareBin2BinFloat("a.bin", "b.bin", 3, 0.5f, 0, (char *)program));
}

static void comparisons() {
    float wanted[] = {3, 4, 0, 0}, near[] = {3, 4, 0.5f, 0}, broken[] = {3, 4, NAN, 0};
    assert(compareData(wanted, near, 4, 0.5f, 0) && !compareData(wanted, near, 4, 0.4f, 0));
    assert(compareData(wanted, near, 4, 0, 0.3f) && !compareData(wanted, near, 4, 0, 0.25f));
    assert(sdkCompareL2fe(wanted, near, 4, 0.11f) && !sdkCompareL2fe(wanted, near, 4, 0.09f));
    assert(!compareData(wanted, broken, 4, 9, 0) && !sdkCompareL2fe(wanted, broken, 4, 9));
}

int main(int argc, char **argv) {
    if (argc > 1) checkCudaErrors(cudaErrorInvalidValue);
    checkCudaErrors(cudaSuccess);
    command_lines();
    timers();
    files(argv[0]);
    comparisons();
    assert(ftoi(-2.5f) == -3);
    assert(_ConvertSMVer2Cores(8, 0) == 64 && _ConvertSMVer2Cores(8, 6) == 128);
    assert(clamp(3.0f, 0.0f, 1.0f) == 1 && max(1, 2) == 2);
    printf("%d\n", first_wrong_vector(argc));
}
