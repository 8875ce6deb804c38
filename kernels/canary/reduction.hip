// Sums across a wave of 32 or 64 lanes, in two ways that must agree. Every lane must be active.
constexpr int row_lanes = 16;

// DPP controls that exist from gfx8 on; row_xmask would need gfx10.
constexpr int swap_neighbours = 0xB1;  // quad_perm:[1,0,3,2]
constexpr int swap_pairs = 0x4E;       // quad_perm:[2,3,0,1]
constexpr int mirror_half_row = 0x141;
constexpr int mirror_row = 0x140;

template <int control> __device__ float from_lane(float value) {
    const int moved = __builtin_amdgcn_update_dpp(0, __builtin_bit_cast(int, value), control, 0xF, 0xF, true);
    return __builtin_bit_cast(float, moved);
}

template <bool dpp> __device__ float wave_sum(float value) {
    if (dpp) {
        value += from_lane<swap_neighbours>(value);
        value += from_lane<swap_pairs>(value);
        value += from_lane<mirror_half_row>(value);
        value += from_lane<mirror_row>(value);
    }
#pragma unroll
    for (int distance = dpp ? row_lanes : 1; distance < warpSize; distance *= 2) {
        value += __shfl_xor(value, distance);
    }
    return value;
}

template <bool dpp> __device__ void sum_rounds(const float * in, float * out, unsigned rounds) {
    const unsigned index = blockIdx.x * blockDim.x + threadIdx.x;
    const float value = in[index];
    float total = 0;
#pragma nounroll
    for (unsigned round = 0; round < rounds; round++) total += wave_sum<dpp>(value + round);
    out[index] = total;
}

extern "C" __global__ void sum_by_shuffle(const float * in, float * out, unsigned count, unsigned rounds) {
    sum_rounds<false>(in, out, rounds);
}

extern "C" __global__ void sum_by_dpp(const float * in, float * out, unsigned count, unsigned rounds) {
    sum_rounds<true>(in, out, rounds);
}
