// out[m][n] = weights[m][k] * activations[k][n], with quantised weights.
#pragma once

#include "blocks.hpp"
#include "schedule.hpp"

constexpr int widest_tile = 64;

struct Shape {
    int m, n, k;

    // Rows of activations are padded, so that no tile reads past the end of one.
    EVERYWHERE int padded_n() const { return (n + widest_tile - 1) / widest_tile * widest_tile; }
};

// Each weight is decoded once for all the columns of the tile.
template <typename Block, int width>
EVERYWHERE void multiply_tile(const Block * weights, const float * activations, float * out, Shape shape,
                              int row, int first) {
    const int blocks = shape.k / block_size, stride = shape.padded_n();
    float sums[width] = {};
    for (int block = 0; block < blocks; block++) {
        const Block quantised = weights[row * blocks + block];
        for (int i = 0; i < block_size; i++) {
            const float weight = quantised.decode(i);
            const float * inputs = activations + (block * block_size + i) * stride + first;
#pragma unroll
            for (int column = 0; column < width; column++) sums[column] += weight * inputs[column];
        }
    }
    for (int column = 0; column < width && first + column < shape.n; column++) {
        out[row * shape.n + first + column] = sums[column];
    }
}

#ifdef KD_GPU
constexpr int rows_a_group = 64;

template <typename Block, int width>
__global__ void multiply_tiles(const Block * weights, const float * activations, float * out, Shape shape) {
    const int row = blockIdx.x * rows_a_group + threadIdx.x;
    if (row < shape.m) multiply_tile<Block, width>(weights, activations, out, shape, row, blockIdx.y * width);
}

template <typename Block, int width>
void launch(const Block * weights, const float * activations, float * out, Shape shape) {
    const dim3 groups((shape.m + rows_a_group - 1) / rows_a_group, (shape.n + width - 1) / width);
    multiply_tiles<Block, width><<<groups, rows_a_group>>>(weights, activations, out, shape);
}
#else
// Aligned and apart, so that an edit elsewhere does not move its loops across cache lines.
template <typename Block, int width>
[[gnu::noinline, gnu::aligned(4096)]] void launch(const Block * weights, const float * activations, float * out,
                                                  Shape shape) {
    for (int first = 0; first < shape.n; first += width) {
        for (int row = 0; row < shape.m; row++) {
            multiply_tile<Block, width>(weights, activations, out, shape, row, first);
        }
    }
}
#endif

template <typename Block> void multiply(const Block * weights, const float * activations, float * out, Shape shape) {
    switch (tile_width(Block::bits, shape.n)) {
        case 64: return launch<Block, 64>(weights, activations, out, shape);
        case 32: return launch<Block, 32>(weights, activations, out, shape);
        default: return launch<Block, 16>(weights, activations, out, shape);
    }
}
