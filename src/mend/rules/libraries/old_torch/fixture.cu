/* As: cu
   Mended: THCudaBlas_Sgemm
   Needs: torch
   tests/torch builds it, and gives it -std=c++14. */
#include <ATen/ATen.h>
#include <THC/THC.h>
#include <THC/THCAtomics.cuh>
#include <THC/THCDeviceUtils.cuh>
#include <THC/THCThrustAllocator.cuh>
#undef CHECK
#include "check.h"

extern THCState *never_defined;
THCState *state = at::globalContext().lazyInitCUDA();

template <class T> __global__ void add_up(long count, T *sum) {
    atomicAdd(sum, T(THCRoundUp(count, 8L) + THCCeilDiv(count, 8L)));
}

template <class Action> static bool fails_with(const char *text, Action action) {
    try {
        action();
    } catch (const c10::Error &error) {
        return strstr(error.what(), text);
    }
    return false;
}

/* Checks each shape and form, in tensors whose last two dimensions are columns and rows. A single column
   gets a leading dimension that BLAS would refuse. */
static void multiply(char form_a, char form_b, long m, long n, long k) {
    auto stored = [](at::Tensor x, char form) { return (form == 'n' ? x.mT() : x).contiguous(); };
    auto step = [](at::Tensor x) { return x.size(1) == 1 ? 1 : x.size(2); };
    auto left = at::randn({2, m, k}), right = at::randn({2, k, n}), start = at::randn({2, n, m});
    auto wanted = 2 * left.matmul(right).mT() + 3 * start;
    auto is_near = [](at::Tensor x, at::Tensor y) { return at::allclose(x.cpu().to(at::kFloat), y, 1e-4, 1e-4); };
    auto a = stored(left, form_a), b = stored(right, form_b), c = start.clone();
    long lda = step(a), ldb = step(b), ldc = step(c);
    auto x = right[0].select(1, 0).contiguous();
    auto f = [](at::Tensor x) { return x.data_ptr<float>(); };
    auto d = [](at::Tensor x) { return x.data_ptr<double>(); };

    THFloatBlas_gemm(form_a, form_b, m, n, k, 2, f(a), lda, f(b), ldb, 3, f(c), ldc);
    CHECK(is_near(c[0], wanted[0]));
    c = start.clone();
    THFloatBlas_gemv(form_a, a.size(2), a.size(1), 2, f(a), lda, f(x), 1, 3, f(c), 1);
    CHECK(is_near(c[0][0], wanted[0][0]));

    a = a.cuda(), b = b.cuda(), c = start.cuda(), x = x.cuda();
    THCudaBlas_Sgemm(never_defined, form_a, form_b, m, n, k, 2, f(a), lda, f(b), ldb, 3, f(c), ldc);
    CHECK(is_near(c[0], wanted[0]));
    c = start.cuda();
    THCudaBlas_Sgemv(state, form_a, a.size(2), a.size(1), 2, f(a), lda, f(x), 1, 3, f(c), 1);
    CHECK(is_near(c[0][0], wanted[0][0]));

    c = start.cuda();
    float *starts[] = {f(a), f(a[1]), f(b), f(b[1]), f(c), f(c[1])};
    float **list = (float **)THCudaMalloc(state, sizeof starts);
    THCudaCheck(cudaMemcpy(list, starts, sizeof starts, cudaMemcpyHostToDevice));
    THCudaBlas_SgemmBatched(state, form_a, form_b, m, n, k, 2, (const float **)list, lda,
                            (const float **)list + 2, ldb, 3, list + 4, ldc, 2);
    THCudaFree(state, list);
    CHECK(is_near(c, wanted));

    a = a.to(at::kDouble), b = b.to(at::kDouble), c = start.cuda().to(at::kDouble);
    THCudaBlas_DgemmStridedBatched(state, form_a, form_b, m, n, k, 2, d(a), lda, m * k, d(b), ldb, k * n, 3,
                                   d(c), ldc, m * n, 2);
    CHECK(is_near(c, wanted));
}

COMPUTE {
    START();
    CHECK(fails_with("is 3", [] { AT_CHECK(false, "is ", 3); }));
    CHECK(fails_with("is 3", [] { AT_INDEX_ERROR("is ", 3); }));
    CHECK(fails_with("is 3", [] { THError("is %d", 3); }));
    CHECK(fails_with("argument 2: is 3", [] { THArgCheck(false, 2, "is %d", 3); }));
    CHECK(fails_with("1 > 2", [] { THAssert(1 > 2); }));
    CHECK(fails_with("invalid argument", [] { THCudaCheck(cudaErrorInvalidValue); }));
    CHECK(fails_with("NOT_SUPPORTED", [] { THCublasCheck(CUBLAS_STATUS_NOT_SUPPORTED); }));
    CHECK_EQ(state, at::globalContext().getTHCState());
    CHECK_LT(1, 2) << "a message";
    CHECK(THCState_getCurrentDeviceProperties(state)->warpSize == 32 && THCState_getCurrentBlasHandle(state));
    THCThrustAllocator allocator(state);
    allocator.deallocate(allocator.allocate(8), 8);

    auto stream = at::cuda::getStreamFromPool();
    at::cuda::setCurrentCUDAStream(stream);
    CHECK(THCState_getCurrentStream(never_defined) == stream.stream());
    at::IntList shape = {};
    auto sum = at::zeros(shape, at::device(at::kCUDA).dtype(at::kHalf));
    AT_DISPATCH_ALL_TYPES_AND_HALF(sum.type(), "add_up", [&] {
        add_up<<<1, 2, 0, THCState_getCurrentStream(state)>>>(9, sum.data<scalar_t>());
    });
    CHECK(sum.item<float>() == 2 * (16 + 2));
    at::cuda::setCurrentCUDAStream(at::cuda::getDefaultCUDAStream());

    /* AT_CHECK shows that this source is from before torch 1.5. */
    auto odd = at::full({2, 3}, -7, at::device(at::kCUDA).dtype(at::kLong)), turned = odd.t();
    CHECK((odd / 2).equal(odd + 4) && (odd / (odd + 9)).equal(odd + 4) && odd.clone().div_(2).equal(odd + 4));
    CHECK((odd / 2.0).sum().item<float>() == -21 && at::full({1}, 3).scalar_type() == at::kFloat);
    CHECK(at::zeros_like(turned).is_contiguous() && turned.clone().is_contiguous() && turned.abs().is_contiguous());
    CHECK(turned.to(at::kFloat).is_contiguous() && turned.to(at::kLong).is_same(turned));
    CHECK(!turned.clone(at::MemoryFormat::Preserve).is_contiguous());

    for (int bits = 0; bits < 32; bits++)
        multiply("nt"[bits & 1], "nt"[bits >> 1 & 1], bits & 4 ? 1 : 5, bits & 8 ? 1 : 7, bits & 16 ? 1 : 3);
    return VERDICT();
}
