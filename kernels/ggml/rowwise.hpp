// The operations that work row by row, alone and in the chains that backends fuse.
#pragma once

#include <numeric>

#include "graph.hpp"

using Row = std::vector<double>;

// One operation of a chain: how to add it to a graph, and what it does to a row.
struct Step {
    std::function<ggml_tensor *(ggml_context *, ggml_tensor *)> build;
    std::function<void(Row &, int64_t index)> apply;
    double limit = 1e-7;
};

// The rows are `k` long; there are `heads` for each of `n` tokens.
struct Rows {
    const Device & device;
    const kd::Cell & cell;
    int64_t k = size(cell, "k"), heads = size(cell, "heads", 1), n = size(cell, "n");

    // llama.cpp has the heads in the middle, except in attention's scores.
    Extents extents() const {
        if (cell.op == "SOFT_MAX") return {k, n, heads};
        return cell.params.count("heads") || cell.op.find("ROPE") != std::string::npos ? Extents{k, heads, n} : Extents{k, n};
    }
    SharedInput<float> operand(const Extents & shape, const std::string & role, float magnitude = 1) const {
        return random_input(device, shape, cell.seed() + kd::hash(role), magnitude);
    }
};

inline Step rms_norm(const Rows &) {
    static constexpr float epsilon = 1e-6f;
    return {[](ggml_context * context, ggml_tensor * x) { return ggml_rms_norm(context, x, epsilon); },
            [](Row & row, int64_t) {
                const double mean = std::inner_product(row.begin(), row.end(), row.begin(), 0.0) / row.size();
                const double scale = 1 / std::sqrt(mean + epsilon);
                for (double & value : row) value *= scale;
            }};
}

// A step with a second operand, which has one row or as many as the first.
template <typename Build, typename Combine> Step with_operand(SharedInput<float> other, Build build, Combine combine) {
    return {[=](ggml_context * context, ggml_tensor * x) { return build(context, x, other->tensor); },
            [=](Row & row, int64_t index) {
                const float * values = &other->values[index * row.size() % other->values.size()];
                for (size_t i = 0; i < row.size(); i++) row[i] = combine(row[i], values[i]);
            }};
}

inline Step mul(const Rows & rows) { return with_operand(rows.operand({rows.k}, "gain"), ggml_mul, std::multiplies<double>()); }

inline Step add(const Rows & rows) { return with_operand(rows.operand(rows.extents(), "residual"), ggml_add, std::plus<double>()); }

inline Step glu(const Rows & rows) {
    const auto build = [](ggml_context * context, ggml_tensor * gate, ggml_tensor * up) { return swiglu(context, gate, up); };
    return with_operand(rows.operand(rows.extents(), "up"), build, swiglu_of);
}

inline Step soft_max(const Rows & rows) {
    static constexpr float scale = 3;
    const auto mask = rows.operand({rows.k, rows.n}, "mask");
    return {[=](ggml_context * context, ggml_tensor * x) { return ggml_soft_max_ext(context, x, mask->tensor, scale, 0); },
            [=](Row & row, int64_t index) {
                const float * bias = &mask->values[index * row.size() % mask->values.size()];
                double total = 0;
                for (size_t i = 0; i < row.size(); i++) total += row[i] = std::exp(row[i] * scale + bias[i]);
                for (double & value : row) value /= total;
            },
            1e-6};
}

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

// From f32 to the cell's type, as into the KV cache. The limit is a few times the rounding error.
inline Step copy(const Rows & rows) {
    const ggml_type type = type_named(rows.cell.text("type", "f16"));
    if (rows.k % ggml_blck_size(type)) throw kd::Unsupported("k must be a multiple of the type's block");
    const double bits = 8.0 * ggml_type_size(type) / ggml_blck_size(type);
    const double limit = type == GGML_TYPE_F32 ? 0 : type == GGML_TYPE_F16 ? 1e-6 : bits >= 8 ? 1e-4 : 3e-2;
    if (bits < 4) throw kd::Unsupported("no cache has a type of under 4 bits");
    return {[=](ggml_context * context, ggml_tensor * x) {
                return ggml_cpy(context, x, ggml_new_tensor(context, type, GGML_MAX_DIMS, x->ne));
            },
            [](Row &, int64_t) {}, limit};
}

using StepMaker = Step (*)(const Rows &);

inline Workload chain(const Device & device, const kd::Cell & cell, const std::vector<StepMaker> & makers) {
    const Rows rows{device, cell};
    const auto input = rows.operand(rows.extents(), "input");
    std::vector<Step> steps;
    for (const StepMaker make : makers) steps.push_back(make(rows));
    Workload workload;
    workload.bytes = 2.0 * ggml_nbytes(input->tensor);
    workload.build = [=](ggml_context * context, int64_t) {
        ggml_tensor * x = input->tensor;
        for (const Step & step : steps) x = step.build(context, x);
        return Outputs{x};
    };
    workload.check = [=, k = rows.k](const Outputs & outputs, int64_t) {
        const auto out = decode(outputs[0]->type, download<char>(outputs[0]).data(), input->values.size());
        kd::ErrorMeter meter;
        for (size_t first = 0; first < out.size(); first += k) {
            Row row(input->values.begin() + first, input->values.begin() + first + k);
            for (const Step & step : steps) step.apply(row, int64_t(first / k));
            for (int64_t i = 0; i < k; i++) meter.add(out[first + i], row[i]);
        }
        return kd::Check{meter.error(), steps.back().limit};
    };
    return workload;
}
