// ROPE: turns pairs of values by an angle that follows from the token's position.
#pragma once

#include "../chain.hpp"

inline Step rope(const Rows & rows) {
    static constexpr float base = 10000;
    if (rows.k % 2) throw kd::Unsupported("k must be even");
    const bool neox = choice(rows.cell, "mode", {"neox", "normal"}) == "neox";
    const int64_t pairs = rows.k / 2, heads = rows.heads;
    std::vector<int32_t> places(rows.n);
    std::vector<std::pair<double, double>> turns;
    for (int64_t token = 0; token < rows.n; token++) {
        places[token] = int32_t(100 + token % 2048);
        for (int64_t pair = 0; pair < pairs; pair++) {
            const double angle = places[token] * std::pow(double(base), -double(pair) / pairs);
            turns.emplace_back(std::cos(angle), std::sin(angle));
        }
    }
    const auto positions = upload(rows.device, GGML_TYPE_I32, {rows.n}, places);
    return {[=](ggml_context * context, ggml_tensor * x) {
                const int mode = neox ? GGML_ROPE_TYPE_NEOX : 0;
                return ggml_rope_ext(context, x, positions->tensor, nullptr, int(2 * pairs), mode, 0, base, 1, 0, 1, 32, 1);
            },
            [=](Row & row, int64_t index) {
                for (int64_t pair = 0; pair < pairs; pair++) {
                    const auto [cosine, sine] = turns[index / heads * pairs + pair];
                    double &a = row[neox ? pair : 2 * pair], &b = row[neox ? pair + pairs : 2 * pair + 1];
                    std::tie(a, b) = std::pair(a * cosine - b * sine, a * sine + b * cosine);
                }
            },
            1e-5};  // the angles are single precision
}

static const ChainStep rope_step("ROPE", rope);
