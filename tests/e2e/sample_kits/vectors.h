// Vector arithmetic for host and device. The result is the line of the first wrong value, or 0.
#define EXPECT(holds) if (!(holds)) return __LINE__

template <class V> __host__ __device__ bool is(V v, double x, double y) {
    return fabs(v.x - x) < 1e-5 && fabs(v.y - y) < 1e-5;
}
template <class V> __host__ __device__ bool is(V v, double x, double y, double z) {
    return is(v, x, y) && fabs(v.z - z) < 1e-5;
}
template <class V> __host__ __device__ bool is(V v, double x, double y, double z, double w) {
    return is(v, x, y, z) && fabs(v.w - w) < 1e-5;
}

// `one` is 1, which the compiler must not know.
__host__ __device__ inline int first_wrong_vector(int one) {
    float3 a = make_float3(one, 2, 3), b = make_float3(4, -6, 8);
    EXPECT(is(a + b, 5, -4, 11) && is(a - b, -3, 8, -5) && is(-a, -1, -2, -3));
    EXPECT(is(a * b, 4, -12, 24) && is(b / a, 4, -3, 8 / 3.0));
    EXPECT(is(a - 1, 0, 1, 2) && is(1 - a, 0, -1, -2) && is(6 / a, 6, 3, 2));
    EXPECT(is(a / 2, 0.5, 1, 1.5) && is(2.0 * a, 2, 4, 6));
    EXPECT(dot(a, b) == 16 && is(cross(a, b), 34, 4, -14));
    EXPECT(length(make_float2(3 * one, 4)) == 5 && is(normalize(make_float2(3, 4)), 0.6, 0.8));
    EXPECT(is(reflect(a, make_float3(0, 1, 0)), 1, -2, 3));
    EXPECT(is(fminf(a, b), 1, -6, 3) && is(fmaxf(a, b), 4, 2, 8) && is(fabs(b), 4, 6, 8));
    EXPECT(is(lerp(a, b, 0.25f), 1.75, 0, 4.25) && lerp(2.0f, 4.0f, 0.25f) == 2.5f);
    EXPECT(is(clamp(b, 0.0f, 5.0f), 4, 0, 5) && is(clamp(b, a, a + 4), 4, 2, 7));
    EXPECT(is(floorf(b / 5), 0, -2, 1) && is(fracf(b / 5), 0.8, 0.8, 0.6));
    EXPECT(is(fmodf(b, make_float3(3, 4, 5)), 1, -2, 3));
    EXPECT(is(smoothstep(make_float3(0), make_float3(2, 8, 1), a), 0.5, 0.15625, 1));
    EXPECT(clamp(7, 1, 5) == 5 && clamp(0u, 1u, 5u) == 1 && smoothstep(1, 5, 2) == 0.15625f);

    float4 c = make_float4(a, 4);
    c += c, c -= 1, c *= make_float4(1, 2, 3, 4), c /= 2;
    EXPECT(is(c, 0.5, 3, 7.5, 14) && dot(c, make_float4(2)) == 50);
    EXPECT(is(make_float4(a), 1, 2, 3, 0) && is(make_float3(c), 0.5, 3, 7.5));
    EXPECT(is(make_float3(make_float2(a), 9), 1, 2, 9) && is(make_int4(c * -1), 0, -3, -7, -14));

    int3 n = make_int3(b);
    EXPECT(is(abs(n), 4, 6, 8) && is(min(n, make_int3(5)), 4, -6, 5) && is(3 - n, -1, 9, -5));
    uint3 grid = make_uint3(one, 2, 3) * dim3(4, 5, 6) + 1;
    EXPECT(is(grid, 5, 11, 19) && is(max(make_uint2(grid), make_uint2(7)), 7, 11));
    EXPECT(is(make_float3(grid), 5, 11, 19) && is(clamp(grid, 6u, 12u), 6, 11, 12));
    return 0;
}
