// What every timed graph has in common.
#pragma once

#include "tensors.hpp"

inline void require_support(const Device & device, const ggml_tensor * node) {
    if (!ggml_backend_dev_supports_op(device.handle, node)) {
        throw kd::Unsupported(device.name() + " does not support this " + ggml_op_desc(node));
    }
}

// Starts the graph, and need not wait for it.
inline void compute(ggml_backend_t backend, ggml_cgraph * graph) {
    const ggml_status status = ggml_backend_graph_compute_async(backend, graph);
    if (status == GGML_STATUS_ALLOC_FAILED) throw kd::Failed("out of memory while computing");
    if (status != GGML_STATUS_SUCCESS) {
        std::fprintf(stderr, "%s\n", ggml_status_to_string(status));
        std::abort();
    }
}

// Enough to share the graph's launch, as in a model. It follows from the shape, not from a timing, so
// that both arms get the same graph.
inline int64_t executions_in_a_gpu_graph(double flops, double bytes) {
    const double fast_gpu_seconds = std::max({flops / 50e12, bytes / 1e12, 4e-6});
    return int64_t(std::ceil(0.4e-3 / fast_gpu_seconds));
}

// A view that computes nothing and differs from cell to cell. Without it, the CUDA and HIP backend can
// replay the last cell's captured kernels on weights of another type and the same size, as with q4_0
// and iq4_nl. It also reads past the end of a graph whose last nodes are a routing that it fuses.
inline ggml_tensor * end_mark(ggml_context * context, ggml_tensor * viewed) {
    static size_t cells = 0;
    const size_t row = viewed->nb[1];
    ggml_tensor * mark = ggml_view_4d(context, viewed, viewed->ne[0], 1, 1, 1, row, row, row * ++cells, 0);
    ggml_backend_view_init(mark);
    return mark;
}
