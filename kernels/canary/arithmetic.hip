// Four independent chains of multiply-adds. The inputs are small whole numbers, so the result is exact.
extern "C" __global__ void multiply_add(const float * in, float * out, unsigned count, unsigned rounds) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const float one = index < count;  // not a constant, or the multiplication would be folded away
    const float step = in[index];
    float a = 0, b = 1, c = 2, d = 3;
#pragma unroll 16
    for (unsigned round = 0; round < rounds; round++) {
        a = __builtin_fmaf(a, one, step);
        b = __builtin_fmaf(b, one, step);
        c = __builtin_fmaf(c, one, step);
        d = __builtin_fmaf(d, one, step);
    }
    out[index] = a + b + c + d;
}
