// cudald's stand-in for helper_math.h and cutil_math.h of NVIDIA's sample kits: arithmetic on
// vectors of 2, 3 and 4 floats, ints and uints, component by component, for host and device.
#pragma once
// These mark the real headers.
#if !defined(HELPER_MATH_H) && !defined(CUTIL_MATH_H)

#include "base.h"

#ifndef EXIT_WAIVED
#define EXIT_WAIVED 2
#endif

CUDALD_BEGIN

#include <cuda_runtime.h>
#include <math.h>

typedef unsigned int uint;
typedef unsigned short ushort;

#define CUDALD_MATH CUDALD_FUNCTION __host__ __device__

// nvcc has these, and the host compiler does not.
#ifndef __CUDACC__
CUDALD_FUNCTION int(min)(int a, int b) { return a < b ? a : b; }
CUDALD_FUNCTION int(max)(int a, int b) { return a > b ? a : b; }
CUDALD_FUNCTION float rsqrtf(float a) { return 1.0f / sqrtf(a); }
#endif

// C++20's lerp would be chosen for floats, and a kernel cannot call it.
#if defined(__CUDACC__) && defined(__cpp_lib_interpolate)
#define lerp(...) cudald_lerp(__VA_ARGS__)
#endif

// These functions work on one component. No project can overload their names.
namespace cudald_math {
#define CUDALD_SCALAR inline __host__ __device__
template <class T> CUDALD_SCALAR T least(T a, T b) { return a < b ? a : b; }
template <class T> CUDALD_SCALAR T most(T a, T b) { return a > b ? a : b; }
CUDALD_SCALAR float least(float a, float b) { return ::fminf(a, b); }
CUDALD_SCALAR float most(float a, float b) { return ::fmaxf(a, b); }
template <class T> CUDALD_SCALAR T between(T a, T low, T high) { return most(low, least(a, high)); }
CUDALD_SCALAR float mix(float a, float b, float t) { return a + t * (b - a); }
CUDALD_SCALAR float fraction(float a) { return a - ::floorf(a); }
CUDALD_SCALAR float ease(float low, float high, float a) {
    float t = between((a - low) / (high - low), 0.0f, 1.0f);
    return t * t * (3.0f - 2.0f * t);
}
}  // namespace cudald_math

CUDALD_MATH float clamp(float a, float low, float high) {
    return cudald_math::between(a, low, high);
}
CUDALD_MATH int clamp(int a, int low, int high) { return cudald_math::between(a, low, high); }
CUDALD_MATH uint clamp(uint a, uint low, uint high) { return cudald_math::between(a, low, high); }
CUDALD_MATH float lerp(float a, float b, float t) { return cudald_math::mix(a, b, t); }
CUDALD_MATH float fracf(float a) { return cudald_math::fraction(a); }
CUDALD_MATH float smoothstep(float low, float high, float a) {
    return cudald_math::ease(low, high, a);
}

// CUDALD_EACH(T, N, F, G) is a TN of F(x, G), F(y, G) and so on. The forms of F use the names of
// the function's parameters.
#define CUDALD_EACH(T, N, F, G) make_##T##N(CUDALD_EACH##N(F, G))
#define CUDALD_EACH2(F, G) F(x, G), F(y, G)
#define CUDALD_EACH3(F, G) CUDALD_EACH2(F, G), F(z, G)
#define CUDALD_EACH4(F, G) CUDALD_EACH3(F, G), F(w, G)
#define CUDALD_S(c, G) G(a)
#define CUDALD_V(c, G) G(a.c)
#define CUDALD_V_OP_V(c, OP) a.c OP b.c
#define CUDALD_V_OP_S(c, OP) a.c OP b
#define CUDALD_S_OP_V(c, OP) a OP b.c
#define CUDALD_VV(c, G) G(a.c, b.c)
#define CUDALD_VSS(c, G) G(a.c, b, t)
#define CUDALD_VVS(c, G) G(a.c, b.c, t)
#define CUDALD_VVV(c, G) G(a.c, b.c, t.c)
#define CUDALD_DOT2(a, b) a.x * b.x + a.y * b.y
#define CUDALD_DOT3(a, b) CUDALD_DOT2(a, b) + a.z * b.z
#define CUDALD_DOT4(a, b) CUDALD_DOT3(a, b) + a.w * b.w

#define CUDALD_OPERATOR(T, N, OP) \
    CUDALD_MATH T##N operator OP(T##N a, T##N b) { return CUDALD_EACH(T, N, CUDALD_V_OP_V, OP); } \
    CUDALD_MATH T##N operator OP(T##N a, T b) { return CUDALD_EACH(T, N, CUDALD_V_OP_S, OP); } \
    CUDALD_MATH T##N operator OP(T a, T##N b) { return CUDALD_EACH(T, N, CUDALD_S_OP_V, OP); } \
    CUDALD_MATH void operator OP##=(T##N &a, T##N b) { a = CUDALD_EACH(T, N, CUDALD_V_OP_V, OP); } \
    CUDALD_MATH void operator OP##=(T##N &a, T b) { a = CUDALD_EACH(T, N, CUDALD_V_OP_S, OP); }

#define CUDALD_UNARY(T, N, NAME, G) \
    CUDALD_MATH T##N NAME(T##N a) { return CUDALD_EACH(T, N, CUDALD_V, G); }

#define CUDALD_BINARY(T, N, NAME, G) \
    CUDALD_MATH T##N(NAME)(T##N a, T##N b) { return CUDALD_EACH(T, N, CUDALD_VV, G); }

#define CUDALD_CONVERSION(T, N, FROM) \
    CUDALD_MATH T##N make_##T##N(FROM a) { return CUDALD_EACH(T, N, CUDALD_V, T); }

// Defines the operations that all three types have.
#define CUDALD_VECTOR(T, N, MIN, MAX) \
    CUDALD_MATH T##N make_##T##N(T a) { return CUDALD_EACH(T, N, CUDALD_S, T); } \
    CUDALD_OPERATOR(T, N, +) \
    CUDALD_OPERATOR(T, N, -) \
    CUDALD_OPERATOR(T, N, *) \
    CUDALD_BINARY(T, N, MIN, cudald_math::least) \
    CUDALD_BINARY(T, N, MAX, cudald_math::most) \
    CUDALD_MATH T dot(T##N a, T##N b) { return CUDALD_DOT##N(a, b); } \
    CUDALD_MATH T##N clamp(T##N a, T b, T t) { \
        return CUDALD_EACH(T, N, CUDALD_VSS, cudald_math::between); \
    } \
    CUDALD_MATH T##N clamp(T##N a, T##N b, T##N t) { \
        return CUDALD_EACH(T, N, CUDALD_VVV, cudald_math::between); \
    }

#define CUDALD_VECTORS(N) \
    CUDALD_VECTOR(float, N, fminf, fmaxf) \
    CUDALD_VECTOR(int, N, min, max) \
    CUDALD_VECTOR(uint, N, min, max) \
    CUDALD_CONVERSION(float, N, int##N) \
    CUDALD_CONVERSION(float, N, uint##N) \
    CUDALD_CONVERSION(int, N, float##N) \
    CUDALD_CONVERSION(int, N, uint##N) \
    CUDALD_CONVERSION(uint, N, int##N) \
    CUDALD_OPERATOR(float, N, /) \
    CUDALD_UNARY(float, N, operator-, -) \
    CUDALD_UNARY(int, N, operator-, -) \
    CUDALD_UNARY(int, N, abs, ::abs) \
    CUDALD_UNARY(float, N, fabs, ::fabsf) \
    CUDALD_UNARY(float, N, floor, ::floorf) \
    CUDALD_UNARY(float, N, floorf, ::floorf) \
    CUDALD_UNARY(float, N, fracf, cudald_math::fraction) \
    CUDALD_BINARY(float, N, fmodf, ::fmodf) \
    CUDALD_MATH float length(float##N a) { return sqrtf(CUDALD_DOT##N(a, a)); } \
    CUDALD_MATH float##N normalize(float##N a) { \
        float b = rsqrtf(CUDALD_DOT##N(a, a)); \
        return CUDALD_EACH(float, N, CUDALD_V_OP_S, *); \
    } \
    CUDALD_MATH float##N lerp(float##N a, float##N b, float t) { \
        return CUDALD_EACH(float, N, CUDALD_VVS, cudald_math::mix); \
    } \
    CUDALD_MATH float##N smoothstep(float##N a, float##N b, float##N t) { \
        return CUDALD_EACH(float, N, CUDALD_VVV, cudald_math::ease); \
    }

CUDALD_VECTORS(2)
CUDALD_VECTORS(3)
CUDALD_VECTORS(4)

// Converts to a vector with one component less or one more. The added component is zero unless it is given.
#define CUDALD_RESIZE(T) \
    CUDALD_MATH T##3 make_##T##3(T##2 a) { return make_##T##3(a.x, a.y, 0); } \
    CUDALD_MATH T##3 make_##T##3(T##2 a, T z) { return make_##T##3(a.x, a.y, z); } \
    CUDALD_MATH T##4 make_##T##4(T##3 a) { return make_##T##4(a.x, a.y, a.z, 0); } \
    CUDALD_MATH T##4 make_##T##4(T##3 a, T w) { return make_##T##4(a.x, a.y, a.z, w); } \
    CUDALD_CONVERSION(T, 2, T##3) \
    CUDALD_CONVERSION(T, 3, T##4)

CUDALD_RESIZE(float)
CUDALD_RESIZE(int)
CUDALD_RESIZE(uint)

CUDALD_MATH float3 cross(float3 a, float3 b) {
    return make_float3(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x);
}

// `normal` has length 1.
CUDALD_MATH float3 reflect(float3 ray, float3 normal) {
    return ray - 2.0f * normal * dot(normal, ray);
}

CUDALD_END
#endif
