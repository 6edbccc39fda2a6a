/* Defines the names that ATen, c10 and TH have lost, apart from TH's BLAS. */
#pragma GCC system_header
#include <c10/util/Exception.h>
#include <stdarg.h>
#include <stdio.h>
#include <string>

namespace cudald {
/* TH's error messages were printf formats. */
inline std::string formatted(const char *format, ...) {
    char text[2048];
    va_list values;
    va_start(values, format);
    vsnprintf(text, sizeof text, format, values);
    va_end(values);
    return text;
}
}

#ifdef CUDALD_WANTS_dispatch_on_type
namespace detail {
template <class Type> auto scalar_type(const Type &type) -> decltype(type.scalarType()) {
    return type.scalarType();
}
}
#endif

#ifdef CUDALD_WANTS_AT_DISPATCH_ALL_TYPES_AND_HALF
#define AT_DISPATCH_ALL_TYPES_AND_HALF(...) AT_DISPATCH_ALL_TYPES_AND(at::kHalf, __VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_IntList
#include <c10/util/ArrayRef.h>
namespace c10 { using IntList = ArrayRef<int64_t>; }
#endif

#ifdef CUDALD_WANTS_AT_CHECK
#define AT_CHECK(...) TORCH_CHECK(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_AT_WARN
#define AT_WARN(...) TORCH_WARN(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_AT_INDEX_ERROR
#define AT_INDEX_ERROR(...) TORCH_CHECK_INDEX(false, __VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_CHECK_EQ
#include <c10/util/Logging.h>
#define CHECK_EQ(...) TORCH_CHECK_EQ(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_CHECK_NE
#include <c10/util/Logging.h>
#define CHECK_NE(...) TORCH_CHECK_NE(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_CHECK_LT
#include <c10/util/Logging.h>
#define CHECK_LT(...) TORCH_CHECK_LT(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_CHECK_LE
#include <c10/util/Logging.h>
#define CHECK_LE(...) TORCH_CHECK_LE(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_CHECK_GT
#include <c10/util/Logging.h>
#define CHECK_GT(...) TORCH_CHECK_GT(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_CHECK_GE
#include <c10/util/Logging.h>
#define CHECK_GE(...) TORCH_CHECK_GE(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_CHECK_NOTNULL
#include <c10/util/Logging.h>
#define CHECK_NOTNULL(...) TORCH_CHECK_NOTNULL(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_DCHECK_EQ
#include <c10/util/Logging.h>
#define DCHECK_EQ(...) TORCH_DCHECK_EQ(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_DCHECK_NE
#include <c10/util/Logging.h>
#define DCHECK_NE(...) TORCH_DCHECK_NE(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_DCHECK_LT
#include <c10/util/Logging.h>
#define DCHECK_LT(...) TORCH_DCHECK_LT(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_DCHECK_LE
#include <c10/util/Logging.h>
#define DCHECK_LE(...) TORCH_DCHECK_LE(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_DCHECK_GT
#include <c10/util/Logging.h>
#define DCHECK_GT(...) TORCH_DCHECK_GT(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_DCHECK_GE
#include <c10/util/Logging.h>
#define DCHECK_GE(...) TORCH_DCHECK_GE(__VA_ARGS__)
#endif

#ifdef CUDALD_WANTS_THError
#define THError(...) TORCH_CHECK(false, ::cudald::formatted(__VA_ARGS__))
#endif

#ifdef CUDALD_WANTS_THArgCheck
#define THArgCheck(truth, number, ...) \
    TORCH_CHECK(truth, "invalid argument ", number, ": ", ::cudald::formatted(__VA_ARGS__))
#endif

#ifdef CUDALD_WANTS_THAssert
#define THAssert(truth) TORCH_CHECK(truth, "Assertion `" #truth "' failed.")
#endif

#ifdef CUDALD_WANTS_THAssertMsg
#define THAssertMsg(truth, ...) \
    TORCH_CHECK(truth, "Assertion `" #truth "' failed. ", ::cudald::formatted(__VA_ARGS__))
#endif

#ifdef CUDALD_WANTS_THCCeilDiv
template <class T> C10_HOST_DEVICE inline T THCCeilDiv(T a, T b) { return (a + b - 1) / b; }
#endif

#ifdef CUDALD_WANTS_THCRoundUp
template <class T> C10_HOST_DEVICE inline T THCRoundUp(T a, T b) { return (a + b - 1) / b * b; }
#endif

#ifdef CUDALD_WANTS_THCState
struct THCState;
#endif
