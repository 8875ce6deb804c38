// Quantised weights: blocks of 32 values that share a scale.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "device.hpp"

constexpr int block_size = 32;

inline float largest_magnitude(const float * values) {
    float largest = 1e-9f;
    for (int i = 0; i < block_size; i++) largest = std::max(largest, std::fabs(values[i]));
    return largest;
}

struct BlockQ8 {
    static constexpr int bits = 8;
    float scale;
    int8_t levels[block_size];

    void encode(const float * values) {
        scale = largest_magnitude(values) / 127;
        for (int i = 0; i < block_size; i++) levels[i] = int8_t(std::lround(values[i] / scale));
    }
    EVERYWHERE float decode(int i) const { return scale * levels[i]; }
};

// Two values a byte: the first half of the block in the low bits.
struct Nibbles {
    uint8_t pairs[block_size / 2] = {};

    void set(int i, int level) { pairs[i % 16] |= uint8_t(level << (i / 16 * 4)); }
    EVERYWHERE int get(int i) const { return pairs[i % 16] >> (i / 16 * 4) & 15; }
};

struct BlockQ4 {
    static constexpr int bits = 4;
    float scale;
    Nibbles levels;

    void encode(const float * values) {
        scale = largest_magnitude(values) / 7;
        for (int i = 0; i < block_size; i++) levels.set(i, int(std::lround(values[i] / scale)) + 8);
    }
    EVERYWHERE float decode(int i) const { return scale * (levels.get(i) - 8); }
};

// Levels that lie closer together near zero, where most weights are.
struct BlockQ4NonLinear {
    static constexpr int bits = 4;
    float scale;
    Nibbles levels;

    void encode(const float * values) {
        scale = largest_magnitude(values) / 49;
        for (int i = 0; i < block_size; i++) {
            const float root = std::sqrt(std::fabs(values[i]) / scale);
            levels.set(i, int(std::lround(std::copysign(root, values[i]))) + 8);
        }
    }
    EVERYWHERE float decode(int i) const {
        const int level = levels.get(i) - 8;
        return scale * (level * (level < 0 ? -level : level));
    }
};
