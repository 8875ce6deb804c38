// Preloaded into head, it spoils each graph as a bad kernel would.
//
// PLANT is `wrong`, which replaces the last row of the result, or `slow`, which costs 20% of the speed.
// PLANT_IN, if it is set, keeps that to the graphs that end in this operation.
#include <dlfcn.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <string>
#include <vector>

#include "ggml-backend.h"

namespace {

std::string variable(const char * name) { return std::getenv(name) ? std::getenv(name) : ""; }

ggml_tensor * result_of(ggml_cgraph * graph) {
    for (int i = ggml_graph_n_nodes(graph) - 1; i >= 0; i--) {
        ggml_tensor * node = ggml_graph_node(graph, i);
        const bool only_views = node->op == GGML_OP_VIEW || node->op == GGML_OP_RESHAPE ||
                                node->op == GGML_OP_PERMUTE || node->op == GGML_OP_TRANSPOSE;
        if (!only_views && ggml_nelements(node) > 0) return node;
    }
    return nullptr;
}

// With zeros, unless that is what it holds.
void replace_last_row(ggml_tensor * tensor) {
    std::vector<char> row(std::min(ggml_row_size(tensor->type, tensor->ne[0]), ggml_nbytes(tensor)));
    const size_t start = ggml_nbytes(tensor) - row.size();
    ggml_backend_tensor_get(tensor, row.data(), start, row.size());
    const bool is_zero = std::all_of(row.begin(), row.end(), [](char byte) { return byte == 0; });
    std::fill(row.begin(), row.end(), is_zero ? 0x3c : 0);
    ggml_backend_tensor_set(tensor, row.data(), start, row.size());
}

}  // namespace

extern "C" ggml_status ggml_backend_graph_compute_async(ggml_backend_t backend, ggml_cgraph * graph) {
    using Clock = std::chrono::steady_clock;
    static const auto real = (decltype(&ggml_backend_graph_compute_async)) dlsym(RTLD_NEXT, __func__);
    static const std::string fault = variable("PLANT"), operation = variable("PLANT_IN");
    const auto start = Clock::now();
    const ggml_status status = real(backend, graph);
    ggml_tensor * result = result_of(graph);
    if (!result || (!operation.empty() && operation != ggml_op_desc(result))) return status;
    ggml_backend_synchronize(backend);
    if (fault == "wrong") replace_last_row(result);
    const auto end = Clock::now() + (Clock::now() - start) / 4;
    while (fault == "slow" && Clock::now() < end) {}
    return status;
}
