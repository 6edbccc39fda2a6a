/* The second argument was the size at which protobuf logged a warning. */
#pragma GCC system_header
#include <google/protobuf/io/coded_stream.h>

#define SetTotalBytesLimit(limit, ...) SetTotalBytesLimit(((void)(0, ##__VA_ARGS__), (limit)))
