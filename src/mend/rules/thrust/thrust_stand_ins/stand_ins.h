/* Names that Thrust and CUB removed. Each has the meaning that it had in CUDA 11.8. */
#pragma GCC system_header

#include <thrust/functional.h>

#include <type_traits>

#define CUDALD_BOTH __host__ __device__

namespace thrust {

#ifdef CUDALD_WANTS_thrust_unary_function
template <class Argument, class Result> struct unary_function {
    using argument_type = Argument;
    using result_type = Result;
};
#endif

#ifdef CUDALD_WANTS_thrust_binary_function
template <class First, class Second, class Result> struct binary_function {
    using first_argument_type = First;
    using second_argument_type = Second;
    using result_type = Result;
};
#endif

#ifdef CUDALD_WANTS_thrust_identity
/* This functor converts its argument to T, and cuda::std::identity does not. */
template <class T = void> struct identity {
    using argument_type = T;
    using result_type = T;
    CUDALD_BOTH constexpr T operator()(const T &value) const { return value; }
};
template <> struct identity<void> {
    template <class T> CUDALD_BOTH constexpr T &&operator()(T &&value) const {
        return static_cast<T &&>(value);
    }
};
#endif

#ifdef CUDALD_WANTS_thrust_not1
template <class Predicate> CUDALD_BOTH auto not1(const Predicate &test) { return ::thrust::not_fn(test); }
#endif

#ifdef CUDALD_WANTS_thrust_not2
template <class Predicate> CUDALD_BOTH auto not2(const Predicate &test) { return ::thrust::not_fn(test); }
#endif

}

/* Two bytes give a byte, as they did. */
#define CUDALD_COMMON typename ::std::common_type<A, B>::type
#define CUDALD_OPERATOR(Name, Result, result) \
    struct Name { \
        template <class A, class B> \
        CUDALD_BOTH Result operator()(const A &a, const B &b) const { return result; } \
    };

namespace cub {

#ifdef CUDALD_WANTS_cub_Sum
CUDALD_OPERATOR(Sum, CUDALD_COMMON, a + b)
#endif
#ifdef CUDALD_WANTS_cub_Difference
CUDALD_OPERATOR(Difference, CUDALD_COMMON, a - b)
#endif
#ifdef CUDALD_WANTS_cub_Division
CUDALD_OPERATOR(Division, CUDALD_COMMON, a / b)
#endif
#ifdef CUDALD_WANTS_cub_Max
CUDALD_OPERATOR(Max, CUDALD_COMMON, b > a ? b : a)
#endif
#ifdef CUDALD_WANTS_cub_Min
CUDALD_OPERATOR(Min, CUDALD_COMMON, b < a ? b : a)
#endif
#ifdef CUDALD_WANTS_cub_Equality
CUDALD_OPERATOR(Equality, bool, a == b)
#endif
#ifdef CUDALD_WANTS_cub_Inequality
CUDALD_OPERATOR(Inequality, bool, a != b)
#endif

#ifdef CUDALD_WANTS_cub_Int2Type
template <int value> struct Int2Type { enum { VALUE = value }; };
#endif
#ifdef CUDALD_WANTS_cub_If
template <bool test, class Then, class Else> struct If {
    using Type = typename ::std::conditional<test, Then, Else>::type;
};
#endif
#ifdef CUDALD_WANTS_cub_Equals
template <class A, class B> struct Equals {
    enum { VALUE = ::std::is_same<A, B>::value, NEGATE = !VALUE };
};
#endif
#ifdef CUDALD_WANTS_cub_DivideAndRoundUp
template <class A, class B> CUDALD_BOTH constexpr A DivideAndRoundUp(A a, B b) {
    return static_cast<A>(a / b + (a % b != 0));
}
#endif

#define CUDALD_REGISTER(Name, register_name) \
    __device__ __forceinline__ unsigned Name() { \
        unsigned value; \
        asm volatile("mov.u32 %0, %%" register_name ";" : "=r"(value)); \
        return value; \
    }

#ifdef CUDALD_WANTS_cub_LaneId
CUDALD_REGISTER(LaneId, "laneid")
#endif
#ifdef CUDALD_WANTS_cub_WarpId
CUDALD_REGISTER(WarpId, "warpid")
#endif
#ifdef CUDALD_WANTS_cub_LaneMaskLt
CUDALD_REGISTER(LaneMaskLt, "lanemask_lt")
#endif
#ifdef CUDALD_WANTS_cub_LaneMaskLe
CUDALD_REGISTER(LaneMaskLe, "lanemask_le")
#endif
#ifdef CUDALD_WANTS_cub_LaneMaskGt
CUDALD_REGISTER(LaneMaskGt, "lanemask_gt")
#endif
#ifdef CUDALD_WANTS_cub_LaneMaskGe
CUDALD_REGISTER(LaneMaskGe, "lanemask_ge")
#endif
#ifdef CUDALD_WANTS_cub_CTA_SYNC
__device__ __forceinline__ void CTA_SYNC() { __syncthreads(); }
#endif
#ifdef CUDALD_WANTS_cub_WARP_SYNC
__device__ __forceinline__ void WARP_SYNC(unsigned lanes) { __syncwarp(lanes); }
#endif

}

#ifdef CUDALD_WANTS_cub_CountingInputIterator
#include <thrust/iterator/counting_iterator.h>
namespace cub {
template <class T, class Offset = ptrdiff_t>
using CountingInputIterator =
    thrust::counting_iterator<T, thrust::use_default, thrust::use_default, Offset>;
}
#endif

#ifdef CUDALD_WANTS_cub_ConstantInputIterator
#include <thrust/iterator/constant_iterator.h>
namespace cub {
template <class T, class Offset = ptrdiff_t>
using ConstantInputIterator = thrust::constant_iterator<T, Offset>;
}
#endif

#ifdef CUDALD_WANTS_cub_DiscardOutputIterator
#include <thrust/iterator/discard_iterator.h>
namespace cub {
template <class Offset = ptrdiff_t> using DiscardOutputIterator = thrust::discard_iterator<>;
}
#endif

#ifdef CUDALD_WANTS_cub_TransformInputIterator
#include <thrust/iterator/transform_iterator.h>
namespace cub {
template <class T, class Function, class Input, class Offset = ptrdiff_t>
using TransformInputIterator = thrust::transform_iterator<Function, Input, T, T>;
}
#endif

#ifdef CUDALD_WANTS_CUB_MAX
#define CUB_MAX(a, b) ((b) > (a) ? (b) : (a))
#endif
#ifdef CUDALD_WANTS_CUB_MIN
#define CUB_MIN(a, b) ((b) < (a) ? (b) : (a))
#endif

#ifdef CUDALD_WANTS_experimental_normal_distribution
#include <thrust/random/normal_distribution.h>
THRUST_NAMESPACE_BEGIN
namespace random { namespace experimental { using random::normal_distribution; } }
namespace experimental { using random::normal_distribution; }
THRUST_NAMESPACE_END
#endif

#ifdef CUDALD_WANTS_pinned_allocator
#include <cuda_runtime_api.h>
#include <thrust/system/cuda/memory.h>

#include <new>
THRUST_NAMESPACE_BEGIN
namespace system::cuda::experimental {
template <class T> struct pinned_allocator {
    using value_type = T;
    using pointer = T *;
    using const_pointer = const T *;
    using reference = T &;
    using const_reference = const T &;
    using size_type = size_t;
    using difference_type = ptrdiff_t;
    template <class Other> struct rebind { using other = pinned_allocator<Other>; };

    CUDALD_BOTH pinned_allocator() {}
    template <class Other> CUDALD_BOTH pinned_allocator(const pinned_allocator<Other> &) {}
    T *allocate(size_t count, const T * = nullptr) {
        void *memory = nullptr;
        if (count > max_size() || cudaMallocHost(&memory, count * sizeof(T)) != cudaSuccess) {
            cudaGetLastError();
            throw ::std::bad_alloc();
        }
        return static_cast<T *>(memory);
    }
    void deallocate(T *memory, size_t) { cudaFreeHost(memory); }
    size_t max_size() const { return ~size_t() / sizeof(T); }
    CUDALD_BOTH bool operator==(const pinned_allocator &) const { return true; }
    CUDALD_BOTH bool operator!=(const pinned_allocator &) const { return false; }
};
}
namespace cuda::experimental { using system::cuda::experimental::pinned_allocator; }
namespace experimental::cuda { using system::cuda::experimental::pinned_allocator; }
THRUST_NAMESPACE_END
#endif
