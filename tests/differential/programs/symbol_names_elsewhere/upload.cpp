#include <string>

#include "common.h"

void upload(const std::string &name, int value) { MUST(cudaMemcpyToSymbol(name.data(), &value, sizeof value)); }
