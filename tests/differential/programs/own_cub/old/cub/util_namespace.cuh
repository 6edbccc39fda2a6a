// This file has as much of an old CUB as it takes to clash with the toolkit's.
#pragma once
#define CUB_NS_PREFIX
#define CUB_NS_POSTFIX

namespace cub {
struct DeviceReduce {
  static int Sum(int number) { return number + 2; }
};
}
