// Runs operations that work row by row, alone or in the chains that backends fuse.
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

// A step with a second operand, which has one row or as many as the first.
template <typename Build, typename Combine> Step with_operand(SharedInput<float> other, Build build, Combine combine) {
    return {[=](ggml_context * context, ggml_tensor * x) { return build(context, x, other->tensor); },
            [=](Row & row, int64_t index) {
                const float * values = &other->values[index * row.size() % other->values.size()];
                for (size_t i = 0; i < row.size(); i++) row[i] = combine(row[i], values[i]);
            }};
}

// Each file of operations/ that holds a step adds itself here.
struct ChainStep {
    using Maker = Step (*)(const Rows &);
    static inline std::map<std::string, Maker> compiled;

    ChainStep(const std::string & name, Maker make) { compiled[name] = make; }
};

inline Workload chain(const Device & device, const kd::Cell & cell, const std::vector<ChainStep::Maker> & makers) {
    const Rows rows{device, cell};
    const auto input = rows.operand(rows.extents(), "input");
    std::vector<Step> steps;
    for (const ChainStep::Maker make : makers) steps.push_back(make(rows));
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
